"""The ensemble's make-up, and the leaderboard."""

import math
from collections import Counter

from automl.predictor.result import LeaderboardRow, Result
from automl.report.layout import Bar, Bars, Figure, Grid, Section
from automl.report.wording import counted, joined, metric_title, percent, score_text, shortened

_SHOWN_MEMBERS = 15
_LISTED_CANDIDATES = 200


def is_stacker(row: LeaderboardRow) -> bool:
    return row.name == f"{row.family}_stacker"


def members(result: Result) -> Bars:
    ensemble, rows = result.predictor.ensemble, {row.name: row for row in result.leaderboard}
    total = sum(ensemble.weights)
    shares = [(member.name, w / total) for member, w in zip(ensemble.members, ensemble.weights, strict=True)]
    shares.sort(key=lambda pair: -pair[1])
    if len(rest := shares[_SHOWN_MEMBERS:]) > 1:
        shares[_SHOWN_MEMBERS:] = [(f"{len(rest)} more", sum(share for _, share in rest))]
    largest = max(share for _, share in shares)
    return Bars(
        [
            Bar(
                shortened(name),
                percent(share),
                f"{rows[name].family}, {score_text(rows[name].score)} alone" if name in rows else "",
                fill=(0, round(100 * share / largest, 2)),
            )
            for name, share in shares
        ]
    )


def ensemble_section(result: Result) -> Section:
    ensemble, family_of = result.predictor.ensemble, {row.name: row.family for row in result.leaderboard}
    by_family: dict[str, float] = {}
    for member, weight in zip(ensemble.members, ensemble.weights, strict=True):
        family = family_of.get(member.name, member.name)
        by_family[family] = by_family.get(family, 0) + weight / sum(ensemble.weights)
    heaviest = max(by_family, key=by_family.__getitem__)
    if len(ensemble.members) == 1:
        text = "The model is a single candidate."
    else:
        text = (
            f"The model is a weighted average of {len(ensemble.members)} candidates. The family "
            f"{joined([heaviest])} carries {percent(by_family[heaviest])} of the weight. A member that is "
            "weak alone earns its place by making different mistakes."
        )
    if ensemble.calibration:
        text += " The probabilities are then recalibrated."
    if ensemble.stacker:
        text += " A stacker then corrects the blend."
    return Section("Ensemble", "", [Figure("Weight of each member", text, members(result))])


def leaderboard_section(result: Result) -> Section:
    board = result.leaderboard
    if not board:
        return Section("Leaderboard", "No record of the candidates was kept.")
    statuses = Counter(row.status for row in board)
    text = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common()) + ". "
    text += "Scores are out of fold. The best of many looks a little better here than it will on new rows."
    if "pruned" in statuses:
        text += " Pruned candidates lost on their first folds, and have no score."
    if any(map(is_stacker, board)):
        text += " A stacker corrects the whole blend, and is used only if it clearly wins."
    if len(board) > _LISTED_CANDIDATES:
        text += f" The first {_LISTED_CANDIDATES} are listed; leaderboard() has them all."
    rows = [
        (
            shortened(row.name),
            row.status if math.isnan(row.score) else score_text(row.score, 5),
            percent(row.weight) if row.weight else "in use" if row.status == "stacked" else "",
            f"{row.seconds:,.1f}",
            shortened(row.features, 300),
        )
        for row in board[:_LISTED_CANDIDATES]
    ]
    grid = Grid(
        ("Candidate", metric_title(result.metric), "Weight", "Seconds", "Features"), rows, (1, 2, 3), 10
    )
    return Section("Leaderboard", "", [Figure(f"{counted(len(board), 'candidate')}, best first", text, grid)])
