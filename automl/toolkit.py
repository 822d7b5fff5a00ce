"""The families and steps that one run may use: the built-in ones, and the user's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from automl.errors import InputError
from automl.families import FAMILIES, Family
from automl.families.estimator import Estimator
from automl.features import STEPS, Step
from automl.labels import Labels
from automl.storable import tag_of


@dataclass(frozen=True)
class Toolkit:
    own_families: tuple[Family, ...] = ()
    own_steps: tuple[type[Step], ...] = ()
    trusted: tuple[str, ...] = field(default=(), compare=False)
    """Patterns of the foreign types in the models of the user's own estimators."""

    @classmethod
    def of(cls, plugins: Any) -> Self:
        """From the `plugins` argument."""
        given = [] if plugins is None else plugins if isinstance(plugins, list | tuple) else [plugins]
        steps = [item for item in given if isinstance(item, type) and issubclass(item, Step)]
        others = [item for item in given if item not in steps]
        families = [item if isinstance(item, Family) else Estimator(item) for item in others]
        for step in steps:
            if not tag_of(step):
                raise InputError(f"The step {step.__name__} cannot be saved: mark it @storable('a_name').")
        options = [option for step in (*STEPS, *steps) for option in set(step.options)]
        names = [*FAMILIES, "features", "portfolio", *(family.name for family in families)]
        taken = [family.name for family in families if names.count(family.name) > 1]
        taken += [option for step in steps for option in step.options if options.count(option) > 1]
        if taken:
            raise InputError(
                f"The plug-in name {taken[0]!r} is taken. Give it another, as in Estimator(..., name=)."
            )
        trusted = [name for family in families if isinstance(family, Estimator) for name in family.trusted()]
        return cls(tuple(families), tuple(steps), tuple(trusted))

    @property
    def families(self) -> Mapping[str, Family]:
        return {**FAMILIES, **{family.name: family for family in self.own_families}}

    @property
    def steps(self) -> tuple[type[Step], ...]:
        """The user's go first, and so see the table as it was typed."""
        return (*self.own_steps, *STEPS)

    @property
    def switches(self) -> tuple[str, ...]:
        """The options of the user's steps, each on or off."""
        return tuple(option for step in self.own_steps for option in step.options)

    @property
    def own(self) -> tuple[str, ...]:
        return (*(family.name for family in self.own_families), *self.switches)

    def learns(self, family: str) -> bool:
        """Only a built-in baseline does not. A stored run may name a plug-in that is not here."""
        return family not in FAMILIES or FAMILIES[family].learns

    def check(self, labels: Labels) -> None:
        for family in self.own_families:
            if cause := family.refusal(labels):
                raise InputError(f"The plug-in {family.name!r} cannot be used: {cause}.")
