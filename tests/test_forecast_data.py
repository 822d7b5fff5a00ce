"""Frequencies, features and the statistical recursions, against pandas and statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from automl import AutoForecaster, InputError
from automl.data import Task
from automl.families import TrainingSet
from automl.families.watches import RefitWatch
from automl.labels import Labels
from automl.problems.forecasting.boosting import ReweightedLightGBM
from automl.problems.forecasting.forecasts import identifiers
from automl.problems.forecasting.history_step import Anchor
from automl.problems.forecasting.past import Rows
from automl.problems.forecasting.posing import ForecastDraft
from automl.problems.forecasting.smoother import Smoother
from automl.problems.forecasting.statistical import Arima, ExponentialSmoothing
from automl.problems.forecasting.windows import windows
from automl.search.shipped import default_parameters
from automl.validation import Objective

from forecast_tables import SHOPS, shops


def drafted(frame, **arguments):
    model = AutoForecaster(**{"target": "sales", "horizon": 5} | arguments)
    return ForecastDraft.read(frame, model._request(), model._question(), 3000)


def office_hours():
    hours = pd.date_range("2024-02-20", "2024-04-03", freq="h", tz="Europe/Berlin")
    return hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17)]


TIMES = {
    "days": (pd.date_range("2024-01-01", periods=60), (7,)),
    "business days": (pd.bdate_range("2024-01-03", periods=60), (5,)),
    "weeks": (pd.date_range("2022-01-07", periods=80, freq="W-FRI"), (52,)),
    "every fourth week": (pd.date_range("2022-01-03", periods=12, freq="28D"), ()),
    "month ends": (pd.date_range("2019-01-31", periods=40, freq="ME"), (12,)),
    "month starts": (pd.date_range("2019-01-01", periods=40, freq="MS"), (12,)),
    "last business days": (pd.date_range("2019-01-01", periods=40, freq="BME"), (12,)),
    "quarters": (pd.date_range("2010-01-01", periods=30, freq="QE"), (4,)),
    "years": (pd.date_range("2000-01-01", periods=18, freq="YS"), ()),
    "hours into summer": (
        pd.date_range(end="2024-03-31 05:00", periods=99, freq="h", tz="Europe/Berlin"),
        (24,),
    ),
    "hours over winter": (pd.date_range("2024-10-25", periods=99, freq="h", tz="Europe/Berlin"), (24,)),
    "days into summer": (pd.date_range(end="2024-03-12", periods=50, tz="America/New_York"), (7,)),
    "office hours": (office_hours(), (8, 40)),
    "quarter hours": (pd.date_range("2024-01-01", periods=200, freq="15min"), (96,)),
    "third Fridays": (pd.date_range("2019-01-01", periods=40, freq="WOM-3FRI"), (12,)),
    "periods": (pd.period_range("2010Q1", periods=30, freq="Q-MAR"), (4,)),
    "durations": (pd.to_timedelta(np.arange(20), "h"), ()),
    "numbers": (pd.Index(np.arange(1990, 2100, 5)), ()),
}


@pytest.mark.parametrize("name", TIMES)
def test_the_coming_times_are_those_that_pandas_gives(name):
    times, seasons = TIMES[name]
    frame = pd.DataFrame({"when": times[:-5], "sales": np.arange(len(times) - 5) ** 1.5}).drop(index=3)
    table = drafted(frame.sample(frac=1, random_state=0), time="when").dataset.table
    rows = Rows.ahead(np.array([0]), np.array([table.panel.end]), 5)
    assert identifiers(table.panel, table.design, rows)["when"].tolist() == times[-5:].tolist()
    assert table.design.seasons == seasons
    assert np.isnan(table.panel.target[0]).nonzero()[0].tolist() == [3]


def coming(times, **arguments):
    table = drafted({"t": times, "sales": np.arange(len(times))}, time="t", **arguments).dataset.table
    rows = Rows.ahead(np.array([0]), np.array([table.panel.end]), 2)
    return identifiers(table.panel, table.design, rows)["t"]


@pytest.mark.parametrize(("frequency", "spelling"), [("MS", "%Y%m"), ("D", "%Y%m%d")])
def test_dates_written_as_numbers_run_on_into_the_next_year(frequency, spelling):
    numbers = pd.date_range(end="2023-12-31", periods=40, freq=frequency).strftime(spelling).astype(int)
    assert coming(numbers).tolist() == pd.date_range("2024", periods=2, freq=frequency).tolist()
    assert coming(numbers, column_types={"t": "number"})[0] == numbers[-1] + 1


def test_years_with_weeks_are_refused_but_a_plain_count_is_not():
    with pytest.raises(InputError, match="years and weeks"):
        coming(np.r_[202301:202353, 202401:202420])
    assert coming(np.arange(202301, 202420))[0] == 202420


@pytest.mark.parametrize("digits", [2, 3, 12])
def test_rounded_fractions_keep_their_spacing(digits):
    years = 2000 + np.arange(50) / 12
    np.testing.assert_allclose(coming(years[:48].round(digits)), years[48:], rtol=0, atol=0.1**digits + 1e-9)


def test_weeks_stay_weeks_when_holidays_move_some_days():
    fridays = pd.date_range("2020", periods=62, freq="W-FRI")
    moved = fridays - pd.to_timedelta((np.arange(62) % 7 == 3).astype(int), "D")
    assert coming(moved[:60]).tolist() == fridays[60:].tolist()


def test_series_on_different_days_of_the_week_are_refused():
    weeks = [pd.date_range("2020", periods=30, freq=day) for day in ("W-MON", "W-FRI")]
    frame = pd.concat(pd.DataFrame({"shop": n, "t": t, "sales": np.arange(30)}) for n, t in enumerate(weeks))
    with pytest.raises(InputError, match="same dates"):
        drafted(frame, series="shop")


def test_the_season_of_numbered_steps_is_found_and_noise_has_none():
    rng, steps = np.random.default_rng(0), np.arange(300)
    noise = rng.normal(size=300)
    for values, seasons in ((np.sin(steps * 2 * np.pi / 11) + steps / 50 + noise / 2, (11,)), (noise, ())):
        assert drafted({"t": steps, "sales": values}, time="t").dataset.table.design.seasons == seasons


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda f: pd.concat([f, f[7:8]]), {}, "More than one row has shop='east', item=1, date=2024-01-08"),
        (lambda f: f, {"series": "shop"}, "More than one row has shop='east', date="),
        (lambda f: f, {"known": ["promo"]}, "Did you mean 'promotion'"),
        (lambda f: f, {"known": ["sales"]}, "'sales' is named twice"),
        (lambda f: f, {"horizon": 500}, "not shorter than the history"),
        (lambda f: f, {"horizon": None}, "how many periods"),
        (lambda f: f, {"horizon": 1.5}, "horizon must be a whole number"),
        (lambda f: f, {"metric": "auc"}, "regression"),
        (lambda f: f.assign(sales=np.nan), {}, "missing in every row"),
        (lambda f: f.assign(date=f["date"].mask(f.index == 4)), {}, "'date' is missing in 1 of"),
        (lambda f: f.assign(date=f["date"] + pd.to_timedelta(f.index**2, "s")), {}, "not regular"),
    ],
)
def test_bad_input_is_refused_by_name(change, arguments, message):
    with pytest.raises(InputError, match=message):
        drafted(change(shops()), **SHOPS | arguments)


def test_features_match_pandas():
    frame = shops().sample(frac=0.9, random_state=0)
    table = drafted(frame, **SHOPS).dataset.table
    rows = table.rows
    wide = frame.pivot(index="date", columns=["shop", "item"], values="sales").asfreq("D")[
        list(table.panel.keys)
    ]
    expected = {
        "lags/3": wide.shift(2).to_numpy()[rows.origins, rows.series],
        "rolling/mean of 14": wide.rolling(14, min_periods=1).mean().to_numpy()[rows.origins, rows.series],
        "rolling/median": wide.rolling(7, min_periods=1).median().to_numpy()[rows.origins, rows.series],
        "seasonal/7 times 2": wide.shift(14).to_numpy()[rows.periods, rows.series],
    }
    for name, values in expected.items():
        found = table.last + table.numbers[:, table.number_names.index(name)] * table.size
        np.testing.assert_allclose(found, values, atol=1e-3, err_msg=name)


def test_each_fold_trains_only_on_targets_up_to_its_first_origin():
    draft = drafted(shops(), **SHOPS)
    rows, folds = draft.dataset.table.rows, draft.folds
    for fold in folds.splits:
        assert rows.periods[fold.train].max() <= rows.origins[fold.valid].min()
        assert set(rows.steps[fold.valid]) == set(range(1, SHOPS["horizon"] + 1))
    chosen = rows.take(folds.validated)
    for fold in (inner := folds.inner(folds.validated, 5, 0)):
        assert chosen.periods[fold.train].max() <= chosen.origins[fold.valid].min()
    assert len(folds.splits) == 5
    assert inner


@pytest.mark.parametrize(("metric", "power"), [("mae", 1), ("rmse", 2), ("mape", 1)])
def test_the_weighted_loss_on_scaled_targets_is_the_loss_on_the_original_scale(metric, power):
    draft = drafted(shops().assign(sales=lambda f: f["sales"] + 1), **SHOPS, metric=metric)
    anchor = Anchor.of(draft.dataset.table, "mean", "size")
    anchor = replace(anchor, floor=anchor.floor - np.inf)
    labels, y = anchor.relative(draft.labels), draft.labels.y
    guess = np.random.default_rng(0).normal(size=len(y))
    original = np.abs(y - anchor.restore(guess[:, None])[:, 0]) ** power / (y if metric == "mape" else 1)
    shares = labels.weight * np.abs(labels.y - guess) ** power / original
    np.testing.assert_allclose(shares, shares[0], rtol=1e-6)


def smoothed(family, estimates, parameters, values, seasonal):
    table = drafted({"t": np.arange(len(values)), "sales": values}, time="t").dataset.table
    one = np.ones(1)
    recursion = family.recursion(np.array([estimates]), parameters)
    smoother = Smoother(table.panel.start, one * np.nan, one * 0, one * 0, seasonal[None], *recursion)
    return smoother.forecast(
        table.panel, table.design, Rows.ahead(np.array([0]), np.array([len(values) - 1]), 9)
    )


def test_the_recursion_gives_statsmodels_forecasts():
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    seasonal = np.array([3.0, -1, 0, -2])
    values = np.random.default_rng(0).normal(size=121).cumsum() + np.resize(seasonal, 121)
    known = {"initial_level": 0, "initial_trend": 0, "initial_seasonal": seasonal}
    ets = ETSModel(values, "add", "add", True, "add", 4, initialization_method="known", **known)
    ours = smoothed(ExponentialSmoothing(), [0.4, 0.1, 0.9, 0.2], {}, values, seasonal)
    np.testing.assert_allclose(ours, ets.smooth([0.4, 0.1, 0.2, 0.9]).forecast(9), atol=1e-6)
    for differences in (0, 1):
        arima = SARIMAX(values, order=(2, differences, 1)).smooth([0.5, -0.2, 0.3, 1.0])
        ours = smoothed(Arima(), [0.5, -0.2, 0.3], {"ar": 2, "differences": differences}, values, np.zeros(1))
        np.testing.assert_allclose(ours, arima.forecast(9), atol=1e-6)


def test_features_do_not_depend_on_the_other_rows_or_their_order():
    table = drafted(shops(), **SHOPS).dataset.table
    some = np.random.default_rng(0).permutation(len(table))[:40]
    again = windows(table.panel, table.design, table.rows.take(some))
    np.testing.assert_array_equal(again.numbers, table.numbers[some])
    np.testing.assert_array_equal(again.categories, table.categories[some])


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_reweighted_boosting_finds_weighted_quantiles_of_skewed_and_mostly_zero_values(quantile):
    rng = np.random.default_rng(0)
    sparse, weight = np.arange(20_000) % 2, rng.uniform(0.5, 2, 20_000)
    y = rng.exponential(weight) * (rng.random(20_000) < np.where(sparse, 0.3, 1))
    labels = Labels(y, weight, Task.REGRESSION, 1, Objective("quantile", quantile))
    x, parameters = (
        sparse[:, None].astype(np.float32),
        default_parameters("lightgbm") | {"learning_rate": 0.3},
    )
    model = ReweightedLightGBM().fit(TrainingSet(x, labels, 0), parameters, RefitWatch(x[:1], np.inf, 80))
    expected = [np.quantile(y[n::2], quantile, weights=weight[n::2], method="inverted_cdf") for n in (0, 1)]
    np.testing.assert_allclose(model.scores(x[:2])[:, 0], expected, rtol=0.1, atol=0.1)


def test_a_file_may_spell_its_header_otherwise_and_a_misspelt_series_is_named(tmp_path):
    frame = shops(40)
    frame.loc[3, "shop"] = "East"
    frame.rename(columns=str.upper).to_csv(tmp_path / "shops.csv", index=False)
    from_file, from_frame = (drafted(data, **SHOPS).dataset for data in (tmp_path / "shops.csv", frame))
    np.testing.assert_array_equal(from_file.y, from_frame.y)
    assert any("'East'" in text for text in from_file.warnings)
