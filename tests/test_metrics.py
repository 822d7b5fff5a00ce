"""Built-in metrics against scikit-learn, their guides, and the user's own metrics."""

from functools import partial

import cloudpickle
import numpy as np
import pytest
from sklearn import metrics as sk

from automl.data import Target, Task
from automl.errors import InputError
from automl.validation import Decision, Metric, parse_metric

BINARY = Target("churn", Task.BINARY, ("no", "yes"), "object", positive=1, ranks=(0, 1))
FIRST_POSITIVE = Target("churn", Task.BINARY, ("bad", "good"), "object", positive=0, ranks=(0, 1))
ZERO_ONE = Target("churn", Task.BINARY, (0, 1), "int64", positive=1, ranks=(0, 1))
SIGNS = Target("churn", Task.BINARY, (-1, 1), "int64", positive=1, ranks=(0, 1))
MULTICLASS = Target(
    "size", Task.MULTICLASS, ("large", "medium", "small", "tiny"), "object", ranks=(3, 2, 1, 0)
)
SHUFFLED = Target("size", Task.MULTICLASS, ("high", "low", "mid", "top"), "object", ranks=(2, 0, 1, 3))
REGRESSION = Target("price", Task.REGRESSION)


def sample(target, seed=0, n=300, shift=0.0):
    """Targets drawn from their own predictions, which have ties, and weights, some of them zero."""
    rng = np.random.default_rng(seed)
    weight = rng.integers(0, 5, n) / 2
    if target.task is Task.REGRESSION:
        mean = rng.gamma(3, 2, (n, 1))
        return rng.poisson(mean[:, 0]) + 1.0, mean, weight
    n_classes = len(target.labels)
    odds = np.exp(rng.normal(size=(n, n_classes)).round(1) - shift * np.arange(n_classes))
    proba = odds / odds.sum(axis=1, keepdims=True)
    y = (rng.random((n, 1)) > proba.cumsum(axis=1)).sum(axis=1)
    return y, proba[:, -target.n_outputs :], weight


def bind(spec, target, weight=None, explicit_positive=False):
    return parse_metric(spec).bind(target, sample(target)[0], weight, explicit_positive)


def kappa_by_rank(y, labels, sample_weight):
    ranks = np.array(SHUFFLED.ranks)
    return sk.cohen_kappa_score(ranks[y], ranks[labels], weights="quadratic", sample_weight=sample_weight)


def precision_of_first(y, proba, sample_weight):
    return sk.average_precision_score(y == 0, 1 - proba, sample_weight=sample_weight)


REFERENCES = [
    ("auc", BINARY, sk.roc_auc_score),
    ("auc", MULTICLASS, partial(sk.roc_auc_score, multi_class="ovr")),
    ("average_precision", BINARY, sk.average_precision_score),
    ("average_precision", FIRST_POSITIVE, precision_of_first),
    ("log_loss", BINARY, sk.log_loss),
    ("log_loss", MULTICLASS, sk.log_loss),
    ("brier", BINARY, sk.brier_score_loss),
    ("brier", MULTICLASS, sk.brier_score_loss),
    ("accuracy", MULTICLASS, sk.accuracy_score),
    ("balanced_accuracy", MULTICLASS, sk.balanced_accuracy_score),
    ("precision", BINARY, sk.precision_score),
    ("recall", FIRST_POSITIVE, partial(sk.recall_score, pos_label=0)),
    ("f1", BINARY, sk.f1_score),
    ("f1_macro", MULTICLASS, partial(sk.f1_score, average="macro")),
    ("f1_weighted", MULTICLASS, partial(sk.f1_score, average="weighted")),
    ("f1_micro", MULTICLASS, partial(sk.f1_score, average="micro")),
    ("precision_macro", MULTICLASS, partial(sk.precision_score, average="macro")),
    ("recall_weighted", MULTICLASS, partial(sk.recall_score, average="weighted")),
    ("mcc", BINARY, sk.matthews_corrcoef),
    ("mcc", MULTICLASS, sk.matthews_corrcoef),
    ("kappa", MULTICLASS, sk.cohen_kappa_score),
    ("linear_kappa", MULTICLASS, partial(sk.cohen_kappa_score, weights="linear")),
    ("qwk", SHUFFLED, kappa_by_rank),
    ("rmse", REGRESSION, sk.root_mean_squared_error),
    ("mse", REGRESSION, sk.mean_squared_error),
    ("mae", REGRESSION, sk.mean_absolute_error),
    ("rmsle", REGRESSION, sk.root_mean_squared_log_error),
    ("msle", REGRESSION, sk.mean_squared_log_error),
    ("mape", REGRESSION, sk.mean_absolute_percentage_error),
    ("r2", REGRESSION, sk.r2_score),
    ("pinball@0.9", REGRESSION, partial(sk.mean_pinball_loss, alpha=0.9)),
    ("poisson", REGRESSION, sk.mean_poisson_deviance),
    ("neg_median_absolute_error", REGRESSION, sk.median_absolute_error),
    ("jaccard_macro", MULTICLASS, partial(sk.jaccard_score, average="macro")),
]


