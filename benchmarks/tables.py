"""Results as Markdown: the systems side by side, and a summary of ours against the peers."""

import math
import statistics
from collections.abc import Iterable, Sequence

from benchmarks.results import Result

MEASURES = [
    ("Test loss (1 - AUC, log loss or RMSE)", "loss", ".5g"),
    ("Fit time (s)", "fit_s", ".1f"),
    ("One-row latency (ms)", "row_ms", ".1f"),
    ("Size (MB)", "size_mb", ".2f"),
]


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in table)


def label(result: Result) -> str:
    return f"{result.system} ({result.budget_s:g} s)"


def side_by_side(results: Sequence[Result]) -> str:
    """A table per measure: a row per data set, a column per system and budget."""
    runs = {(result.dataset, label(result)): result for result in results}
    datasets = sorted({result.dataset for result in results})
    columns = list(dict.fromkeys(map(label, results)))
    sections = []
    for title, measure, style in MEASURES:
        rows = [[name, *(_cell(runs.get((name, c)), measure, style) for c in columns)] for name in datasets]
        sections.append(f"## {title}\n\n{markdown(['data set', *columns], rows)}")
    if failures := [f"- {r.dataset}, {label(r)}: {r.error}" for r in results if r.error]:
        sections.append("## Failed runs\n\n" + "\n".join(failures))
    return "\n\n".join(sections)


def summary(ours: Sequence[Result], peers: Sequence[Result]) -> str:
    """Ours against each peer, and against whichever peer did best on each data set."""
    rivals: dict[str, dict[str, float]] = {}
    best: dict[str, float] = {}
    for peer in peers:
        if not peer.error:
            rivals.setdefault(label(peer), {})[peer.dataset] = peer.loss
            best[peer.dataset] = min(peer.loss, best.get(peer.dataset, math.inf))
    rows = [
        row for name, losses in {**rivals, "best peer": best}.items() if (row := _versus(name, ours, losses))
    ]

    sections = ["## Summary"]
    if rows:
        sections.append(markdown(["against", "wins", "median loss ratio", "worst loss ratio"], rows))
    if finished := [result for result in ours if not result.error]:
        slowest = max(finished, key=lambda result: result.fit_s)
        misses = [result.dataset for result in finished if not interval_is_consistent(result)]
        sections.append(
            f"- Slowest fit: {slowest.fit_s:.2f} s ({slowest.dataset})\n"
            f"- 95% intervals consistent with the test score: {len(finished) - len(misses)} of {len(ours)}"
            + (f" (not {', '.join(misses)})" if misses else "")
        )
    return "\n\n".join(sections)


def interval_is_consistent(result: Result) -> bool:
    """Whether the gap from estimate to test score is within their two margins of error combined."""
    low, high = result.cv_interval
    gap = result.test_score - result.cv_score
    half_width = high - result.cv_score if gap > 0 else result.cv_score - low
    return abs(gap) <= math.hypot(half_width, 1.96 * result.test_se)


def _cell(result: Result | None, measure: str, style: str) -> str:
    if result is None:
        return "-"
    return "failed" if result.error else format(getattr(result, measure), style)


def _versus(name: str, ours: Sequence[Result], losses: dict[str, float]) -> list[str] | None:
    ratios = {r.dataset: _ratio(r, losses[r.dataset]) for r in ours if r.dataset in losses}
    if not ratios:
        return None
    wins = sum(ratio < 1 for ratio in ratios.values())
    worst = max(ratios, key=ratios.__getitem__)
    median = statistics.median(ratios.values())
    return [name, f"{wins} of {len(ratios)}", f"{median:.3f}", f"{ratios[worst]:.3f} ({worst})"]


def _ratio(ours: Result, their_loss: float) -> float:
    if ours.error:
        return math.inf  # Leaving our failures out would flatter us.
    if their_loss == 0:
        return math.inf if ours.loss else 1.0
    return ours.loss / their_loss
