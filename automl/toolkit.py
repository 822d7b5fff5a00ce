"""The families and steps that one run may use: the built-in ones, and the user's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from automl.errors import InputError
from automl.families import FAMILIES, Family
from automl.families.estimator import Estimator
from automl.features import STEPS, Step
from automl.labels import Labels
from automl.storable import tag_of


@dataclass(frozen=True)
class Layer:
    """What a kind of problem, such as forecasting, brings to the search."""

    families: tuple[Family, ...]
    """One with a built-in family's name takes its place."""
    step: type[Step]
    """Runs before any other."""
    options: Mapping[str, Any]
    """The step's, as `features.toml` would declare them."""
    evaluate: Callable[[Any, Any], Any]
    """Takes a `FoldJob` and the `Problem`, in place of the job's own `run`."""


@dataclass(frozen=True)
class Toolkit:
    own_families: tuple[Family, ...] = ()
    own_steps: tuple[type[Step], ...] = ()
    trusted: tuple[str, ...] = field(default=(), compare=False)
    """Patterns of the foreign types in the models of the user's own estimators."""
    layer: Layer | None = None

    @classmethod
    def of(cls, plugins: Any, layer: Layer | None = None) -> Self:
        """From the `plugins` argument."""
        given = [] if plugins is None else plugins if isinstance(plugins, list | tuple) else [plugins]
        steps = [item for item in given if isinstance(item, type) and issubclass(item, Step)]
        others = [item for item in given if item not in steps]
        families = [item if isinstance(item, Family) else Estimator(item) for item in others]
        for step in steps:
            if not tag_of(step):
                raise InputError(f"The step {step.__name__} cannot be saved: mark it @storable('a_name').")
        built_in = cls(layer=layer)
        options = [option for step in (*built_in.steps, *steps) for option in set(step.options)]
        names = [*built_in.families, "features", "portfolio", *(family.name for family in families)]
        taken = [family.name for family in families if names.count(family.name) > 1]
        taken += [option for step in steps for option in step.options if options.count(option) > 1]
        if taken:
            raise InputError(
                f"The plug-in name {taken[0]!r} is taken. Give it another, as in Estimator(..., name=)."
            )
        trusted = [name for family in families if isinstance(family, Estimator) for name in family.trusted()]
        return cls(tuple(families), tuple(steps), tuple(trusted), layer)

    @property
    def families(self) -> Mapping[str, Family]:
        added = (*(self.layer.families if self.layer else ()), *self.own_families)
        return {**FAMILIES, **{family.name: family for family in added}}

    @property
    def steps(self) -> tuple[type[Step], ...]:
        """The user's go first, and so see the table as it was typed."""
        return (*([self.layer.step] if self.layer else []), *self.own_steps, *STEPS)

    @property
    def switches(self) -> tuple[str, ...]:
        """The options of the user's steps, each on or off."""
        return tuple(option for step in self.own_steps for option in step.options)

    @property
    def options(self) -> Mapping[str, Any]:
        """Those that the shipped feature files do not declare."""
        return {
            **(self.layer.options if self.layer else {}),
            **{name: [False, True] for name in self.switches},
        }

    @property
    def own(self) -> tuple[str, ...]:
        return (*(family.name for family in self.own_families), *self.options)

    def learns(self, family: str) -> bool:
        """Only a built-in baseline does not. A stored run may name a plug-in that is not here."""
        known = FAMILIES.get(family) or self.families.get(family)
        return known is None or known in self.own_families or known.learns

    def check(self, labels: Labels) -> None:
        for family in self.own_families:
            if cause := family.refusal(labels):
                raise InputError(f"The plug-in {family.name!r} cannot be used: {cause}.")
