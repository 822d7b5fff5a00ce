"""Order the portfolio by gain per second, from the predictions that `record` cached.

    python -m benchmarks.portfolio.learn DATA_FOLDER [DATA_FOLDER ...] [--write]

Prints a leave-one-data-set-out check of the orders, and what each kind of candidate adds.
"""

import json
from collections.abc import Sequence

import numpy as np

from automl.search.relevance import suits
from benchmarks.portfolio.library import SPACES, libraries, parser
from benchmarks.portfolio.replay import FIRST, Replay

KINDS = ({"min_outputs": 2}, {"max_rows": 3000}, {})
"""A table is of the first kind that it suits."""
_OTHER_KINDS_WEIGHT = 0.25
# Added to every cost, so that a trifling gain does not go first merely for being quick.
_FIXED_SECONDS = 5
_CPU_SECONDS = (10, 25, 100)
_FEATURE_STEPS = {
    "crosses and integer categories": {"cross_order", "integer_categories"},
    "arithmetic": {"arithmetic"},
    "neighbour distances": {"neighbours"},
    "projections and group statistics": {"projection", "group_statistics"},
    "row statistics": {"row_statistics"},
    "splines": {"splines"},
    "target transforms": {"target_transform"},
}
_HEADER = "# Written by `python -m benchmarks.portfolio.learn`. The first order that suits a table is used.\n"


def kind_of(replay: Replay) -> dict[str, int]:
    return next(kind for kind in KINDS if suits(kind, replay.traits))


def learn_order(replays: Sequence[Replay], kind: dict[str, int]) -> list[str]:
    """Greedily. The root keeps one data set with a huge gain from deciding alone."""
    weights = [1 if kind_of(replay) == kind else _OTHER_KINDS_WEIGHT for replay in replays]
    order = [FIRST, "prior"]
    left = sorted({name for replay in replays for name in replay.records}.difference(order))

    def worth(name: str) -> float:
        having = [(weight, r) for weight, r in zip(weights, replays, strict=True) if name in r.records]
        gain = sum(weight * (np.sqrt(r.gains(order)[name] + 0.005) - np.sqrt(0.005)) for weight, r in having)
        return gain / sum(weight * (r.records[name].seconds + _FIXED_SECONDS) for weight, r in having)

    while left:
        order.append(max(left, key=worth))
        left.remove(order[-1])
    return order


def _row(label: str, ratios: Sequence[float]) -> str:
    percent = 100 * (np.array(ratios) - 1)
    return f"| {label} | {percent.mean():+.2f}% | {np.median(percent):+.2f}% | {percent.max():+.1f}% |"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--write", action="store_true", help="replace search_spaces/orders.toml")
    arguments = options.parse_args()
    replays = [Replay(library) for library in libraries(arguments)]
    whole = [replay.loss(replay.records) for replay in replays]

    def show(label: str, portfolios: Sequence[Sequence[str]]) -> None:
        ratios = [r.loss(names) / loss for r, names, loss in zip(replays, portfolios, whole, strict=True)]
        print(_row(label, ratios), flush=True)

    print("| Loss against the whole portfolio's | Mean | Median | Worst |\n|---|---|---|---|")
    unseen = [
        learn_order([r for r in replays if r is not left_out], kind_of(left_out)) for left_out in replays
    ]
    cheapest = [
        sorted(r.records, key=lambda name, r=r: (name != FIRST, r.records[name].seconds)) for r in replays
    ]
    for seconds in _CPU_SECONDS:
        for label, orders in (("order learned on the other data sets", unseen), ("cheapest first", cheapest)):
            show(
                f"{seconds} CPU seconds, {label}",
                [r.within(o, seconds) for r, o in zip(replays, orders, strict=True)],
            )
    families = sorted({record.entry.family for replay in replays for record in replay.records.values()})
    for family in families:
        show(
            f"Without {family}",
            [[n for n, x in r.records.items() if x.entry.family != family] for r in replays],
        )
    for label, step in _FEATURE_STEPS.items():
        show(f"Without {label}", [[n for n in r.records if step.isdisjoint(r.options[n])] for r in replays])
    if arguments.write:
        tables = (
            "\n[[order]]\n"
            + "".join(f"{key} = {value}\n" for key, value in kind.items())
            + f"names = {json.dumps(learn_order(replays, kind), indent=4)}\n"
            for kind in KINDS
        )
        (SPACES / "orders.toml").write_text(_HEADER + "".join(tables))


if __name__ == "__main__":
    main()
