"""Each user's best items among those that they have not met."""

from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from automl.arrays import Floats, Ints
from automl.data import Task
from automl.data.files.table_file import as_file
from automl.data.frames import Cells, Frame, Name, factorize, find, objects
from automl.data.levels import level_name
from automl.errors import InputError
from automl.predictor.predictor import Predictor
from automl.predictor.result import Result
from automl.problems.related.schema import own_columns

MOST_PAIRS = 200_000_000
_PAIRS_AT_ONCE = 200_000


class _Ids:
    """The distinct values of a column, where 7 and "7" are one."""

    def __init__(self, cells: Cells) -> None:
        codes, values = factorize(cells)
        merged, names = factorize(objects([*(level_name(value) or None for value in values), None]))
        self.names, self.codes = pd.Index(names, dtype=object), merged[codes]
        """A row's code is -1 where its value is missing."""
        self.last_rows = np.full(len(names) + 1, -1)
        """By code. The extra last entry answers for the code -1."""
        np.maximum.at(self.last_rows, self.codes[self.codes >= 0], np.flatnonzero(self.codes >= 0))
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.codes >= 0))
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        is_twin = np.diff(self.codes[rows]) == 0
        self._twins = rows[:-1][is_twin], rows[1:][is_twin]

    def disagreement(self, values: Ints) -> float:
        """How often two rows of one id differ in these values. NaN if no id has two rows."""
        first, second = self._twins
        return float(np.mean(values[first] != values[second])) if len(first) else np.nan


def recommend(
    result: Result,
    ratings: Any,
    k: int,
    users: Iterable[object] | None,
    user: Name | None,
    item: Name | None,
) -> Iterator[pd.DataFrame]:
    """A few users at a time, so that memory does not grow with their number."""
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise InputError(f"k must be a whole number from 1 up, not {k!r}.")
    predictor, own = result.predictor, own_columns(result.predictor.schema)
    frame = own.read(ratings)
    user, item = _columns(result, frame, user, item)
    if as_file(ratings):
        frame |= {name: _whole(frame[name]) for name in (user, item)}
    worths, raters, items = _class_worths(predictor), _Ids(frame[user]), _Ids(frame[item])
    if users is None:
        wanted = frame[user][raters.last_rows[:-1]]
    else:
        listed = users if is_list_like(users) else [users]
        wanted = pd.Series(list({level_name(value): value for value in listed}.values())).array
    n_items = _checked_size(len(wanted), len(items.names))
    codes = raters.names.get_indexer([level_name(value) for value in wanted])
    # Related tables are joined anew for each pair, by keys that need not be features.
    is_joined = own is not predictor.schema
    features = [name for name in frame if name in own and (is_joined or own[name].kind != "ignore")]
    of_items = {name for name in features if _describes(frame[name], items, raters)}
    now = _latest(result, frame)
    met = np.sort((raters.codes * n_items + items.codes)[(raters.codes >= 0) & (items.codes >= 0)])
    step = max(_PAIRS_AT_ONCE // n_items, 1)
    for start in range(0, len(wanted), step):
        who = np.arange(start, min(start + step, len(wanted)))
        who, what = np.repeat(who, n_items), np.tile(np.arange(n_items), len(who))
        pairs = codes[who] * n_items + what
        is_new = np.searchsorted(met, pairs) == np.searchsorted(met, pairs, side="right")
        who, what = who[is_new], what[is_new]
        user_rows, item_rows = raters.last_rows[codes[who]], items.last_rows[what]
        rows = {name: _taken(frame[name], item_rows if name in of_items else user_rows) for name in features}
        rows |= {name: frame[name][np.full(len(who), row)] for name, row in now.items()}
        rows |= {user: wanted[who], item: frame[item][item_rows]}
        scores = predictor.predict(rows) if worths is None else predictor.predict_proba(rows) @ worths
        order = np.lexsort((-scores, who))
        ranks = np.arange(1, len(order) + 1) - np.searchsorted(who, who)
        best = order[ranks <= k]
        columns = rows[user][best], rows[item][best], ranks[ranks <= k], scores[best]
        yield pd.DataFrame(dict(enumerate(columns))).set_axis([user, item, "rank", "score"], axis=1)


def _columns(result: Result, frame: Frame, user: Name | None, item: Name | None) -> tuple[Name, Name]:
    pair = [key.name for key in result.predictor.schema.keys.pair]
    found = [name for name in pair if str(name) not in (str(user), str(item))]
    if user is None and not pair and item is not None:
        user = result.arguments.get("group")
    if (user, item).count(None) > len(found):
        raise InputError("The model found no columns of users and items. Name them with user= and item=.")
    user = find(frame, found[0] if user is None else user, "user column")
    item = find(frame, found[-1] if item is None else item, "item column")
    if user == item:
        raise InputError(f"Column {user!r} cannot hold both the users and the items.")
    return user, item


def _checked_size(n_users: int, n_items: int) -> int:
    if not n_users or not n_items:
        raise InputError(f"There is nothing to recommend: there are {n_users:,} users and {n_items:,} items.")
    if n_users * n_items > MOST_PAIRS:
        raise InputError(
            f"{n_users:,} users and {n_items:,} items make more than {MOST_PAIRS:,} pairs to score. "
            "Ask for some of the users at a time, or leave out the rarest items."
        )
    return n_items


def _class_worths(predictor: Predictor) -> Floats | None:
    """What makes a score of the probabilities: the positive class's, or the expected rating."""
    target = predictor.target
    if target.task is Task.REGRESSION:
        return None
    if target.task is Task.BINARY:
        return np.eye(2)[1 if target.positive is None else target.positive]
    if not all(isinstance(label, Real) for label in target.labels):
        raise InputError(
            f"The classes of {target.name!r} are not numbers, so no item is best. Fit on ratings."
        )
    return np.array(target.labels, float)


def _describes(cells: Cells, items: _Ids, users: _Ids) -> bool:
    """Whether the column belongs to the item: an item's rows disagree on it far less than a user's do."""
    values = factorize(cells)[0]
    by_item, by_user = items.disagreement(values), users.disagreement(values)
    if np.isnan(by_item) or np.isnan(by_user):  # one side has a single row per id
        return by_item == 0 or by_user > 0
    return by_item < by_user / 2 or by_item == by_user == 0


def _latest(result: Result, frame: Frame) -> dict[Name, int]:
    """The time column, if the model reads one, with the row of its latest value."""
    time = str(result.arguments.get("time"))
    return {
        column.name: int(np.argmax(np.nan_to_num(column.encode(frame[column.name]), nan=-np.inf)))
        for column in result.predictor.schema
        if str(column.name) == time and column.name in frame and column.kind != "ignore"
    }


def _whole(cells: Cells) -> Cells:
    """A file's numbers are read as floats, but its ids are to come back as they were written."""
    return pd.Series(cells).convert_dtypes().array if cells.dtype.kind == "f" else cells


def _taken(cells: Cells, rows: Ints) -> Cells:
    """Missing where the row is -1."""
    return pd.api.extensions.take(cells, rows, allow_fill=True)
