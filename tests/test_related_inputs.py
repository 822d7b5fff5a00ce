"""Related tables in the shapes, dtypes and spellings that people have them in."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from test_related import START, assert_same, joined, prepared, shop

from automl import InputError, Related
from automl.problems.related.schema import with_tables

pytestmark = pytest.mark.filterwarnings("ignore::automl.AutoMLWarning")

CONTAINERS = {
    "categorical": lambda t: t.astype({"user": "category", "at": "category"}),
    "nullable": lambda t: t.convert_dtypes(),
    "arrow": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "table": pa.Table.from_pandas,
    "objects": lambda t: t.astype(object),
    "strings": lambda t: t.astype({"user": str, "at": str}),
    "zoned": lambda t: t.assign(at=t["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
}


def made(schema, rows):
    frame = schema.read(rows)
    return pd.DataFrame({name: frame[name] for name in schema.made})


def both_ways(events):
    return [Related(events, "user", name="all"), Related(events, ["user", "at"], name="latest")]


@pytest.mark.parametrize("container", CONTAINERS)
def test_dtypes_change_nothing(container):
    main, events = shop()
    convert = CONTAINERS[container]
    plain = prepared(main, *both_ways(events), time="at").schema
    other = prepared(convert(main), *both_ways(convert(events)), time="at").schema
    expected = made(plain, main)
    assert_same(made(other, main), expected)
    assert_same(made(with_tables(plain, both_ways(convert(events))), convert(main)), expected)
    assert_same(made(other, main.iloc[0].to_dict()), expected[:1])
    assert made(other, convert(main[:0])).empty


@pytest.mark.parametrize(
    "emptied",
    [
        lambda t: t[:0],
        lambda t: pd.DataFrame(columns=t.columns),
        lambda t: t.assign(user=None),
        lambda t: t.assign(user=np.nan),
        lambda t: t.assign(at=None),
        lambda t: t.assign(amount=None, kind=np.nan),
    ],
)
def test_empty_tables_and_rows_give_missing_values(emptied):
    main, events = shop()
    schema = prepared(main, *both_ways(events), time="at").schema
    fresh = made(with_tables(schema, both_ways(emptied(events))), main)
    assert fresh[["all.amount.mean", "latest.amount", "latest.kind"]].isna().all(axis=None)
    assert len(schema.encode(emptied(main))) == len(emptied(main))


@pytest.mark.parametrize("form", [int, float, str, "{:.1f}".format])
def test_a_number_key_matches_however_a_row_brings_it(form):
    main, _ = shop()
    users = pd.DataFrame({"user": [f"{key:03d}" for key in range(14)], "age": np.arange(14) * 3.5})
    schema = prepared(main, Related(users.set_index("user"), "user")).schema
    assert_array_equal(schema.read({"user": form(4), "at": START})["user.age"], [14])
    assert np.isnan(schema.read({"user": 4.5, "at": START})["user.age"])


def test_looked_up_columns_keep_their_kinds():
    main = pd.DataFrame({"id": range(40), "y": np.arange(40) % 7 * 1.5})
    people = pd.DataFrame({"id": range(41), "income": np.arange(41) ** 2, "zip": np.arange(41) % 3})
    people["grade"] = [*"12" * 20, "none given"]
    people["until"] = ["2025-01-01", "9999-12-31"] * 20 + [None]
    schema = prepared(main, Related(people, "id", column_types={"zip": "category"})).schema
    kinds = {name: schema[name].kind for name in schema.made}
    assert kinds == {
        "id.income": "number",
        "id.zip": "category",
        "id.grade": "category",
        "id.until": "datetime",
    }
    assert len(schema.encode({"id": 40})) == 1
    assert schema.read({"id": 1})["id.until"][0] == np.datetime64("9999-12-31")


def test_a_tables_own_recency_is_kept():
    main, events = shop()
    frame = joined(
        main, Related(events.assign(recency=events["amount"]), ["user", "at"], name="e"), time="at"
    )
    assert_array_equal(frame["e.recency"], frame["e.amount"])


@pytest.mark.parametrize("roles", [{}, {"time": "day"}])
def test_files_keep_their_way_of_writing_dates(roles, tmp_path):
    days = pd.date_range("2025-04-01", periods=30)
    main = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "y": np.arange(30) % 7 * 1.5})
    weather = pd.DataFrame({"day": days.strftime("%m/%d/%Y"), "rain": np.arange(30) * 0.5})
    for name, frame in {"main": main, "weather": weather, "new": main[:3], "fresh": weather[:3]}.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    table = Related(tmp_path / "weather.csv", "day", known=True)
    schema = prepared(tmp_path / "main.csv", table, **roles).schema
    for fresh in (tmp_path / "fresh.csv", weather[:3], weather[:3].assign(day=days[:3].date)):
        for rows in (tmp_path / "new.csv", main[:3]):
            assert_array_equal(
                with_tables(schema, {"weather": fresh}).read(rows)["weather.rain"], [0, 0.5, 1]
            )


def test_a_fresh_file_may_write_codes_as_floats(tmp_path):
    main, events = shop()
    events = events.assign(shop_id=(events.index % 3).where(events.index % 7 > 0))
    events.to_csv(path := tmp_path / "events.csv", index=False)
    schema = prepared(main, Related(path, "user"), time="at").schema
    name = "events.shop_id.share_of_1"
    assert_array_equal(with_tables(schema, {"events": path}).read(main)[name], schema.read(main)[name])


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo", "-05:00"])
@pytest.mark.parametrize("known", [False, True])
def test_a_day_is_the_main_tables_local_day(zone, known):
    main, _ = shop()
    main["at"] = (main["at"] + pd.Timedelta("60D")).dt.tz_localize(zone)
    days = pd.date_range("2025-04-20", periods=40)
    daily = pd.DataFrame({"date": days.date, "level": days.day_of_year * 1.0})
    frame = joined(main, Related(daily, {"at": "date"}, name="d", known=known), time="at")
    assert_array_equal(frame["d.level"], main["at"].dt.day_of_year - (not known))


def test_a_parquet_files_time_zone_is_seen(tmp_path):
    main, events = (frame.assign(at=frame["at"].dt.tz_localize("Asia/Tokyo")) for frame in shop())
    events.to_parquet(tmp_path / "events.parquet")
    dataset = prepared(main, Related(tmp_path / "events.parquet", "user"), time="at")
    assert not [warning for warning in dataset.warnings if "time zone" in warning]


def test_a_day_in_another_zone_is_not_earlier_than_the_same_day():
    days = pd.date_range("2025-05-01", periods=30)
    main = pd.DataFrame({"day": days, "y": np.arange(30) % 7 * 1.5})
    daily = pd.DataFrame({"day": days.tz_localize("Asia/Tokyo"), "level": days.day * 1.0})
    assert_array_equal(joined(main, Related(daily, "day"), time="day")["day.level"][1:], days.day[:-1])


def test_a_date_of_signing_up_does_not_make_the_target_earlier():
    main, _ = shop()
    users = main.groupby("user")[["y"]].last().assign(joined=START - pd.to_timedelta(np.arange(14), "D"))
    assert "user.y" not in joined(main, Related(users, "user"), time="at")


@pytest.mark.parametrize(
    ("change", "options", "roles", "message"),
    [
        (lambda e: e.drop(columns="at").assign(ts=e.index), {}, {"time": "at"}, "could be 'ts'"),
        (lambda e: e.assign(shipped=e["at"]), {}, {}, "Pass time='at'"),
        (lambda e: e.drop(columns="at").assign(on="2030-01-01"), {}, {"time": "at"}, "No row of the table"),
        (lambda e: e.drop(columns="at"), {"gap": "1d"}, {"time": "at"}, "has a gap, but no time"),
        (lambda e: e.assign(user=None), {}, {"time": "at"}, "No row matches"),
    ],
)
def test_rows_that_may_be_later_are_not_used_unasked(change, options, roles, message):
    main, events = shop()
    with pytest.raises(InputError, match=message):
        prepared(main, Related(change(events), "user", **options), **roles)


def test_numbered_columns_numeric_times_and_only_keys():
    main, events = shop()
    expected = joined(main, Related(events[["user", "at"]], "user"), time="at", group="user")["user.count"]
    main, events = (t.assign(at=(t["at"] - START).dt.total_seconds()) for t in (main, events))
    table = Related(events[["user", "at"]].to_numpy(), 0, name="e", time=1)
    assert_array_equal(joined(main.rename(columns={"user": 0, "at": 1}), table, time=1)["e.count"], expected)


def test_only_a_column_that_is_all_lists_is_summarised():
    rng = np.random.default_rng(0)
    main = pd.DataFrame({"band": rng.choice(["[0, 9]", "[10, 19]"], 3000), "y": rng.random(3000)})
    main["tags"] = rng.choice(['["a"]', '["a", "b"]', "[]", "NA"], 3000)
    main["none"] = [[]] * 3000
    main["arrow"] = pd.array([[n, n % 3] for n in range(3000)], pd.ArrowDtype(pa.list_(pa.int64())))
    main.loc[1234, "band"] = "over 19"
    schema = prepared(main).schema
    assert schema["band"].kind == "category"
    assert_array_equal(schema.read(main)["tags.count"], main["tags"].str.count('"') / 2)
    assert_array_equal(schema.read(main)["arrow.1"], np.arange(3000) % 3)
    assert len(schema.encode({"band": "x", "tags": None, "none": [1], "arrow": []})) == 1


def test_arrays_in_a_csv_are_read_item_by_item(tmp_path):
    tags = [np.array(["red wine", "it's", "b"][: n % 4], object) for n in range(40)]
    steps = [np.array([n, -1.5, 2e-9][: 1 + n % 3]) for n in range(40)]
    main = pd.DataFrame({"tags": tags, "steps": steps, "y": np.arange(40) % 7 * 1.5})
    main.to_csv(path := tmp_path / "arrays.csv", index=False)
    frame = prepared(path).schema.read(path)
    assert_array_equal(frame["tags.count"], list(map(len, tags)))
    assert_array_equal(frame["steps.min"], list(map(min, steps)))
    assert frame["tags.share_of_red wine"][2] == 0.5


def test_a_key_typed_in_two_ways_is_named():
    main = pd.DataFrame({"shop": ["north", "south"] * 10, "y": np.arange(20) % 7 * 1.5})
    sales = pd.DataFrame({"shop": ["north", "North", "south", "south"], "amount": [1.0, 2, 3, 5]})
    assert any("'North' and 'north'" in text for text in prepared(main, Related(sales, "shop")).warnings)
