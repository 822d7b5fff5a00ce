"""Numbers, dates and counts as a reader wants them."""

import math
from collections.abc import Sequence

import numpy as np

_METRIC_TITLES = {
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "r2": "R²",
    "f1_macro": "macro F1",
    "ndcg_exp": "exponential NDCG",
    **{name: name.upper() for name in ("ndcg", "map", "mrr")},
    **{name: name.upper() for name in ("f1", "mcc", "rmse", "mse", "mae", "mape", "rmsle", "msle")},
    **{name: name.replace("_", " ") for name in ("average_precision", "log_loss", "balanced_accuracy")},
}


def number(value: float, digits: int = 4, *, zeros: bool = False) -> str:
    """Plain digits, unless the value is extreme. `zeros` keeps the trailing ones.

    >>> [number(value) for value in (0.912345, 2019.0, 123456.7, 0.0000123, 2e15, math.nan)]
    ['0.9123', '2019', '123,457', '0.0000123', '2e+15', 'n/a']
    """
    if math.isnan(value):
        return "n/a"
    if not 1e-6 <= abs(value) < 1e13:
        return f"{value + 0.0:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals and not zeros else text


def score_text(score: float, digits: int = 4) -> str:
    """A score, which should line up with its neighbours."""
    return number(score, digits, zeros=True)


def percent(share: float) -> str:
    """Never rounds some to none, or nearly all to all.

    >>> [percent(share) for share in (0, 0.0001, 0.034, 0.5, 0.999, 1)]
    ['0%', '<0.1%', '3.4%', '50%', '>99%', '100%']
    """
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99%" if 0.995 <= share < 1 - 1e-6 else f"{number(round(100 * share, 1), 2)}%"


def duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 180 else ("s", 1)
    return f"{number(seconds / size, 2)} {unit}"


def date(seconds: float, unit: str = "D") -> str:
    return str(np.datetime64(int(seconds), "s").astype(f"datetime64[{unit}]")).replace("T", " ")


def counted(count: int, noun: str) -> str:
    plural = "queries" if noun == "query" else noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def metric_title(name: str) -> str:
    stem, at, setting = name.partition("@")
    return _METRIC_TITLES.get(stem, stem) + at + setting


def joined(names: Sequence[object], most: int = 3) -> str:
    """Quoted, for a sentence.

    >>> joined(["a", "b"]), joined("abcde")
    ('“a” and “b”', '“a”, “b”, “c” and 2 more')
    """
    shown = [f"“{shortened(name)}”" for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def shortened(name: object, most: int = 80) -> str:
    text = str(name)
    return text if len(text) <= most else text[: most - 1] + "…"
