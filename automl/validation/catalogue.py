"""The built-in metrics and the names they go by."""

import re
from functools import partial

from automl.errors import InputError
from automl.validation import confusion, formulas, guide
from automl.validation.builtin import (
    AveragePrecision,
    Kappa,
    LabelMetric,
    PositiveClassMetric,
    ProbabilityMetric,
    ValueMetric,
)
from automl.validation.definition import Definition
from automl.validation.objective import Objective
from automl.validation.ranking import find_ranking


def _pinball(quantile: float) -> ValueMetric:
    objective = Objective("quantile", quantile)
    return ValueMetric(partial(formulas.pinball, quantile), objective, partial(guide.Pinball, quantile))


BUILT_IN: dict[str, Definition] = {
    "roc_auc": ProbabilityMetric(formulas.roc_auc, greater_is_better=True),
    "average_precision": AveragePrecision(),
    "log_loss": ProbabilityMetric(formulas.log_loss),
    "brier": ProbabilityMetric(formulas.brier, guide.Brier),
    # The natural rule is already best for accuracy unless the probabilities are off.
    "accuracy": LabelMetric(confusion.accuracy, evidence=2.0),
    "balanced_accuracy": LabelMetric(confusion.balanced_accuracy, "prior", evidence=0.0),
    "f1": PositiveClassMetric(confusion.f1),
    "f1_macro": LabelMetric(partial(confusion.macro, confusion.f1)),
    "f1_weighted": LabelMetric(partial(confusion.weighted, confusion.f1)),
    "precision": PositiveClassMetric(confusion.precision, tuned=False),
    "precision_macro": LabelMetric(partial(confusion.macro, confusion.precision), "none"),
    "precision_weighted": LabelMetric(partial(confusion.weighted, confusion.precision), "none"),
    "recall": PositiveClassMetric(confusion.recall, tuned=False),
    "recall_macro": LabelMetric(partial(confusion.macro, confusion.recall), "prior", evidence=0.0),
    "mcc": LabelMetric(confusion.mcc),
    "kappa": Kappa(0),
    "linear_kappa": Kappa(1),
    "quadratic_kappa": Kappa(2),
    "rmse": ValueMetric(formulas.rmse),
    "mse": ValueMetric(formulas.mse),
    "r2": ValueMetric(formulas.r2, greater_is_better=True),
    "rmsle": ValueMetric(formulas.rmsle, Objective("squared", log_scale=True)),
    "msle": ValueMetric(formulas.msle, Objective("squared", log_scale=True)),
    "mae": ValueMetric(formulas.mae, Objective("quantile"), guide.AbsoluteError),
    "mape": ValueMetric(
        formulas.mape, Objective("quantile", relative=True), partial(guide.AbsoluteError, relative=True)
    ),
    "pinball": _pinball(0.5),
    "poisson_deviance": ValueMetric(formulas.poisson_deviance, Objective("poisson"), guide.PoissonDeviance),
}

_OTHER_NAMES = {
    "roc_auc": "auc auroc auc_roc rocauc roc_auc_ovr roc_auc_ovr_macro",
    "average_precision": "ap pr_auc prauc auc_pr aucpr auprc",
    "log_loss": "logloss cross_entropy binary_logloss multi_logloss mlogloss nll",
    "brier": "brier_loss brier_score_loss",
    "accuracy": "acc f1_micro micro_f1 precision_micro recall_micro recall_weighted",
    "balanced_accuracy": "balanced_acc bacc",
    "f1": "f1_binary",
    "f1_macro": "macro_f1",
    "f1_weighted": "weighted_f1",
    "recall": "sensitivity",
    "mcc": "matthews matthews_corrcoef",
    "kappa": "cohen_kappa",
    "quadratic_kappa": "qwk quadratic_weighted_kappa",
    "rmse": "root_mean_squared_error",
    "mse": "mean_squared_error l2",
    "r2": "r_squared r^2",
    "rmsle": "root_mean_squared_log_error",
    "msle": "mean_squared_log_error",
    "mae": "mean_absolute_error l1",
    "mape": "mean_absolute_percentage_error",
    "pinball": "pinball_loss mean_pinball_loss quantile",
    "poisson_deviance": "poisson mean_poisson_deviance",
}
NAMES = {name: name for name in BUILT_IN} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others.split()
}

_FLOORS = {
    "precision@recall": (confusion.precision, confusion.recall),
    "recall@precision": (confusion.recall, confusion.precision),
}


def normalise(name: str) -> str:
    compact = re.sub(r"\s*(@|>=)\s*", r"\1", name.strip().casefold())
    return re.sub(r"[\s-]+(?=[a-z])", "_", compact)


def find(given: str) -> tuple[str, Definition] | None:
    """The usual name and the definition of a built-in metric."""
    stem, at, setting = normalise(given).partition("@")
    stem = stem.removeprefix("neg_").removesuffix("_score")
    if ranking := find_ranking(stem, setting if at else None):
        return ranking
    name = NAMES.get(stem)
    if name is None:
        return None
    if not at:
        return name, BUILT_IN[name]
    if name == "pinball":
        quantile = _fraction(given, setting, "pinball@0.9", allow_one=False)
        return f"pinball@{quantile:g}", _pinball(quantile)
    other, _, setting = setting.partition(">=")
    if (pair := f"{name}@{other}") in _FLOORS:
        least = _fraction(given, setting, f"{pair}>=0.8", allow_one=True)
        wanted, floored = _FLOORS[pair]
        return f"{pair}>={least:g}", PositiveClassMetric(wanted, floor=(floored, least))
    raise InputError(
        f"Cannot read the metric {given!r}. The forms with '@' are 'pinball@0.9', "
        "'precision@recall>=0.8', 'recall@precision>=0.9' and ranking metrics such as 'ndcg@10'."
    )


def _fraction(given: str, text: str, example: str, allow_one: bool) -> float:
    try:
        value = float(text)
    except ValueError:
        value = 0.0
    if not (0 < value < 1 or (allow_one and value == 1)):
        raise InputError(f"Metric {given!r} must end in a number between 0 and 1, as in {example!r}.")
    return value
