"""Recognises scikit-learn's metrics without importing scikit-learn."""

from collections.abc import Callable, Mapping
from typing import Any

from automl.validation import catalogue

# Scorer names with no built-in equivalent, by the task they need. Only these import scikit-learn.
CLASSIFICATION_SCORERS = (
    "d2_brier_score",
    "d2_log_loss_score",
    "jaccard",
    "jaccard_macro",
    "jaccard_micro",
    "jaccard_weighted",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
    "roc_auc_ovo",
    "roc_auc_ovo_weighted",
    "roc_auc_ovr_weighted",
    "top_k_accuracy",
)
REGRESSION_SCORERS = (
    "d2_absolute_error_score",
    "explained_variance",
    "neg_max_error",
    "neg_mean_gamma_deviance",
    "neg_median_absolute_error",
)

_AVERAGED = ("f1", "precision", "recall")
_NEUTRAL_OPTIONS = {"multi_class": "ovr", "zero_division": 0, "normalize": True, "weights": None}


def scorer_name(given: str) -> str | None:
    """Scikit-learn's name for a scorer that is not built in."""
    name = catalogue.normalise(given)
    known = CLASSIFICATION_SCORERS + REGRESSION_SCORERS
    return next((spelling for spelling in (name, f"neg_{name}") if spelling in known), None)


def is_scorer(spec: object) -> bool:
    return all(hasattr(spec, field) for field in ("_score_func", "_sign", "_kwargs", "_response_method"))


def built_in_name(fn: Callable[..., Any], options: Mapping[str, Any]) -> str | None:
    """The built-in metric that equals this scikit-learn function called with these options."""
    if not str(getattr(fn, "__module__", "")).startswith("sklearn.metrics") or fn.__name__ == "auc":
        return None
    found = catalogue.find(fn.__name__)
    if found is None:
        return None
    name = found[0]
    rest = {key: value for key, value in options.items() if key != "pos_label"}
    if name in _AVERAGED and rest.get("average") in ("binary", "macro", "micro", "weighted"):
        average = rest.pop("average")
        name = name if average == "binary" else f"{name}_{average}"
    elif name == "roc_auc" and rest.get("average") == "macro":
        del rest["average"]
    elif name == "kappa" and rest.get("weights") in ("linear", "quadratic"):
        name = f"{rest.pop('weights')}_kappa"
    elif name == "pinball" and "alpha" in rest:
        name = f"pinball@{rest.pop('alpha')}"
    elif name == "ndcg" and (depth := rest.pop("k", None)) is not None:
        name = f"ndcg@{depth}"
    neutral = all(key in _NEUTRAL_OPTIONS and _NEUTRAL_OPTIONS[key] == value for key, value in rest.items())
    return name if neutral else None