@pytest.mark.parametrize(("name", "target", "reference"), REFERENCES, ids=[case[0] for case in REFERENCES])
def test_scores_match_scikit_learn(name, target, reference):
    for seed in range(4):
        y, prediction, weight = sample(target, seed)
        weight = weight if seed % 2 else None
        scorer = cloudpickle.loads(cloudpickle.dumps(bind(name, target, weight)))
        predicted = Decision().labels(prediction) if scorer.needs_labels else prediction.squeeze()
        scale = scorer.objective.to_model_scale
        expected = reference(y, predicted, sample_weight=weight)
        assert scorer.score(scale(y), scale(prediction), weight) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "target", "equivalent"),
    [
        ("auc", BINARY, "log_loss"),
        ("f1_macro", MULTICLASS, "log_loss"),
        ("brier", BINARY, "brier"),
        ("brier", MULTICLASS, "brier"),
        ("r2", REGRESSION, "mse"),
        ("rmsle", REGRESSION, "msle"),
        *[(name, REGRESSION, name) for name in ("mae", "mape", "pinball@0.2", "poisson")],
        (sk.median_absolute_error, REGRESSION, sk.median_absolute_error),
    ],
)
def test_guide_of_a_blend_is_the_loss_of_the_blend(name, target, equivalent):
    y, first, weight = sample(target)
    second = sample(target, seed=1)[1]
    scorer = bind(name, target)
    y, first, second = map(scorer.objective.to_model_scale, (y, first, second))
    guide = scorer.guide(y, weight)
    loss = guide.loss(0.3 * guide.project(first) + 0.7 * guide.project(second))
    assert loss == pytest.approx(bind(equivalent, target).score(y, 0.3 * first + 0.7 * second, weight), 1e-5)


@pytest.mark.parametrize("unit", [1e-200, 1e-30, 1e30, 1e200])
@pytest.mark.parametrize("name", ["rmse", "mae"])
def test_any_magnitude(name, unit):
    y, prediction, _ = sample(REGRESSION)
    scorer = bind(name, REGRESSION)
    assert scorer.score(y * unit, prediction * unit, None) / unit == pytest.approx(
        scorer.score(y, prediction, None)
    )
    guide = scorer.guide(y * unit, None)
    good, bad = (guide.loss(guide.project(p * unit)) for p in (prediction, prediction[::-1]))
    assert 0 < good < bad < np.inf


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("spec", "target"),
    [("auc", BINARY), ("auc", MULTICLASS), ("r2", REGRESSION), (lambda y, p: sk.roc_auc_score(y, p), BINARY)],
)
def test_one_row_has_no_score_but_has_a_guide(spec, target):
    y, prediction, _ = sample(target, n=1)
    scorer = bind(spec, target)
    assert np.isnan(scorer.score(y, prediction, None))
    guide = scorer.guide(y, None)
    assert 0 < guide.loss(guide.project(prediction)) < np.inf


