"""How the out-of-fold predictions fare: the usual metrics, then each task's charts."""

import numpy as np

from automl.data import Task
from automl.ensemble.sampling import sampled
from automl.predictor.result import Result
from automl.report.evaluation import usual_scores
from automl.report.layout import Figure, Section, Tiles
from automl.report.sections import classification, ranking, regression
from automl.report.wording import counted, metric_title, score_text

_MOST_ROWS, _MOST_CELLS = 200_000, 3_000_000


def section(result: Result) -> Section:
    predictor, evidence = result.predictor, result.evidence
    validated = np.flatnonzero(~np.isnan(result.out_of_fold[:, 0]))
    if not len(validated):
        return Section("Performance", "No out-of-fold predictions were kept.")
    most = min(_MOST_ROWS, _MOST_CELLS // predictor.target.n_outputs)
    sample = sampled(np.arange(len(validated)), most, evidence.queries)
    queries = None if evidence.queries is None else evidence.queries[sample]
    y, prediction = evidence.y[sample], result.out_of_fold[validated[sample]].astype(np.float64)
    weight = np.ones(len(y)) if evidence.weight is None else evidence.weight[sample] / evidence.weight.mean()
    scores = {result.metric: result.score} | usual_scores(result, y, prediction, weight, queries)
    tiles = Tiles([(metric_title(name), score_text(score)) for name, score in scores.items()])
    if queries is None:
        charts = regression if predictor.target.task is Task.REGRESSION else classification
        figures = charts.figures(result, y, prediction, weight)
    else:
        figures = ranking.figures(result, y, prediction, weight, queries)
    rows = f"{'a random ' * (len(y) < len(validated))}{counted(len(y), 'row')}"
    lead = f"From the out-of-fold predictions of {rows}{'' if evidence.weight is None else ', weighted'}."
    return Section("Performance", lead, [Figure("", "", tiles), *figures])
