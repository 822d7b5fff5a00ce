"""Related tables: every made column against pandas, and nothing from a later row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from automl import InputError, Related
from automl.data import Roles
from automl.problems.related import planning
from automl.problems.related.preparation import Joining
from automl.problems.related.schema import with_tables

START = pd.Timestamp("2025-03-01")
pytestmark = pytest.mark.filterwarnings("ignore::automl.AutoMLWarning")


def hours(rng, count, span=600):
    return START + pd.to_timedelta(rng.integers(0, span, count), unit="h")


def shop(seed=0, rows=120):
    rng = np.random.default_rng(seed)
    main = pd.DataFrame({"user": rng.integers(0, 14, rows), "at": hours(rng, rows), "y": rng.random(rows)})
    events = pd.DataFrame(
        {"user": rng.integers(0, 12, 500), "at": hours(rng, 500), "amount": rng.normal(size=500)}
    )
    events["kind"] = rng.choice(["a", "b", "c", None], 500)
    events.loc[::9, "amount"] = np.nan
    return main, events.drop_duplicates(["user", "at"])


def prepared(main, *tables, gap=None, **roles):
    return Joining(list(tables), Roles(target="y", **roles), gap).prepare(main, None, None)


def joined(main, *tables, **roles):
    return pd.DataFrame(prepared(main, *tables, **roles).schema.read(main))


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.astype(object), second.astype(object), check_exact=True)


def test_aggregates_of_earlier_rows_equal_those_of_pandas():
    main, events = shop()
    made = joined(main, Related(events, "user", name="e"), time="at")
    for row, got in zip(main.itertuples(), made.to_dict("records"), strict=True):
        past = events[(events["user"] == row.user) & (events["at"] < row.at)].sort_values("at")
        amounts, week = past["amount"].dropna(), past[past["at"] >= row.at - pd.Timedelta("7D")]
        expected = {
            "count": len(past),
            "recency": (row.at - past["at"].max()).total_seconds(),
            "amount.sum": amounts.sum(),
            "amount.mean": amounts.mean(),
            "amount.std": amounts.std(ddof=0),
            "amount.p25": amounts.quantile(0.25),
            "amount.max": amounts.max(),
            "amount.last": amounts.iloc[-1] if len(amounts) else np.nan,
            "kind.distinct": past["kind"].nunique(),
            "kind.share_of_a": (past["kind"].dropna() == "a").mean(),
            "count_in_7d": len(week),
            "amount.mean_in_7d": week["amount"].mean(),
        }
        assert {name: got[f"e.{name}"] for name in expected} == pytest.approx(expected, nan_ok=True)
        assert (
            got["e.kind.commonest"] == past["kind"].mode()[0]
            if past["kind"].count()
            else pd.isna(got["e.kind.commonest"])
        )


@pytest.mark.parametrize("known", [False, True])
def test_as_of_join_equals_merge_asof(known):
    main, events = shop()
    made = joined(main, Related(events, ["user", "at"], name="e", known=known), time="at")
    expected = pd.merge_asof(
        main.reset_index().sort_values("at"),
        events.sort_values("at"),
        on="at",
        by="user",
        allow_exact_matches=known,
    ).sort_values("index")
    assert_array_equal(made["e.amount"], expected["amount"])
    assert list(made["e.kind"].astype(object).fillna("")) == list(expected["kind"].fillna(""))


@pytest.mark.parametrize("spell", [float, str, "{:03d}".format, lambda key: f" {key} "])
def test_look_up_keeps_the_rows_and_reports_what_does_not_match(spell):
    main, _ = shop()
    users = pd.DataFrame({"code": [spell(key) for key in range(12)], "age": np.arange(12) * 3.5})
    dataset = prepared(main, Related(users, {"user": "code"}, name="users"))
    assert_array_equal(dataset.schema.read(main)["users.age"], (main["user"] * 3.5).where(main["user"] < 12))
    (match,) = dataset.schema.joins.matches
    assert match.matched == pytest.approx((main["user"] < 12).mean())
    assert set(match.unmatched_keys) == {"12", "13"}
    assert any("'users' has no match" in warning for warning in dataset.warnings)


def test_nested_table_is_cut_at_the_main_rows_time():
    main, events = shop()
    friends = pd.DataFrame(
        [(u, f) for u in range(14) for f in range(12) if (u + f) % 4 == 0], columns=["user", "friend_id"]
    )
    attendance = Related(events, {"friend_id": "user"}, name="went")
    made = joined(main, Related(friends, "user", name="friends", tables=[attendance]), time="at")
    pairs = friends.merge(events.rename(columns={"user": "friend_id"}))
    expected = [((pairs["user"] == row.user) & (pairs["at"] < row.at)).sum() for row in main.itertuples()]
    assert_array_equal(made["friends.went.count.sum"], expected)


@pytest.mark.parametrize("seed", range(4))
def test_no_later_row_changes_any_feature(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(planning, "_AFFORDABLE_VALUES", 100)
    main, events = shop(seed)
    rng, moment = np.random.default_rng(seed), main["at"].sort_values().iloc[60]
    earlier = main[main["at"] <= moment]
    changed = events.copy()
    later = changed["at"] >= moment
    changed.loc[later, "amount"] = rng.normal(0, 1e30, later.sum())
    changed.loc[later, "kind"] = "A new kind"
    changed = pd.concat([changed, changed[later].assign(user=rng.integers(0, 20, later.sum()))])
    friends = pd.DataFrame({"user": rng.integers(0, 14, 40), "friend_id": rng.integers(0, 12, 40)})

    def tables(table):
        nested = Related(table, {"friend_id": "user"}, name="nested")
        return [
            Related(table, "user", name="all", order="at"),
            Related(table, ["user", "at"], name="latest"),
            Related(friends, "user", name="friends", tables=[nested]),
        ]

    schema = prepared(main, *tables(events), time="at").schema
    before = pd.DataFrame(schema.read(earlier))
    after = pd.DataFrame(with_tables(schema, tables(changed)).read(earlier))
    assert_same(before, after)
    assert_same(before[:1], pd.DataFrame(schema.read(earlier[:1])))
    assert_same(*(joined(earlier, *tables(table), time="at") for table in (events, changed)))


def test_a_days_row_waits_for_the_day_to_end_and_late_labels_for_the_gap():
    main, _ = shop()
    daily = pd.DataFrame({"date": pd.date_range("2025-02-20", periods=40)})
    daily["level"] = daily["date"].dt.day_of_year * 1.0
    made = joined(main, Related(daily, {"at": "date"}, name="d"), time="at")
    assert_array_equal(made["d.level"], main["at"].dt.day_of_year - 1)
    history = prepared(main, Related(main, "user", name="h"), time="at", gap="2d").schema.read(main)
    assert np.nanmin(history["h.recency"]) > 2 * 86_400
    assert "h.y.mean" in history


def test_a_copy_of_the_target_is_left_out_unless_it_is_earlier():
    main, _ = shop()
    main["row"] = np.arange(len(main))[::-1]
    made = joined(
        main, Related(main[["row", "y"]].assign(other=main["y"] > 2, z=main["user"]), "row", name="t")
    )
    assert [name for name in made if name.startswith("t.")] == ["t.z"]


def test_a_trip_gives_its_speed_acceleration_and_frequencies():
    seconds = np.arange(64) * 2.0
    rates = np.linspace(0.1, 1, 20)
    points = pd.concat(
        pd.DataFrame(
            {
                "trip": trip,
                "t": START + pd.to_timedelta(seconds, unit="s"),
                "lat": 45 + np.degrees(rate * seconds**2 / 2 / 6_371_000),
                "lon": 5.0 + trip,
                "shake": rate * np.sin(2 * np.pi * np.arange(64) * 3 / 16),
            }
        )
        for trip, rate in enumerate(rates)
    )
    main = pd.DataFrame({"trip": range(20), "y": rates})
    made = joined(main, Related(points.sample(frac=1, random_state=0), "trip", name="p"))
    assert_allclose(made["p.acceleration.median"], rates, rtol=1e-5)
    assert_allclose(made["p.speed.max"], rates * 125, rtol=1e-6)
    assert_allclose(made["p.distance"], rates * 126**2 / 2, rtol=1e-6)
    assert_allclose(made["p.jerk.mean"], 0, atol=1e-6)
    assert_allclose(made["p.shake.band_3"], rates**2 / 2)
    assert_allclose(made.filter(like="p.speed.bin_").sum(axis=1), 1)


@pytest.mark.parametrize("stored", ["frame", "csv", "parquet", "jsonl"])
def test_lists_are_child_tables(stored, tmp_path):
    rng = np.random.default_rng(0)
    main = pd.DataFrame(
        {
            "tags": [rng.choice(list("abc"), n % 4).tolist() for n in range(40)],
            "vector": rng.random((40, 3)).round(6).tolist(),
            "basket": [[{"price": n + k + 0.5} for k in range(n % 3)] or None for n in range(40)],
            "y": rng.random(40),
        }
    )
    data = main if stored == "frame" else tmp_path / f"lists.{stored}"
    if stored == "jsonl":
        main.to_json(data, orient="records", lines=True)
    elif stored != "frame":
        getattr(main, f"to_{stored}")(data, index=False)
    schema = prepared(data).schema
    made = schema.read(data)
    assert_allclose(made["tags.share_of_a"], [t.count("a") / len(t) if t else np.nan for t in main["tags"]])
    assert_allclose(made["vector.1"], [vector[1] for vector in main["vector"]])
    assert_allclose(made["basket.price.sum"], [sum(i["price"] for i in b or ()) for b in main["basket"]])
    assert_array_equal(schema.encode(main.iloc[0].to_dict()).numbers, schema.encode(main).numbers[:1])
    assert len(schema.encode(main[:0])) == 0


@pytest.mark.parametrize(
    ("options", "roles", "message"),
    [
        ({"on": "usr"}, {"time": "at"}, "Did you mean 'user'"),
        ({"on": {"user": "kind"}}, {"time": "at"}, "No row matches"),
        ({"on": {"y": "amount"}}, {}, "cannot be a key"),
        ({"on": "user"}, {}, "Pass time='at'"),
        ({"on": "user", "time": "at"}, {}, "the model needs time="),
        ({"on": "user", "time": "amount"}, {"time": "at"}, "both be dates"),
        ({"on": []}, {}, "on must be"),
    ],
)
def test_bad_arguments_are_named(options, roles, message):
    main, events = shop()
    with pytest.raises(InputError, match=message):
        prepared(main, Related(events, **options), **roles)


def test_two_date_columns_are_not_guessed_between():
    main, events = shop()
    events = events.rename(columns={"at": "ordered"}).assign(
        shipped=lambda e: e["ordered"] + pd.Timedelta("1D")
    )
    with pytest.raises(InputError, match="'ordered', 'shipped'"):
        prepared(main, Related(events, "user"), time="at")
