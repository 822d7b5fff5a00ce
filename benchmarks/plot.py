"""Draw test loss against time, from the results files of `compare`.

    python -m benchmarks.plot RESULTS.jsonl [MORE.jsonl ...] --output docs/loss-against-time.svg

Loss is relative to the best peer within 60 s. Only the data sets that every drawn point has are used.
"""

import argparse
import statistics
from collections import defaultdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.compare import is_peer
from benchmarks.results import Result, latest, read_results

_REFERENCE_BUDGET = 60
_FEWEST_SETS = 8


def curves(results: list[Result]) -> tuple[dict[str, list[tuple[float, float]]], int]:
    """Each system's median seconds and relative loss by budget, and the number of data sets behind them."""
    runs: dict[tuple[str, float], dict[str, Result]] = defaultdict(dict)
    for result in results:
        runs[result.system, result.budget_s][result.dataset] = result
    runs = {key: by_set for key, by_set in sorted(runs.items()) if len(by_set) >= _FEWEST_SETS}
    shared = set.intersection(*map(set, runs.values()))
    peers = [r for r in results if is_peer(r.system) and r.budget_s <= _REFERENCE_BUDGET]
    best = {name: min(r.loss for r in peers if r.dataset == name) for name in shared}
    points = defaultdict(list)
    for (system, _), by_set in runs.items():
        seconds = statistics.median(by_set[name].fit_s for name in shared)
        points[system].append((seconds, statistics.median(by_set[name].loss / best[name] for name in shared)))
    return points, len(shared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    results = latest(result for path in args.results for result in read_results(path) if not result.error)
    points, count = curves(list(results.values()))

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for system, line in points.items():
        seconds, ratios = zip(*line, strict=True)
        axes.plot(
            seconds, [100 * (r - 1) for r in ratios], "o-", label=system, lw=1 if is_peer(system) else 2.5
        )
    axes.axhline(0, color="grey", lw=0.5)
    axes.set(xscale="log", xlabel="Seconds in fit", ylabel="Test loss against the best peer at 60 s (%)")
    axes.set_title(f"Median of {count} data sets; lower is better")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(args.output, metadata={"Date": None} if args.output.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
