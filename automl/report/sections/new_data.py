"""The rows given with the report: their scores, and how they differ from the training rows."""

from dataclasses import dataclass
from typing import Any, Self

from automl.data import Table
from automl.predictor.evidence import Withheld
from automl.predictor.result import Result
from automl.report.drift import drift_of
from automl.report.evaluation import is_ranking, scores_on
from automl.report.labelled import holds_labels, labelled_rows, read_frame
from automl.report.layout import Figure, Finding, Grid, Section, Tiles
from automl.report.permutation import thinned
from automl.report.sections.headline import interval
from automl.report.wording import counted, joined, metric_title, score_text, shortened
from automl.validation import Scorer

_SCORED_ROWS = 10_000
_LISTED_COLUMNS = 100


@dataclass(frozen=True)
class NewData:
    table: Table
    labelled: Withheld | None

    @classmethod
    def read(cls, result: Result, data: Any) -> Self:
        frame = read_frame(result, data)
        if not holds_labels(frame, result.predictor.target):
            return cls(result.predictor.schema.encode(frame), None)
        labelled = labelled_rows(result, frame)
        return cls(labelled.table, labelled)

    def section(self, result: Result, scorer: Scorer | None) -> Section:
        lead = f"The {counted(len(self.table), 'row')} given with this report"
        if self.labelled is None:
            return Section(
                "New data", f"{lead} hold no target, so they are not scored.", [self._drift(result)]
            )
        (rows,) = [self.labelled] if is_ranking(result) else thinned([self.labelled], _SCORED_ROWS)
        scores = scores_on(result, rows, scorer)
        text = f"Of a random {len(rows.y):,} of them. " if len(rows.y) < len(self.table) else ""
        if result.metric in scores:
            text += (
                f"The estimate of {metric_title(result.metric)} was {score_text(result.score)} "
                f"({interval(result)}). A score on new rows has sampling error of its own, so it "
                "may well fall outside that."
            )
        tiles = Tiles([(metric_title(name), score_text(score)) for name, score in scores.items()])
        lead += ". Their scores mean something only if the model was not trained on them."
        return Section("New data", lead, [Figure("Scores", text, tiles), self._drift(result)])

    def _drift(self, result: Result) -> Figure | Finding:
        columns = drift_of(result, self.table)
        drifted = columns[columns["drifted"]]
        if drifted.empty:
            text = (
                "No column differs from training by more than a tenth of its rows and by more than chance "
                f"explains. With this many rows, a shift of over {columns['limit'].max():.0%} would show."
            )
            if columns["limit"].max() >= 1:
                return Finding("Too few rows to look for drift", "Chance could explain any difference.")
            return Finding("No drift was found", text, "good")
        rows = [
            (shortened(row.column), f"{row.distance:.0%}", shortened(row.detail, 200))
            for row in drifted.head(_LISTED_COLUMNS).itertuples()
        ]
        text = (
            f"The values of {joined(drifted['column'].tolist())} differ from training by more than chance "
            "explains, so the estimate may not carry over to these rows."
        )
        grid = Grid(("Column", "Rows shifted", "Largest change"), rows, numeric=(1,))
        return Figure(f"{counted(len(drifted), 'column')} drifted", text, grid)
