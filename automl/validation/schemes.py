"""From the user's `cv` argument to folds."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data.task import Task
from automl.errors import InputError, unknown
from automl.validation import user_splits
from automl.validation.folds import MOST_SPLITS, Folds
from automl.validation.gap import read_gap
from automl.validation.structure import Fold, RowStructure, ordered_blocks

N_FOLDS = 5
N_REPEATS = 3
HOLDOUT_PARTS = 5
MOST_HOLDOUT_ROWS = 100_000
TARGET_BINS = 10


def make_folds(
    cv: Any,
    y: Array,
    task: Task,
    groups: Ints | None,
    times: Floats | None,
    time_is_date: bool,
    gap: object,
    seed: int,
    auto_folds: int,
    auto_repeats: int = 1,
    features: Any = None,
    kept_rows: Array | None = None,
    frame_rows: int | None = None,
) -> Folds:
    """The folds for `cv`: "auto", a count, a scheme's name, a splitter or index pairs.

    `auto_folds` and `auto_repeats` apply to "auto", where one fold means a holdout. Index pairs refer to
    the user's frame of `frame_rows` rows, of which `kept_rows` (sorted positions, or a mask) make up `y`.
    """
    strata = None if task is Task.REGRESSION else _compact(y)
    structure = RowStructure(len(y), strata, groups, times, read_gap(gap, times is not None, time_is_date))
    builder = _Builder(structure, np.random.default_rng(seed))
    builder.require_atoms(2, "Validation")
    if cv is None or (isinstance(cv, str) and cv.casefold() == "auto"):
        return builder.holdout() if auto_folds == 1 else builder.k_fold(auto_folds, auto_repeats)
    if isinstance(cv, Integral) or (isinstance(cv, str) and cv.isdecimal()):
        return builder.exactly(int(cv))
    if isinstance(cv, str):
        return _named(cv, builder, y)
    if isinstance(cv, type):
        raise InputError(f"cv is the class {cv.__name__}. Pass an instance: cv={cv.__name__}().")
    if hasattr(cv, "test_fold"):  # PredefinedSplit, whose rows are those of the user's frame.
        return user_splits.from_pairs(cv.split(), structure, kept_rows, frame_rows)
    if hasattr(cv, "split"):
        return user_splits.from_splitter(cv, structure, y, features, seed)
    if isinstance(cv, Iterable):
        return user_splits.from_pairs(cv, structure, kept_rows, frame_rows)
    raise InputError(
        "cv must be a number of folds, a name such as 'holdout', a scikit-learn splitter or a list of "
        f"index pairs, not {cv!r}."
    )


def _compact(codes: Array) -> Ints:
    """NumPy sorts narrow integers in linear time."""
    return codes.astype(np.min_scalar_type(int(codes.max(initial=0))))


@dataclass(frozen=True)
class _Builder:
    structure: RowStructure
    rng: np.random.Generator

    def require_atoms(self, needed: int, subject: str) -> None:
        count = int(self.structure.atoms().max(initial=-1)) + 1
        if count >= needed:
            return
        if self.structure.times is not None:
            atoms, remedy = "distinct times", "leave out time="
        elif self.structure.groups is not None:
            atoms, remedy = "groups", "leave out group="
        else:
            atoms, remedy = "rows", "add rows"
        fewer = "use fewer folds or " if count >= 2 else ""
        raise InputError(
            f"{subject} needs at least {needed} {atoms}, but the data has {count}: {fewer}{remedy}."
        )

    def exactly(self, n_folds: int) -> Folds:
        if n_folds < 2:
            raise InputError(f"cv={n_folds} is too few folds. Give 2 or more, or cv='holdout' for one split.")
        user_splits.check_split_count(n_folds)
        self.require_atoms(n_folds + (self.structure.times is not None), f"cv={n_folds}")
        return self.k_fold(n_folds)

    def k_fold(self, n_folds: int = N_FOLDS, n_repeats: int = 1) -> Folds:
        splits = self.structure.splits(n_folds, self.rng)
        if self.structure.times is not None:
            return self._folds(f"forward {len(splits)}-fold", splits, refit=True)
        name = f"{self._adjective()}{len(splits)}-fold"
        # With one row or group per fold, a repeat would be the same folds again.
        if n_repeats > 1 and len(splits) <= self.structure.atoms().max():
            name += f", repeated {n_repeats} times"
            splits += [
                fold for _ in range(n_repeats - 1) for fold in self.structure.splits(n_folds, self.rng)
            ]
        return self._folds(name, splits, refit=False)

    def holdout(self) -> Folds:
        name = f"{self._adjective()}holdout" if self.structure.times is None else "last period"
        return self._folds(name, [self._one_split()], refit=True)

    def random_splits(self) -> Folds:
        splits = [self._one_split() for _ in range(N_FOLDS)]
        return self._folds(f"{N_FOLDS} {self._adjective()}random splits", splits, refit=True)

    def leave_one_out(self) -> Folds:
        atoms = self.structure.atoms()
        count = int(atoms.max()) + 1
        name, unit = (
            ("leave-one-out", "rows") if self.structure.groups is None else ("leave-one-group-out", "groups")
        )
        if count > MOST_SPLITS:
            raise InputError(
                f"cv='leave_one_out' is limited to {MOST_SPLITS:,} {unit}, and the data has {count:,}. "
                "Use cv=10 or cv='repeated'."
            )
        return self._folds(
            name, [self.structure.holding_out(atoms == atom) for atom in range(count)], refit=True
        )

    def _one_split(self) -> Fold:
        n_rows = self.structure.n_rows
        n_parts = max(HOLDOUT_PARTS, math.ceil(n_rows / MOST_HOLDOUT_ROWS))
        parts = self.structure.parts(n_parts, self.rng)
        if self.structure.times is not None:
            return self.structure.holding_out(parts == parts.max())
        # Groups make uneven parts: take any that is about the right size, or else the nearest.
        misfit = np.maximum(np.abs(np.bincount(parts) * n_parts / n_rows - 1), 0.25)
        return self.structure.holding_out(parts == self.rng.choice(np.flatnonzero(misfit == misfit.min())))

    def _adjective(self) -> str:
        if self.structure.groups is not None:
            return "grouped "
        return "" if self.structure.strata is None else "stratified "

    def _folds(self, name: str, splits: list[Fold], refit: bool) -> Folds:
        if not splits or len(splits[0].train) == 0:
            raise InputError(
                "The gap leaves no rows to train on before the validation rows. Use a shorter gap."
            )
        return Folds(name, tuple(splits), refit, self.structure)


_SCHEMES: dict[str, Callable[[_Builder], Folds]] = {
    "kfold": _Builder.k_fold,
    "stratified": _Builder.k_fold,
    "repeated": lambda builder: builder.k_fold(N_FOLDS, N_REPEATS),
    "grouped": _Builder.k_fold,
    "holdout": _Builder.holdout,
    "random_splits": _Builder.random_splits,
    "leave_one_out": _Builder.leave_one_out,
    "forward": _Builder.k_fold,
    "last_period": _Builder.holdout,
}
# Spelt without separators.
_OTHER_NAMES = {
    "stratified": "stratifiedkfold",
    "repeated": "repeatedkfold repeatedstratified repeatedstratifiedkfold",
    "grouped": "group groups groupkfold groupedkfold stratifiedgroupkfold",
    "holdout": "traintest traintestsplit",
    "random_splits": "randomsplit repeatedrandomsplits repeatedholdout shuffle shufflesplit montecarlo",
    "leave_one_out": "loo loocv leaveonegroupout logo",
    "forward": "time timeseries timeseriessplit forwardintime forwardchaining walkforward expanding",
    "last_period": "last outoftime timeholdout",
}
_NAMES = {name.replace("_", ""): name for name in _SCHEMES} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others.split()
}


def _spelling(given: str) -> str:
    return re.sub(r"[\s_-]", "", given.casefold())


def is_holdout(cv: Any) -> bool:
    """Whether `cv` names one split, or leaves the choice open."""
    name = _NAMES.get(_spelling(cv), _spelling(cv)) if isinstance(cv, str) else ""
    return cv is None or name in ("auto", "holdout", "last_period")


def _named(given: str, builder: _Builder, y: Array) -> Folds:
    spelling = _spelling(given)
    if (name := _NAMES.get(spelling)) is None:
        raise unknown("cv", given, ["auto", *_SCHEMES])
    structure = builder.structure
    if name in ("forward", "last_period"):
        if structure.times is None:
            raise InputError(f"cv={given!r} needs a time column. Name it with time=.")
    elif structure.times is not None and name != "holdout":
        raise InputError(
            f"cv={given!r} would train on later rows, which contradicts time=. "
            "Use cv='forward' or 'last_period', or leave out time=."
        )
    if (name == "grouped" or spelling in ("leaveonegroupout", "logo")) and structure.groups is None:
        raise InputError(f"cv={given!r} needs a column of groups. Name it with group=.")
    if name == "kfold":
        structure = replace(structure, strata=None)
    elif name == "stratified" and structure.strata is None:
        structure = replace(structure, strata=_compact(ordered_blocks(y, TARGET_BINS)))
    return _SCHEMES[name](replace(builder, structure=structure))
