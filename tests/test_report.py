import json
import math
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal
from sklearn import metrics

from automl.errors import AutoMLWarning, InputError
from automl.report.page import write_report
from automl.report.sections.choices import family_choices
from automl.report.sections.classification import Curve
from automl.report.summary import summary_html

from browser import CHROMIUM, DRIVER, chromium, resize
from reported import fit, mixed_result, reloaded
from tables import TASKS, mixed_frame

MARKUP = "\"'><img src=x></svg></title><script>1</script>{{ 7 * 7 }}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        drawing = " ".join(value for name, value in attrs if name in ("d", "style", "x", "y"))
        assert "nan" not in drawing
        assert "inf" not in drawing

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(tmp_path):
    def read(result, data=None):
        write_report(result, tmp_path / "report.html", data)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return read


def with_evidence(result, **changes):
    return replace(result, evidence=replace(result.evidence, **changes))


@pytest.fixture(scope="module")
def marked_up():
    """Markup wherever a user's text can reach the page, and the rows that it was fitted on."""
    frame = mixed_frame("multiclass", rows=200)[["x", "size", "colour", "target"]]
    frame = frame.replace({"red": MARKUP, "top": MARKUP}).assign(empty=None)
    frame.columns = [MARKUP + "x", "size" * 100, MARKUP + "colour", MARKUP, MARKUP + "empty"]
    result = fit(frame, target=MARKUP)
    failed = replace(result.leaderboard[0], name=MARKUP, score=math.nan, status="failed", error=MARKUP)
    return replace(result, leaderboard=(*result.leaderboard, failed)), frame


@pytest.mark.parametrize("task", TASKS)
def test_a_loaded_model_gives_the_same_whole_report(task, page, tmp_path):
    result = mixed_result(task)
    text = page(result).text
    charts = ["Actual against predicted", "Residuals"]
    if task != "regression":
        charts = ["ROC curve", "Precision and recall", "Calibration", "Confusion"]
    parts = [
        *("95% interval", "Clearly better", "Nothing suspicious", "Score over time", "Would more time help?"),
        *("Weight of each member", "best first", "Model family", *charts),
        *("The model relies most on “x”", "Effects of the main columns", "Usual values"),
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert page(reloaded(result, tmp_path)).text == text
    assert f"{result.score:.4g}" in Page(summary_html(result)).text


@pytest.mark.parametrize(
    ("metric", "task", "score"),
    [
        (
            "log_loss",
            "multiclass",
            lambda y: metrics.log_loss(y, [y.value_counts(True).sort_index()] * len(y)),
        ),
        ("accuracy", "multiclass", lambda y: y.value_counts(normalize=True).max()),
        ("f1", "binary", lambda y: metrics.f1_score(y, ["yes"] * len(y), pos_label="yes")),
        ("rmse", "regression", lambda y: y.std(ddof=0)),
        ("mae", "regression", lambda y: (y - y.median()).abs().mean()),
    ],
)
def test_the_baseline_is_the_best_constant(metric, task, score):
    frame = mixed_frame(task)[["x", "target"]][:151]
    assert fit(frame, metric=metric).evidence.baseline == pytest.approx(score(frame["target"]))


def test_a_leak_duplicates_and_a_useless_model_are_named(page):
    frame = mixed_frame("binary", rows=100)
    with pytest.warns(AutoMLWarning, match="gives the target away"):
        leaking = fit(frame[["x", "target"]].assign(refund=frame["target"] == "yes"))
    assert "Column 'refund' gives the target away" in page(leaking).text

    doubled = pd.concat([frame, frame[:30]])[["noise", "note", "target"]]
    result = fit(doubled, cv=[(np.arange(100), np.arange(100, 130)), (np.arange(40, 130), np.arange(40))])
    assert result.evidence.duplicates == (60, 70)
    assert "Duplicated rows across folds" in Page(summary_html(result)).text
    grouped = fit(doubled.assign(person=doubled.index), group="person")
    assert grouped.evidence.duplicates == (0, 130)
    assert "No clear gain over a guess" in page(grouped).text


def test_new_rows_are_scored_and_checked_for_drift(page):
    result, new = mixed_result("regression"), mixed_frame("regression", seed=1)
    text = page(result, new).text
    assert f"{metrics.root_mean_squared_error(new['target'], result.predictor.predict(new)):.4g}" in text
    assert "No drift was found" in text
    text = page(result, new.drop(columns="target").assign(x=new["x"] + 2)).text
    assert "hold no target" in text
    assert "1 column drifted" in text


def test_a_failure_leaves_an_earlier_report_intact(page, tmp_path):
    page(mixed_result("binary"))
    before = (tmp_path / "report.html").read_bytes()
    with pytest.raises(InputError, match="lacks"):
        page(mixed_result("binary"), pd.DataFrame({"other": [1]}))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_missing_evidence_gives_plain_sentences(page):
    bare = with_evidence(mixed_result("binary"), withheld=(), history=(), baseline=math.nan)
    bare = replace(bare, leaderboard=(), interval=(math.nan, math.nan))
    text = page(bare).text
    for sentence in ("too few rows for an interval", "No record of the search", "kept too few rows"):
        assert sentence in text
    assert "from those given with this report" in page(bare, mixed_frame("binary", seed=1)).text


@pytest.mark.parametrize(
    ("target", "arguments"),
    [
        (np.arange(12) % 2, {"cv": "loo"}),
        (np.arange(90) % 30, {"task": "multiclass"}),
        (np.arange(60) ** 0.5 * 1e200, {"time": "x"}),
    ],
    ids=["leave-one-out", "many classes", "huge values in time"],
)
def test_unusual_fits_are_reported(target, arguments, page):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=len(target)), "z": rng.random(len(target)), "target": target})
    assert "Usual values" in page(fit(frame, **arguments), frame[:1]).text


