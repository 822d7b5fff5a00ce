"""The ranking metrics, against scikit-learn and against every order that ties allow."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, ndcg_score

from automl import InputError
from automl.data import Target, Task
from automl.ensemble.sampling import sampled
from automl.validation import parse_metric

RELEVANCE = Target("relevance", Task.REGRESSION)
SPAM = Target("kind", Task.BINARY, ("bad", "fine"), "object", positive=0)


def bound(name, y, queries=None, target=RELEVANCE):
    return parse_metric(name).bind(target, y, None, False).within(queries)


def lists(seed, longest, count=25):
    """Shuffled rows, with ties, gaps in the codes, and queries of one item or of no relevant one."""
    rng = np.random.default_rng(seed)
    queries = rng.permutation(np.repeat(3 * np.arange(count), rng.integers(1, longest + 1, count)))
    y = rng.choice([0, 0, 0, 0.5, 1, 3], len(queries))
    return queries, y, rng.integers(3, size=(len(y), 1)).astype(float)


def average_precision(hits, k):
    return sum(np.mean(hits[: at + 1]) for at in np.flatnonzero(hits[:k])) / max(min(k, hits.sum()), 1)


OF_ONE_ORDER = {
    "map": average_precision,
    "precision": lambda hits, k: hits[:k].sum() / k,
    "recall": lambda hits, k: hits[:k].sum() / max(hits.sum(), 1),
    "mrr": lambda hits, k: 1 / (hits.argmax() + 1) if hits[:k].any() else 0,
}


@pytest.mark.parametrize("k", [1, 3, 10])
@pytest.mark.parametrize("name", OF_ONE_ORDER)
def test_ties_count_as_the_mean_over_every_order(name, k):
    queries, y, scores = lists(k, longest=5)

    def over_orders(rows):
        orders = (np.array(order) for order in permutations(rows))
        allowed = [order for order in orders if (np.diff(scores[order, 0]) <= 0).all()]
        return np.mean([OF_ONE_ORDER[name](y[order] > 0, k) for order in allowed])

    expected = np.mean([over_orders(np.flatnonzero(queries == query)) for query in set(queries)])
    assert bound(f"{name}@{k}", y, queries).score(y, scores, None) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "k"), [("ndcg@1", 1), ("ndcg@5", 5), ("ndcg", None), ("ndcg_exp@5", 5)])
def test_ndcg_agrees_with_scikit_learn(name, k):
    queries, y, scores = lists(0, longest=30)
    weight = np.random.default_rng(0).uniform(1, 5, len(y))
    gains = 2**y - 1 if "exp" in name else y
    # scikit-learn wants lists of one length. Items of no gain at the very end change nothing.
    padded = [
        [
            np.pad(values[queries == q], (0, 31 - (queries == q).sum()), constant_values=fill)
            for q in set(queries)
        ]
        for values, fill in ((gains, 0), (scores[:, 0], -1))
    ]
    expected = ndcg_score(*padded, k=k, sample_weight=[weight[queries == q].mean() for q in set(queries)])
    assert bound(name, y, queries).score(y, scores, weight) == pytest.approx(expected)


def test_a_whole_table_is_one_list_of_the_positive_class():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    of_class_one = (0.3 * y + rng.uniform(0, 0.7, 400))[:, None]
    hits = y[np.argsort(of_class_one[:, 0])] == 0

    def score(name, rows=slice(None)):
        return bound(name, y, target=SPAM).score(y[rows], of_class_one[rows], None)

    assert score("map") == pytest.approx(average_precision_score(y == 0, -of_class_one[:, 0]))
    for name, reference in OF_ONE_ORDER.items():
        assert score(f"{name}@160") == pytest.approx(reference(hits, 160))
    quarter = y[:100][np.argsort(of_class_one[:100, 0])] == 0
    assert score("precision@160", slice(100)) == pytest.approx(quarter[:40].mean())


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("NDCG @ 010", "ndcg@10"),
        ("ndcg-exponential@5", "ndcg_exp@5"),
        ("AP@32500", "map@32500"),
        ("P@1", "precision@1"),
        ("Mean reciprocal rank", "mrr"),
        (partial(ndcg_score, k=3), "ndcg@3"),
    ],
)
def test_names(spec, name):
    assert (parse_metric(spec).name, parse_metric(spec).task) == (name, "ranking")


@pytest.mark.parametrize("name", ["ndcg@k", "map@0", "precision@0.5", "mrr@", "ndcg@-1"])
def test_the_depth_must_be_a_count(name):
    with pytest.raises(InputError, match="number of places"):
        parse_metric(name)


def test_the_guide_sees_only_the_order_within_queries():
    queries, y, scores = lists(1, longest=12)
    guide, good = bound("ndcg@3", y, queries).guide(y, None), scores + y[:, None]
    assert guide.loss_of(y[:, None]) < guide.loss_of(good) < 0 == guide.loss_of(0.1 * queries[:, None])
    assert guide.loss_of(7 * good + queries[:, None]) == pytest.approx(guide.loss_of(good))
    assert guide.project(good + scores) == pytest.approx(guide.project(good) + guide.project(scores))


@pytest.mark.parametrize("most", [1, 40, 1000])
def test_a_sample_cuts_at_most_one_query(most):
    queries = lists(2, longest=12)[0]
    rows = sampled(np.arange(len(queries)), most, queries)
    taken = np.bincount(queries[rows], minlength=queries.max() + 1)
    assert len(set(rows)) == min(most, len(queries))
    assert ((taken > 0) & (taken < np.bincount(queries))).sum() <= 1
