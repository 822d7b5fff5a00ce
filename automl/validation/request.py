"""From the user's `metric` argument to a scorer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from automl.arrays import Array, Floats, Ints
from automl.data.target import Target
from automl.data.task import Task
from automl.errors import InputError, unknown
from automl.validation import catalogue, sklearn_metrics
from automl.validation.custom import UserMetric
from automl.validation.definition import Binding, Definition, MetricTask
from automl.validation.metric import Metric, Needs, read_needs
from automl.validation.ranking import DEFAULT_DEPTH, EXAMPLE_NAMES
from automl.validation.scorer import Scorer

DEFAULTS = {Task.BINARY: "roc_auc", Task.MULTICLASS: "log_loss", Task.REGRESSION: "rmse"}
_TASKS_SERVED = {
    "binary": (Task.BINARY,),
    "classification": (Task.BINARY, Task.MULTICLASS),
    "regression": (Task.REGRESSION,),
    "ranking": (Task.BINARY, Task.REGRESSION),
}
_SUGGESTIONS = {
    Task.BINARY: "'roc_auc', 'log_loss' or 'f1'",
    Task.MULTICLASS: "'log_loss', 'roc_auc', 'f1_macro', 'precision_macro' or 'recall_macro'",
    Task.REGRESSION: "'rmse' or 'mae'",
}


@dataclass(frozen=True)
class MetricRequest:
    """What is known of the metric before any data is read."""

    name: str = "default"
    definition: Definition | None = None
    """None asks for the task's default."""
    pos_label: object = None
    """The positive label that a scikit-learn scorer carries."""

    @property
    def task(self) -> MetricTask | None:
        return None if self.definition is None else self.definition.task

    def bind(
        self,
        target: Target,
        y: Array,
        weight: Floats | None,
        explicit_positive: bool,
        groups: Ints | None = None,
    ) -> Scorer:
        """Check that the metric can judge this target, whose values `y` are on the user's scale."""
        if self.definition is None:
            return parse_metric(DEFAULTS[target.task]).bind(target, y, weight, explicit_positive)
        if self.task is not None and target.task not in _TASKS_SERVED[self.task]:
            raise InputError(
                f"Metric {self.name!r} is for {self.task} targets, but {target.name!r} is {target.task}. "
                f"Use a metric such as {_SUGGESTIONS[target.task]}."
            )
        positive = 1 if target.positive is None else int(target.positive)
        binding = Binding(target, y, weight, positive, explicit_positive, groups)
        if self.pos_label is not None and target.task is Task.BINARY:
            binding = self._with_own_positive(binding)
        return self.definition.scorer(self.name, binding)

    def _with_own_positive(self, binding: Binding) -> Binding:
        labels = binding.classes.tolist()
        if self.pos_label not in labels:
            raise unknown("pos_label", self.pos_label, labels)
        code = labels.index(self.pos_label)
        if binding.explicit_positive and code != binding.positive:
            raise InputError(
                f"The metric has pos_label={self.pos_label!r}, but positive_label is "
                f"{labels[binding.positive]!r}. Give only one of them."
            )
        return replace(binding, positive=code, explicit_positive=True)


def parse_metric(spec: object, task: object = None) -> MetricRequest:
    """Read a name, a scikit-learn scorer or function, a `Metric`, any function, or None for the default.

    >>> request = parse_metric("neg_mean_absolute_error")
    >>> request.name, request.task
    ('mae', 'regression')
    """
    if spec is None:
        return _from_name(f"ndcg@{DEFAULT_DEPTH}") if str(task).lower() == "ranking" else MetricRequest()
    if isinstance(spec, str):
        return _from_name(spec)
    if isinstance(spec, Metric):
        metric = UserMetric(spec.fn, spec.greater_is_better)
        if needs := read_needs(spec.needs):
            metric = replace(metric, needs=(needs,))
        return MetricRequest(spec.name or _name_of(spec.fn), metric)
    if sklearn_metrics.is_scorer(spec):
        return _from_scorer(spec)
    if isinstance(spec, partial) and not spec.args:
        return _from_function(spec.func, spec.keywords, UserMetric(spec))
    if callable(spec):
        return _from_function(spec, {}, UserMetric(spec))
    raise InputError(
        f"metric must be a name such as 'auc', a scikit-learn scorer, a function or a Metric, not {spec!r}."
    )


def _from_name(given: str) -> MetricRequest:
    if found := catalogue.find(given):
        return MetricRequest(*found)
    name = sklearn_metrics.scorer_name(given)
    if name is None:
        others = sklearn_metrics.CLASSIFICATION_SCORERS + sklearn_metrics.REGRESSION_SCORERS
        raise unknown("metric", given, [*catalogue.NAMES, *EXAMPLE_NAMES, *others])
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        raise InputError(
            f"Metric {given!r} needs a newer scikit-learn. Upgrade it, or choose another metric."
        )
    predicts: Needs = "value" if name in sklearn_metrics.REGRESSION_SCORERS else "label"
    return replace(_from_scorer(get_scorer(name), (predicts,)), name=name.removeprefix("neg_"))


def _from_scorer(scorer: Any, predicts: tuple[Needs, ...] = ("label", "value")) -> MetricRequest:
    needs = predicts if scorer._response_method == "predict" else ("proba",)
    metric = UserMetric(partial(scorer._score_func, **scorer._kwargs), scorer._sign > 0, needs)
    return _from_function(scorer._score_func, scorer._kwargs, metric)


def _from_function(
    fn: Callable[..., Any], options: Mapping[str, Any], otherwise: UserMetric
) -> MetricRequest:
    name = sklearn_metrics.built_in_name(fn, options)
    request = _from_name(name) if name else MetricRequest(_name_of(fn), otherwise)
    return replace(request, pos_label=options.get("pos_label"))


def _name_of(fn: Callable[..., Any]) -> str:
    name = getattr(fn.func if isinstance(fn, partial) else fn, "__name__", type(fn).__name__)
    return "custom" if name == "<lambda>" else name
