"""Anything that should make a reader doubt the score."""

from collections import Counter

from automl.predictor.result import Result
from automl.report.layout import Finding, Section
from automl.report.sections.headline import fails_to_beat_baseline
from automl.report.wording import counted, joined, percent, shortened

_NOTABLE_DUPLICATES = 0.01
_SHOWN_ERRORS = 3
_TRACEBACK_CHARACTERS = 4000


def section(result: Result) -> Section:
    if found := suspicions(result):
        return Section(
            "Checks", f"{counted(len(found), 'thing')} to look at before relying on the score.", found
        )
    copies, checked = result.evidence.duplicates
    text = (
        "No column was seen to give the target away on its own, and no trial failed. Of "
        f"{counted(checked, 'validation row')} compared, {copies or 'none'} had an exact copy in training. "
        "No check can tell whether every column will be known at prediction time."
    )
    return Section("Checks", "", [Finding("Nothing suspicious was found", text, "good")])


def suspicions(result: Result) -> list[Finding]:
    found = [Finding("In the data", shortened(text, 1000), "warning") for text in result.evidence.warnings]
    if fails_to_beat_baseline(result):
        text = "A constant does about as well. The columns may say little about the target."
        found.append(Finding("No clear gain over a guess", text, "warning"))
    copies, checked = result.evidence.duplicates
    if copies > _NOTABLE_DUPLICATES * checked:
        text = (
            f"{copies:,} of {counted(checked, 'validation row')} compared ({percent(copies / checked)}) "
            "have an exact copy, target included, among the rows that their models trained on. If those are "
            "one record repeated, the score is too good: drop the copies, or pass group=. If they are "
            "separate cases that look alike, all is well."
        )
        found.append(Finding("Duplicated rows across folds", text, "warning"))
    return found + _failures(result)


def _failures(result: Result) -> list[Finding]:
    failed = [row for row in result.leaderboard if row.status == "failed"]
    if not failed:
        return []
    causes = [row.error.partition("\n")[0] for row in failed]
    commonest = Counter(causes).most_common(_SHOWN_ERRORS)
    examples = [failed[causes.index(cause)] for cause, _ in commonest]
    text = (
        f"They were in {joined(list(dict.fromkeys(row.family for row in failed)))}. The score stands, but "
        f"the search was narrower. The commonest error: {shortened(commonest[0][0], 300)}"
    )
    detail = "\n\n".join(f"{row.name}: {shortened(row.error, _TRACEBACK_CHARACTERS)}" for row in examples)
    return [
        Finding(
            f"{len(failed):,} of {counted(len(result.leaderboard), 'trial')} failed", text, "warning", detail
        )
    ]