@pytest.mark.parametrize(
    ("spec", "name", "task"),
    [
        ("ROC AUC", "roc_auc", "classification"),
        ("F1-Score", "f1", "binary"),
        ("neg_root_mean_squared_error", "rmse", "regression"),
        ("Precision @ recall >= .80", "precision@recall>=0.8", "binary"),
        (sk.roc_auc_score, "roc_auc", "classification"),
        (sk.get_scorer("neg_brier_score"), "brier", "classification"),
        (sk.get_scorer("f1_macro"), "f1_macro", "classification"),
        (sk.make_scorer(sk.cohen_kappa_score, weights="quadratic"), "quadratic_kappa", "classification"),
        (partial(sk.mean_pinball_loss, alpha=0.9), "pinball@0.9", "regression"),
        (partial(sk.roc_auc_score, max_fpr=0.1), "roc_auc_score", None),
        (Metric(max, needs="Probabilities", name="mine"), "mine", "classification"),
        (lambda y, p: 0, "custom", None),
    ],
)
def test_parsing(spec, name, task):
    request = parse_metric(spec)
    assert (request.name, request.task) == (name, task)


def test_defaults():
    assert [bind(None, t).name for t in (BINARY, MULTICLASS, REGRESSION)] == ["roc_auc", "log_loss", "rmse"]


def test_every_supervised_scorer_name_of_scikit_learn_is_known():
    clustering = ("mutual_info", "rand_score", "completeness", "homogeneity", "v_measure", "fowlkes")
    for name in sk.get_scorer_names():
        if not any(word in name for word in (*clustering, "_samples")):
            assert parse_metric(name).task is not None


@pytest.mark.parametrize(
    ("spec", "target", "y", "message"),
    [
        ("rmes", REGRESSION, [1, 2], "Did you mean 'rmse'"),
        ("pinball@90", REGRESSION, [1, 2], "between 0 and 1"),
        ("f1@0.3", BINARY, [0, 1], "forms with '@'"),
        (3, BINARY, [0, 1], "metric must be"),
        ("rmsle", REGRESSION, [-1, 2], "negative"),
        ("poisson", REGRESSION, [-1, 2], "negative"),
        ("mape", REGRESSION, [0, 2], "zero in 1 rows"),
        ("f1", MULTICLASS, [0, 1], "f1_macro"),
        ("auc", REGRESSION, [0, 1], "for classification"),
        (lambda y, p: 1 / 0, BINARY, [0, 1], "ZeroDivisionError"),
        (lambda y, p: np.log(y).mean(), REGRESSION, [-1, 2], "returned nan"),
        (lambda y, p: 1.0, BINARY, [0, 1], r"Pass Metric\("),
        (lambda y, p: np.mean(y - p), REGRESSION, np.arange(100), r"Pass Metric\("),
        (lambda y, p: np.abs(y - p).mean(), SIGNS, [0, 1], r"Pass Metric\("),
    ],
)
def test_errors(spec, target, y, message):
    with pytest.raises(InputError, match=message):
        parse_metric(spec).bind(target, np.array(y), None, False)


def test_weights_need_a_function_that_takes_them():
    with pytest.raises(InputError, match="sample_weight"):
        bind(lambda y, p: np.abs(y - p).mean(), REGRESSION, weight=np.ones(300))


@pytest.mark.parametrize(
    ("fn", "target", "given", "greater"),
    [
        (lambda y, p: (y == p).mean(), BINARY, "labels", True),
        (lambda y, p: (y != p).mean(), ZERO_ONE, "labels", False),
        (lambda y, p: (y == p).mean(), MULTICLASS, "labels", True),
        (lambda y, p: sk.fbeta_score(y, p, beta=2), ZERO_ONE, "labels", True),
        (lambda y, p: sk.roc_auc_score(y, p), SIGNS, "probabilities", True),
        (lambda y, p: np.mean((y - p) ** 2), ZERO_ONE, "probabilities", False),
        (lambda y, p: sk.log_loss(y, p), MULTICLASS, "probabilities", False),
        (lambda y, p: -np.abs(y - p).max(), REGRESSION, "predicted values", True),
    ],
)
def test_a_bare_function_is_understood_and_announced(fn, target, given, greater):
    scorer = bind(fn, target)
    assert scorer.greater_is_better is greater
    assert f"is given {given}" in scorer.notes[0]


