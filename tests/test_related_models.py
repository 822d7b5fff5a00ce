"""A model with related tables, through each way of using it."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from automl import AutoMLWarning, AutoModel, InputError, Related
from automl.cli import main

QUICK = {"time_budget": None, "max_trials": 2, "families": ["linear"], "cv": 3, "verbose": False}
pytestmark = pytest.mark.usefixtures("in_process")


def baskets(first):
    """The target is in the related tables alone."""
    rng = np.random.default_rng(first)
    orders = pd.DataFrame({"order_id": range(first, first + 90), "shop": rng.choice(list("abc"), 90)})
    lines = pd.DataFrame({"order_id": orders["order_id"].repeat(rng.integers(1, 5, 90)).to_numpy()})
    lines["price"] = rng.uniform(1, 9, len(lines)).round(2)
    shops = pd.DataFrame({"shop": list("abc"), "fee": [1.0, 5.0, 2.0]})
    orders["total"] = (
        lines.groupby("order_id")["price"].sum().to_numpy() + orders.merge(shops, how="left")["fee"]
    )
    return orders, lines, shops


def test_fit_save_predict_refit_and_report(tmp_path):
    orders, lines, shops = baskets(0)
    new, new_lines, _ = baskets(1000)
    model = AutoModel(target="total", run_dir=tmp_path / "run", **QUICK)
    model.fit(orders, tables=[Related(lines, "order_id", name="lines"), Related(shops, "shop")])
    assert list(model.joins_["join"]) == ["aggregates", "look-up"]
    assert list(model.feature_names_in_) == ["order_id", "shop"]
    expected = model.predict(new, tables={"lines": new_lines})
    assert np.abs(expected - new["total"]).mean() < 0.1 * new["total"].std()

    model.save(tmp_path / "model.automl")
    for path in ("model.automl", "run"):
        loaded = AutoModel.load(tmp_path / path)
        assert_allclose(loaded.predict(new, tables=[Related(new_lines, "order_id")]), expected)
    fresh = loaded.with_tables({"lines": new_lines})
    assert_allclose(fresh.predict(new.iloc[3].to_dict()), expected[3:4])
    assert_allclose(fresh.reensemble().predict(new), expected, rtol=1e-3)
    assert_array_equal(model.predict(fresh.joined(new)), fresh.predict(new))
    assert model.refit(new, tables={"lines": new_lines}).evaluate(new)["rmse"] < 0.1 * new["total"].std()
    fresh.report(tmp_path / "report.html", data=new)
    assert "lines.price.sum" in (tmp_path / "report.html").read_text()
    with pytest.warns(AutoMLWarning, match="does not join"):
        model.export(tmp_path / "model.onnx")

    with pytest.warns(AutoMLWarning, match="'lines' has no match for 100%"):
        model.predict(new)
    with pytest.raises(InputError, match="several for 'a'"):
        model.predict(orders, tables={"shop": pd.concat([shops, shops])})
    with pytest.raises(InputError, match="Did you mean 'lines'"):
        model.predict(orders, tables={"line": lines})


def test_a_table_that_is_not_kept_is_asked_for():
    orders, lines, _ = baskets(0)
    model = AutoModel(target="total", **QUICK).fit(
        orders, tables=[Related(lines, "order_id", name="l", keep=False)]
    )
    with pytest.raises(InputError, match="keeps no copy of the table 'l'"):
        model.predict(orders)
    assert np.isfinite(model.predict(orders, tables={"l": lines})).all()


def test_a_finished_run_fitted_again_has_the_fresh_table(tmp_path):
    orders, _, shops = baskets(0)
    model = AutoModel(target="total", run_dir=tmp_path, **QUICK)
    model.fit(orders, tables=[Related(shops, "shop")])
    model.fit(orders, tables=[Related(pd.concat([shops, shops[:1].assign(shop="d")]), "shop")])
    assert model.joined({"shop": "d"})["shop.fee"].tolist() == [1]


def test_command_line(tmp_path, monkeypatch):
    def run(command):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    for name, frame in zip(("orders", "lines", "shops"), baskets(0), strict=True):
        frame.to_csv(f"{name}.csv", index=False)
    new, new_lines, _ = baskets(1000)
    new.to_csv("new.csv", index=False)
    new_lines.rename(columns=str.upper).to_csv("today.csv", index=False, sep=";", decimal=",")
    (tmp_path / "more.toml").write_text('[[tables]]\npath = "shops.csv"\non = "shop"\n')
    quick = "--time-budget none --max-trials 2 --families linear --cv 3"
    run(
        f"fit orders.csv -t total --related lines.csv order_id --known-table lines --tables more.toml {quick}"
    )
    predicted = pd.read_csv(io.StringIO(run("predict orders.automl new.csv --table lines=today.csv")))
    run("report orders.automl --data new.csv --table lines=today.csv")
    assert "lines.price.sum" in (tmp_path / "orders.html").read_text()
    model = AutoModel.load("orders.automl")
    assert list(model.joins_["table"]) == ["lines", "shops"]
    assert_allclose(predicted["total"], model.predict(new, tables={"lines": new_lines}))
