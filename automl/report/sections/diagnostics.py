"""How the out-of-fold predictions fare: the usual metrics, then each task's charts."""

import numpy as np

from automl.data import Task
from automl.features.sampling import spread
from automl.predictor.result import Result
from automl.report.evaluation import usual_scores
from automl.report.layout import Figure, Section, Tiles
from automl.report.sections import classification, regression
from automl.report.wording import counted, metric_title, score_text

_MOST_ROWS, _MOST_CELLS = 200_000, 3_000_000


def section(result: Result) -> Section:
    predictor, evidence = result.predictor, result.evidence
    validated = np.flatnonzero(~np.isnan(result.out_of_fold[:, 0]))
    if not len(validated):
        return Section("Performance", "No out-of-fold predictions were kept.")
    sample = spread(len(validated), min(_MOST_ROWS, _MOST_CELLS // predictor.target.n_outputs))
    y, prediction = evidence.y[sample], result.out_of_fold[validated[sample]].astype(np.float64)
    weight = np.ones(len(y)) if evidence.weight is None else evidence.weight[sample] / evidence.weight.mean()
    scores = {result.metric: result.score} | usual_scores(result, y, prediction, weight)
    tiles = Tiles([(metric_title(name), score_text(score)) for name, score in scores.items()])
    charts = regression if predictor.target.task is Task.REGRESSION else classification
    rows = f"{'a random ' * (len(y) < len(validated))}{counted(len(y), 'row')}"
    lead = f"From the out-of-fold predictions of {rows}{'' if evidence.weight is None else ', weighted'}."
    return Section(
        "Performance", lead, [Figure("", "", tiles), *charts.figures(result, y, prediction, weight)]
    )