@pytest.mark.parametrize(("explicit", "expected"), [(False, 0.9), (True, 0.1)])
def test_a_function_gets_the_probability_of_the_second_or_the_named_class(explicit, expected):
    metric = Metric(lambda y, p: p[y == "good"].mean(), greater_is_better=True, needs="proba")
    scorer = bind(metric, FIRST_POSITIVE, explicit_positive=explicit)
    assert scorer.score(np.array([1]), np.array([[0.9]]), None) == pytest.approx(expected)


def test_a_scorer_keeps_its_own_positive_label():
    y, prediction, _ = sample(BINARY)
    scorer = bind(sk.make_scorer(sk.f1_score, pos_label="no"), BINARY)
    assert scorer.score(y, prediction, None) == pytest.approx(sk.f1_score(y == 0, prediction[:, 0] <= 0.5))
    assert "'no'" in scorer.notes[0]


@pytest.mark.parametrize("target", [BINARY, FIRST_POSITIVE])
@pytest.mark.parametrize("name", ["f1", "precision@recall>=0.8", "recall@precision>=0.4"])
def test_the_threshold_is_the_best_on_the_curve(name, target):
    y, prediction, weight = sample(target, n=3000, shift=2 if target.positive else -2)
    proba = prediction[:, 0] if target.positive else 1 - prediction[:, 0]
    precision, recall, _ = sk.precision_recall_curve(y == target.positive, proba, sample_weight=weight)
    best = {
        "f1": (2 * precision * recall / (precision + recall + 1e-300)).max(),
        "precision@recall>=0.8": precision[recall >= 0.8].max(),
        "recall@precision>=0.4": recall[precision >= 0.4].max(),
    }
    scorer = bind(name, target)
    decision = scorer.tune(y, prediction, weight)
    assert scorer.score(y, prediction, weight, decision) == pytest.approx(best[name])
    assert np.array_equal(decision.labels(prediction) == target.positive, proba >= decision.threshold)


def test_accuracy_moves_the_threshold_only_for_more_than_noise():
    scorer = bind("accuracy", BINARY)
    kept = [scorer.tune(*sample(BINARY, seed)).threshold == 0.5 for seed in range(40)]
    assert np.mean(kept) > 0.8
    y, prediction, _ = sample(BINARY, n=5000)
    assert scorer.tune(y, prediction**3, None).threshold == pytest.approx(0.125, abs=0.05)


def test_only_label_metrics_with_a_sensible_optimum_are_tuned():
    assert bind("auc", BINARY).tune(*sample(BINARY)) is None
    assert bind("recall", BINARY).tune(*sample(BINARY, shift=2)).threshold == 0.5


@pytest.mark.parametrize(
    ("spec", "target"),
    [
        ("balanced_accuracy", MULTICLASS),
        ("f1_macro", MULTICLASS),
        ("qwk", MULTICLASS),
        ("qwk", SHUFFLED),
        ("mcc", BINARY),
        (lambda y, p: 9 * np.sum((y == "yes") & (p == "no")) + np.sum((y == "no") & (p == "yes")), BINARY),
        (lambda y, p: np.mean([np.mean(p[y == label] == label) for label in set(y)]), MULTICLASS),
    ],
)
def test_a_tuned_rule_wins_on_new_rows(spec, target):
    scorer = bind(spec, target)
    decision = scorer.tune(*sample(target, 0, n=4000, shift=1.5)[:2], None)
    y, prediction, _ = sample(target, 1, n=20_000, shift=1.5)
    gain = scorer.score(y, prediction, None, decision) - scorer.score(y, prediction, None)
    assert (gain if scorer.greater_is_better else -gain) > 0.01


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1_macro", "mcc", "qwk"])
@pytest.mark.parametrize("target", [BINARY, SHUFFLED])
def test_tuning_never_loses_on_its_own_rows_however_few(name, target):
    scorer = bind(name, target)
    for seed in range(30):
        y, prediction, weight = sample(target, seed, n=1 + seed)
        prediction = (prediction if seed % 3 else prediction[[0] * len(y)]).astype(np.float32)
        tuned = scorer.score(y, prediction, weight, scorer.tune(y, prediction, weight))
        assert not tuned < scorer.score(y, prediction, weight)