@pytest.mark.parametrize(
    ("late_gain", "verdict"), [(0, "Probably not"), (1e-4, "Only a little"), (0.05, "Probably")]
)
def test_more_time_is_judged_by_the_second_half(late_gain, verdict, page):
    result = mixed_result("binary")
    result = replace(result, leaderboard=(replace(result.leaderboard[0], finished_at=1.0),) * 20)
    result = with_evidence(result, withheld=(), history=((1, 0.7), (40, 0.9), (100, 0.9 + late_gain)))
    assert f"Would more time help? {verdict}\n" in page(result).text


def test_a_long_search_gives_a_small_page_that_finds_the_setting_that_matters(page, tmp_path):
    result, rng = mixed_result("binary"), np.random.default_rng(0)
    rows = [
        replace(
            result.leaderboard[0],
            name=f"trial_{n}",
            features="log1p, on 1,000 rows" if n % 2 else "plain",
            parameters={"depth": n % 3, "rate": rng.random()},
            score=0.8 + 0.01 * (n % 3) + rng.normal(0, 0.01),
            finished_at=float(n),
        )
        for n in range(20_000)
    ]
    found = {choice.setting: choice for choice in family_choices(result, rows[:90])}
    assert (found["depth"].best, found["depth"].worst) == ("2", "0")
    expected = kruskal(*([row.score for row in rows[start:90:3]] for start in range(3))).pvalue
    assert found["depth"].chance == pytest.approx(expected)
    assert min(found["rate"].chance, found["log1p"].chance) > 0.05
    rows.sort(key=lambda row: -row.score)
    assert ": depth200.02strong" in page(replace(result, leaderboard=tuple(rows))).text
    assert (tmp_path / "report.html").stat().st_size < 300_000


def test_curves_match_scikit_learn():
    rng = np.random.default_rng(0)
    score, weight = rng.random(200).round(1), rng.random(200)
    y = rng.random(200) < score
    curve = Curve.of(y, score, weight)
    false_alarms, recall, _ = metrics.roc_curve(y, score, sample_weight=weight, drop_intermediate=False)
    precision = metrics.precision_recall_curve(y, score, sample_weight=weight)[0]
    np.testing.assert_allclose(
        [curve.false_alarms, curve.recall, curve.precision], [false_alarms[1:], recall[1:], precision[-2::-1]]
    )


def test_users_text_stays_text(marked_up, page):
    for shown in (page(*marked_up), Page(summary_html(marked_up[0]))):
        assert not shown.tags & {"script", "img"}
        assert f"Predicting {MARKUP}" in shown.text
        assert f"The commonest error: {MARKUP}" in shown.text


@pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs Chromium and chromedriver on PATH")
def test_the_page_in_a_browser(marked_up, tmp_path):
    path = tmp_path / "report.html"
    write_report(marked_up[0], path, marked_up[1])
    with chromium() as browser:
        browser.get_log("performance")  # the blank page's
        browser.get(path.as_uri())
        assert browser.find_element("tag name", "h1").text == f"Predicting {MARKUP}"
        for width in (1280, 360):
            resize(browser, width)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            charts = browser.find_elements("css selector", "svg[role=img]")
            assert len(charts) >= 5
            assert all(150 < chart.size["width"] < width for chart in charts)
        traceback = browser.find_element("tag name", "pre")
        assert not traceback.is_displayed()
        browser.find_element("tag name", "summary").click()
        assert MARKUP in traceback.text
        assert browser.get_log("browser") == []
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requested = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert {url for url in requested if not url.startswith("data:")} == {path.as_uri()}
