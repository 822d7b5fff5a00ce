"""Column typing at fit, and encoding at prediction."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from automl.data import Roles, prepare
from automl.errors import InputError

N = 60
STEPS = np.arange(N) * 7 % 12
DAYS = pd.Series(pd.date_range("2021-03-01", periods=N))
SECONDS = 1614556800.0 + 86400 * np.arange(N)


def fit(columns, **roles):
    frame = pd.DataFrame(columns)
    return prepare(frame, np.random.default_rng(0).normal(size=len(frame)), Roles(**roles))


def assert_same_table(left, right):
    for block in ("numbers", "categories", "code_counts", "times", "texts"):
        assert_array_equal(getattr(left, block), getattr(right, block), strict=True)


def mixed_frame(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a b": rng.normal(size=N) * 10.0 ** rng.integers(-80, 80),
            "a_b": rng.integers(0, 9, N),
            7: 2**60 + rng.integers(0, 5, N),
            "flag": rng.random(N) < 0.5,
            "é[<": rng.choice(["red", "NA", "None", "blue"], N),
            "amount": rng.choice(["1.5", "?", "", "2e3", "-4"], N),
            "when": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(rng.random(N), "D"),
            "day": DAYS.dt.strftime("%d/%m/%Y"),
            "wait": pd.to_timedelta(rng.integers(0, 10**6, N), "s"),
            "note": [f"the word {number} again" for number in rng.permutation(N)],
        }
    )
    for name in ("a b", "é[<", "when", "day", "wait", "note"):
        frame[name] = frame[name].mask(rng.random(N) < 0.1)
    return frame


def test_import_needs_neither_scipy_nor_sklearn():
    code = "import sys, automl.data; assert not {'sklearn', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_is_encoded_alike_in_any_batch_or_container(seed):
    frame = mixed_frame(seed)
    before = frame.copy(deep=True)
    data = fit(frame)
    schema, table = data.schema, data.table
    kinds = "number number number number category number datetime datetime number text"
    assert [column.kind for column in schema] == kinds.split()
    assert [column.name for column in schema] == list(frame)
    for same in (
        frame,
        frame.iloc[:, ::-1].assign(extra=1),
        frame.astype(object),
        frame.astype("category"),
        frame.to_dict("records"),
        frame.to_dict("list"),
        frame.to_numpy(),
        frame.rename(columns=str),
    ):
        assert_same_table(schema.encode(same), table)
    for row, record in enumerate(frame.to_dict("records")):
        assert_same_table(schema.encode(record), table.take(slice(row, row + 1)))
        assert_same_table(schema.encode(frame.iloc[[row]]), table.take(slice(row, row + 1)))
    for nothing in (frame.iloc[:0], []):
        assert_same_table(schema.encode(nothing), table.take(slice(0)))
    pd.testing.assert_frame_equal(frame, before)


def test_one_row_of_numbers_alone_keeps_its_large_integers():
    frame = pd.DataFrame({"big": 2**60 + STEPS, "small": STEPS / 7})
    data = fit(frame)
    for rows in (slice(1, 2), slice(1, 6)):
        assert_same_table(data.schema.encode(frame[rows]), data.table.take(rows))
        assert_same_table(data.schema.encode(frame[rows].to_dict("records")), data.table.take(rows))


def test_nullable_and_arrow_frames_equal_plain_ones():
    frame = mixed_frame(0).drop(columns="a b")
    for backend in ("numpy_nullable", "pyarrow"):
        assert_same_table(fit(frame.convert_dtypes(dtype_backend=backend)).table, fit(frame).table)


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda s, dtype=dtype: s.astype(dtype) for dtype in ("Int64", "Float32", "int16[pyarrow]")),
        *(lambda s, dtype=dtype: s.astype(dtype) for dtype in ("category", "Sparse[float]", object, str)),
        lambda s: s.map(Decimal),
        lambda s: pd.to_timedelta(s, "s"),
        lambda s: s.map("{:,.2f}".format).replace("nan", "?"),
    ],
)
def test_numbers_in_any_dtype(convert):
    plain = pd.Series(np.where(STEPS == 3, np.nan, STEPS * 1000.0))
    expected = plain.to_numpy(np.float32)[:, None]
    assert_array_equal(fit({"x": convert(plain)}).table.numbers, expected, strict=True)
    assert_array_equal(fit({"x": plain}).schema.encode({"x": convert(plain)}).numbers, expected)


def test_numbers_written_with_a_decimal_comma_or_a_stray_word():
    data = fit({"comma": [f"{step},5" for step in STEPS], "stray": ["refused", *map(str, range(5, 300, 5))]})
    assert_array_equal(data.table.numbers[:, 0], STEPS + 0.5)
    assert_array_equal(data.table.numbers[:3, 1], [np.nan, 5, 10])


@pytest.mark.parametrize(
    "values",
    [
        STEPS * 1e300,
        (STEPS - 6) * 2.5e307,
        STEPS * 1e-60,
        1e12 + STEPS / 1000,
        10**9 + STEPS,
        2**62 + STEPS,
        np.uint64(2**63) + STEPS.astype(np.uint64),
        pd.array([None, *(2**62 + STEPS[1:])], dtype="Int64"),
        STEPS // 2 * 10**17 + STEPS % 2,
        10.0 ** (STEPS * 50.0 - 300),
        np.where(STEPS == 11, 1e300, STEPS + 0.5),
        np.where(STEPS == 0, 0, 1e12 + STEPS / 8),
    ],
)
def test_no_magnitude_loses_order_or_merges_values(values):
    data = fit({"x": values})
    stored = data.table.numbers[1:, 0]
    assert_array_equal(np.unique(stored, return_inverse=True)[1], STEPS[1:])
    wild = data.schema.encode({"x": [1.7e308, -1.7e308, np.inf, None]}).numbers[:, 0]
    assert (np.abs(wild[:2]) <= np.float32(1e30)).all()
    assert np.isnan(wild[2:]).all()


def test_ordinary_numbers_are_left_as_they_are():
    rng = np.random.default_rng(0)
    noisy_tenths = (100 * STEPS + 0.1 * (STEPS % 3)) - 100 * STEPS
    frame = pd.DataFrame({"year": 2000 + STEPS, "price": rng.integers(0, 10**9, N), "tenths": noisy_tenths})
    assert_array_equal(fit(frame).table.numbers, frame.to_numpy(np.float32))


def test_a_rare_tiny_value_in_a_long_column_survives():
    values = np.zeros(50_000)
    values[12_345] = 1e-60
    assert_array_equal(np.flatnonzero(fit({"x": values}).table.numbers), [12_345])


def test_levels_are_sorted_and_markers_are_levels():
    data = fit({"x": ["null", "NA", None, "b", "None", ""] * 3})
    assert data.schema["x"].levels == ("NA", "None", "b", "null")
    assert_array_equal(data.table.categories[:6, 0], [4, 1, 0, 3, 2, 0])
    assert_array_equal(data.table.code_counts, [6])
    assert data.schema.encode({"x": "new"}).categories[0, 0] == 5


def test_an_ordered_categorical_keeps_its_order():
    sizes = pd.Categorical(["L", "S", "M"] * 3, categories=["S", "M", "L", "XL"], ordered=True)
    assert fit({"x": sizes}).schema["x"].levels == ("S", "M", "L")


@pytest.mark.parametrize(
    ("trained", "spellings", "code"),
    [
        ([10, 2, 1], [2, 2.0, "2", "2.0", np.int8(2), Decimal("2.00")], 2),
        ([True, False], [True, "True", "true", 1, 1.0], 2),
        (["02134", "10001"], ["02134", 2134, 2134.0], 1),
        ([0.1, 0.2], [0.1, "0.1", float(np.float32(0.1))], 1),
    ],
)
def test_a_level_is_found_in_any_dtype(trained, spellings, code):
    schema = fit({"x": trained * 3}, column_types={"x": "category"}).schema
    assert {schema.encode({"x": value}).categories[0, 0] for value in spellings} == {code}


@pytest.mark.parametrize(
    "dates",
    [
        *(DAYS.dt.as_unit(unit) for unit in ("s", "ns")),
        *(DAYS.dt.strftime(layout) for layout in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%b %d, %Y")),
        DAYS.dt.strftime("%m/%d/%Y 12:00 AM"),
        DAYS.dt.strftime("%d.%m.%Y 02:30:00+02:30"),
        DAYS.dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
        DAYS.dt.tz_localize("UTC").dt.tz_convert("America/New_York").astype(str),
        DAYS.dt.date,
        DAYS.dt.date.astype("date32[pyarrow]"),
        DAYS.dt.to_period("D"),
    ],
)
def test_dates_in_any_form(dates):
    assert_array_equal(fit({"x": dates}).table.times[:, 0], SECONDS)


def test_the_date_format_is_fixed_at_fit():
    schema = fit({"x": ["?", *DAYS.dt.strftime("%d/%m/%Y")]}).schema
    times = schema.encode({"x": ["02/03/2021", "2021-03-02", dt.date(2021, 3, 2), "?"]}).times[:, 0]
    assert_array_equal(times, [SECONDS[1]] * 3 + [np.nan])
    with pytest.raises(InputError, match=r"'x'.*'03/25/2021'"):
        schema.encode({"x": "03/25/2021"})


def test_ambiguous_dates_are_refused():
    with pytest.raises(InputError, match=r"'due'.*day first or month first.*dayfirst"):
        fit({"due": ["01/02/2021", "03/04/2021"] * 3})


def test_what_is_dropped_and_what_is_not():
    rng = np.random.default_rng(0)
    unique = rng.choice(10**6, N, replace=False)
    data = fit(
        {
            "same": "a",
            "nothing": np.nan,
            "blank": [None, ""] * (N // 2),
            "n": np.arange(1, N + 1),
            "OrderID": unique,
            "code": [f"x-{number}" for number in unique],
            "tags": [[1]] * N,
            "paid": unique,
            "year": np.arange(1950, 1950 + N),
            "ticked": [1, None] * (N // 2),
            "declared_id": np.arange(N),
        },
        column_types={"declared_id": "number"},
    )
    assert data.schema.dropped == {
        "same": "constant",
        "nothing": "empty",
        "blank": "empty",
        "n": "row counter",
        "OrderID": "row identifier",
        "code": "row identifier",
        "tags": "lists or dicts",
    }
    assert "'OrderID' (row identifier)" in data.notes[-1]
    row = {"paid": 1, "year": 2, "ticked": 3, "declared_id": 4}
    assert_array_equal(data.schema.encode(row).numbers, [[1, 2, 3, 4]])


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
def test_long_columns_are_typed_as_short_ones_are(dtype):
    steps = pd.Series(np.random.default_rng(0).permutation(21_000))
    frame = pd.DataFrame(
        {
            "code": "x" + steps.astype(str),
            "note": "my word " + steps.astype(str),
            "town": "t" + (steps % 900).astype(str),
            "size": (steps / 8).astype(str).mask(steps == 20_000, "refused"),
            "zip": steps.astype(str).mask(steps == 20_000, "007"),
            "rare": pd.Series("a", steps.index).mask(steps == 20_000, "b"),
        }
    )
    kinds = [column.kind for column in fit(frame.astype(dtype)).schema]
    assert kinds == ["ignore", "text", "category", "number", "ignore", "category"]


def test_a_counter_that_is_the_only_feature_is_kept():
    assert fit({"x": np.arange(N), "same": 1}).schema.dropped == {"same": "constant"}


def test_declared_kinds():
    data = fit(
        {"a": STEPS, "b": DAYS.dt.strftime("%Y%m%d").astype(int), "c": ["p", None] * (N // 2), "d": STEPS},
        column_types={"a": "Category", "b": "datetime", "c": "text", "d": "ignore"},
    )
    assert_array_equal(data.table.categories[:, 0], STEPS + 1)
    assert_array_equal(data.table.times[:, 0], SECONDS)
    assert data.table.texts[:2, 0].tolist() == ["p", ""]
    assert data.schema.to_frame()["kind"].tolist() == ["category", "datetime", "text", "ignore"]
    assert "d  ignore    set by column_types" in repr(data.schema)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"Age": 3, "size": 1}, "lacks 'age'.*has 'Age'"),
        ({"age": "old", "size": 1}, "'age' must hold numbers.*'old'"),
        (np.zeros((1, 3)), "3 columns.*fitted on 2"),
        (np.zeros(2), r"shape is \(2,\)"),
        (pd.DataFrame([[1, 2, 3]], columns=["age", "age", "size"]), "called 'age'"),
    ],
)
def test_errors_at_prediction(rows, message):
    with pytest.raises(InputError, match=message):
        fit({"age": STEPS, "size": STEPS % 2}).schema.encode(rows)
