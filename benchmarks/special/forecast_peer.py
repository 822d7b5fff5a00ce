"""MLForecast on one panel, in an environment of its own: LightGBM for absolute error, on the usual features.

It needs every period of every series, so gaps are filled with zero sales and the nearest covariates.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import lightgbm
import pandas as pd
from mlforecast import MLForecast
from mlforecast.lag_transforms import ExpandingMean, RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import LocalStandardScaler

DAILY = {
    "lags": [1, 2, 7, 14, 21, 28, 364],
    "lag_transforms": {1: [RollingMean(7), RollingMean(28), ExpandingMean()], 7: [SeasonalRollingMean(7, 4)]},
    "date_features": ["dayofweek", "day", "dayofyear"],
}
WEEKLY = {
    "lags": [1, 2, 3, 4, 51, 52, 53],
    "lag_transforms": {1: [RollingMean(4), RollingMean(13), ExpandingMean()]},
    "date_features": ["day", "dayofyear"],
}


def main(folder: Path) -> None:
    warnings.filterwarnings("ignore", "Found null values")
    about = json.loads((folder / "about.json").read_text())
    target, keys, date = about["target"], about["series_keys"], about["time"]
    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    started = time.perf_counter()
    df = pd.concat([train, test.assign(**{target: float("nan")})], ignore_index=True)
    df["unique_id"] = df.groupby(keys).ngroup()
    asked = df[["unique_id", date]][len(train) :]
    others = [name for name in train if name not in (target, date)]
    df[others] = (
        df[others]
        .apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else pd.factorize(c)[0])
        .astype(float)
    )
    grid = pd.MultiIndex.from_product(
        [df["unique_id"].unique(), sorted(df[date].unique())], names=["unique_id", date]
    )
    df = df.assign(present=1.0).set_index(["unique_id", date]).reindex(grid).reset_index()
    absent = df.pop("present").isna()
    df.loc[absent, others] = df.groupby("unique_id")[others].transform(lambda c: c.ffill().bfill())[absent]
    df[target] = df[target].fillna(0)
    past, future = df[df[date] <= train[date].max()], df[df[date] > train[date].max()].drop(columns=target)
    frequency = pd.infer_freq(grid.levels[1][-10:])
    preparing = time.perf_counter() - started

    for name, transforms in (("plain", None), ("scaled by series", [LocalStandardScaler()])):
        started = time.perf_counter() - preparing
        booster = lightgbm.LGBMRegressor(
            objective="l1", n_estimators=500, num_leaves=63, learning_rate=0.06, verbosity=-1
        )
        model = MLForecast(
            {"forecast": booster},
            frequency,
            target_transforms=transforms,
            **(DAILY if frequency == "D" else WEEKLY),
        )
        model.fit(past, time_col=date, target_col=target, static_features=[], dropna=False)
        forecast = asked.merge(model.predict(about["horizon"], X_df=future), how="left")["forecast"]
        error = (forecast.fillna(0) - test[target].to_numpy()).abs().mean()
        print(
            f"{folder.name}: MLForecast, {name}: MAE {error:,.2f} in {time.perf_counter() - started:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
