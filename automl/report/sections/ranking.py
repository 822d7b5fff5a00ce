"""How well each query's items are ordered."""

from dataclasses import replace

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.predictor.result import Result
from automl.report.charts import Axis, Canvas
from automl.report.evaluation import judging_scorer
from automl.report.layout import Figure
from automl.report.wording import counted, metric_title, number, percent
from automl.validation.queries import dense, query_means
from automl.validation.ranking_formulas import Lists, RankMeasure

_PLACES = 20
_BINS = 20


def figures(result: Result, y: Array, prediction: Prediction, weight: Floats, queries: Ints) -> list[Figure]:
    measure = judging_scorer(result, y, None).within(queries).ranking
    assert measure
    return [
        _by_place(replace(measure, gain="linear"), y, prediction, dense(queries)),
        _by_query(metric_title(result.metric), *measure.by_query(y, prediction, weight)),
    ]


def _by_place(measure: RankMeasure, y: Array, prediction: Prediction, queries: Ints) -> Figure:
    relevance = measure.gains(y)

    def curve(scores: Floats) -> Floats:
        lists = Lists(relevance, scores, queries, _PLACES)
        return query_means(lists.expected_gain, lists.place)[:_PLACES]

    ours, best, chance = map(curve, (measure.scores(prediction), relevance, np.zeros(len(y))))
    ranks = np.arange(1, len(ours) + 1)
    canvas = Canvas(Axis.around(ranks, "Rank"), Axis.around(np.r_[0, best], "Mean relevance"))
    for values, colour in ((best, "c1"), (chance, "faint"), (ours, "c0")):
        canvas.line(ranks, values, colour)
    text = (
        f"The item that the model puts first has a mean relevance of {number(ours[0], 3)}, against "
        f"{number(chance[0], 3)} for one picked at random and {number(best[0], 3)} for the best."
    )
    legend = [("c0", "This model"), ("c1", "Best order"), ("faint", "Random order")]
    return Figure("Relevance by rank", text, canvas.plot(legend), "half")


def _by_query(title: str, scores: Floats, weights: Floats) -> Figure:
    mass, edges = np.histogram(scores.clip(0, 1), _BINS, (0, 1), weights=weights / weights.sum())
    canvas = Canvas(Axis(0, 1, title), Axis(0, 1.08 * mass.max(), "Share of queries", "share"))
    canvas.area(np.repeat(edges, 2), np.r_[0, np.repeat(mass, 2), 0])
    worst, median = np.quantile(scores, [0.1, 0.5], weights=weights, method="inverted_cdf")
    text = (
        f"Of {counted(len(scores), 'query')}, half score {number(median, 3)} or more, and the worst tenth "
        f"{number(worst, 3)} or less. {percent(np.average(scores == 0, weights=weights))} score 0, as any "
        "query without a relevant item does."
    )
    return Figure("Score by query", text, canvas.plot(), "half")
