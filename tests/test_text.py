"""N-grams against scikit-learn, their graph against NumPy, and text through the public interface."""

import tracemalloc
import uuid
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

from automl import AutoModel
from automl.data import Roles, prepare
from automl.features.vocabulary import fit_vocabularies
from automl.graph.quiet_runtime import import_onnxruntime
from automl.search.evaluation import FoldJob
from automl.search.relevance import narrowed
from automl.text import memo
from automl.text.bayes import Counts
from automl.text.descent import descend
from automl.text.symbols import LONGEST_TEXT
from automl.text.tokens import Tokeniser

from tables import posed, quick
from test_features import DEFAULTS, assert_the_graph_gives_the_same_matrix, fitted

LATIN, CHINESE = "abcdefghijklmnopqrstuvwxyz", "".join(map(chr, range(0x4E00, 0x4F00)))


def documents(rows=400, letters=LATIN, space=" ", seed=0):
    """Made-up words, and the sum of their effects. Half of the words have one."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list(letters), size)) for size in rng.integers(3, 8, 120)])
    effects = rng.normal(size=120) * (np.arange(120) % 2)
    drawn = np.random.default_rng(seed).integers(120, size=(rows, 10))
    return [space.join(row) for row in words[drawn]], effects[drawn].sum(axis=1)


def block_of(texts, **recipe):
    column = np.array([texts], object).T
    (vocabulary,) = fit_vocabularies(column, DEFAULTS | recipe, 1)
    return vocabulary.block(column)


def as_dense(block):
    return block.values.toarray() / block.lengths[:, None]


@pytest.mark.parametrize("weighting", ["binary", "count", "tfidf"])
@pytest.mark.parametrize("analyzer", ["word", "char"])
def test_similarities_between_rows_match_scikit_learn(analyzer, weighting):
    texts = [text.title() if n % 2 else text for n, text in enumerate(documents(80)[0])]
    if analyzer == "word":
        recipe, arguments = {"character_ngrams": 0}, {"ngram_range": (1, 2)}
    else:
        grams = CountVectorizer(analyzer="char_wb", ngram_range=(1, 4)).build_analyzer()
        recipe = {"word_ngrams": 0, "character_ngrams": 4}
        arguments = {"analyzer": lambda text: [gram for gram in grams(text) if gram != " "]}
    is_tfidf = weighting == "tfidf"
    reference = TfidfVectorizer(
        min_df=2, binary=weighting == "binary", use_idf=is_tfidf, sublinear_tf=is_tfidf, **arguments
    ).fit_transform(texts)
    ours = as_dense(block_of(texts, ngram_weighting=weighting, **recipe))
    # Logarithms are rounded, and a few rare n-grams share a bucket.
    np.testing.assert_allclose(ours @ ours.T, (reference @ reference.T).toarray(), atol=0.02)
    assert ours.shape[1] == pytest.approx(reference.shape[1], abs=3)


@pytest.mark.parametrize(
    ("tokeniser", "first", "second", "alike"),
    [
        (Tokeniser(True, 2), "Good  DAY!", "good\tday !", True),
        (Tokeniser(True, 2), "good day", "day good", False),
        (Tokeniser(True, 1), "good day", "day good", True),
        (Tokeniser(True, 1), "listen", "silent", False),
        (Tokeniser(True, 1, stem=5), "ДОСТАВКА walking", "доставки walkies", True),
        (Tokeniser(True, 1), "доставка", "доставки", False),
        (Tokeniser(True, 2), "我爱你", "我 爱 你", True),
        (Tokeniser(False, 3, "mask"), "call 0712", "call 9955", True),
        (Tokeniser(False, 3, "mask"), "call 0712", "call", False),
        (Tokeniser(False, 3, "drop"), "call 0712", "call", True),
        (Tokeniser(False, 3), "a" * LONGEST_TEXT + "b", "a" * LONGEST_TEXT + "c", True),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_a_tokeniser_tells_apart(tokeniser, first, second, alike):
    assert np.array_equal(*tokeniser([first, second])) == alike


def test_stop_words_are_the_commonest():
    texts = [f"the {text}" for text in documents(80)[0]]
    words = {"word_ngrams": 1, "character_ngrams": 0}
    without = block_of([text.removeprefix("the") for text in texts], **words)
    np.testing.assert_array_equal(as_dense(block_of(texts, stop_words=1, **words)), as_dense(without))


def test_a_text_is_read_once_until_memory_runs_out(monkeypatch):
    read = []

    def reader(texts):
        read.extend(texts)
        return [tuple(text) for text in texts]

    assert memo.remembered(reader, np.array(["ab", "c", "ab"], object)) == [("a", "b"), ("c",), ("a", "b")]
    monkeypatch.setattr(memo, "_MOST_BYTES", 1)
    for _ in range(2):
        assert memo.remembered(reader, np.array(["c", "d"], object)) == [("c",), ("d",)]
    assert read == ["ab", "c", "d", "c", "d"]


def test_remembered_texts_count_against_the_memory_allowed(monkeypatch):
    def reader(texts):
        return [(len(text),) for text in texts]

    monkeypatch.setattr(memo, "_MOST_BYTES", 10**6)
    tracemalloc.start()
    for request in range(100):
        memo.remembered(reader, np.array([f"{request:100000}"], object))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 2 * 10**6


@pytest.mark.parametrize(
    "recipe",
    [
        {"word_ngrams": 3, "character_ngrams": 8},
        {"digits": "mask", "stem": 2, "ngram_weighting": "count"},
        {"digits": "drop", "ngram_weighting": "binary"},
    ],
    ids=str,
)
def test_the_graph_reads_any_text_as_numpy_does(recipe):
    rng = np.random.default_rng(0)
    words = ["Straße", "ΟΔΟΣ", "İz", "猫", "ไทย", "हिन्दी", "a_1", "µ²", "Да", "42", "\N{FULLWIDTH DIGIT ONE}"]
    pieces = np.array([*words, *" .\n\t'\0", "🙂", "\ud800", "\U00020000", "\uffff", "x" * 45], object)
    texts = ["".join(rng.choice(pieces, size)) for size in rng.integers(12, size=200)]
    frame = pd.DataFrame({"a": "some words", "b": "some words", "target": rng.normal(size=200)})
    training = [text.replace("\ud800", "") for text in texts]
    recipe = {"text_svd": 3, "text_scores": True, "text_statistics": True, "words": 0, **recipe}
    pipeline, _, problem = fitted(
        frame.assign(a=training, b=training[::-1]), recipe, column_types={"a": "text", "b": "text"}
    )
    texts[:3] = "".join(rng.choice(pieces, 9000)), "".join(map(chr, range(0, 0x110000, 61))), ""
    table = replace(problem.table, texts=np.array([texts, texts[::-1]], object).T)
    assert_the_graph_gives_the_same_matrix(pipeline, table)


def test_statistics():
    frame = pd.DataFrame({"t": ["Call 0712 NOW!", ""] * 10, "target": [0, 1] * 10})
    _, matrix, _ = fitted(frame, {"text_statistics": True, "words": 0}, column_types={"t": "text"})
    np.testing.assert_allclose(matrix[:2], [[4, 3, 1 / 12, 4 / 12, 4 / 12, 14], [0] * 6])


def test_descent_reaches_scikit_learns_logistic_regression():
    texts, signal = documents()
    block, y = block_of(texts, character_ngrams=0), (signal > 0)[:, None]
    steps = descend([block], [np.ones((block.width, 1))], lambda s: expit(s) - y, np.zeros(y.shape), 0.5)
    reference = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(as_dense(block), y.ravel())
    np.testing.assert_allclose(next(islice(steps, 40, None))[0].T, reference.coef_, atol=2e-3)


def test_log_ratios_match_scikit_learns_naive_bayes():
    texts, signal = documents()
    block, y = block_of(texts, character_ngrams=0, word_ngrams=1), signal > 1
    ours = Counts(block, y[:, None].astype(np.float32), np.ones(len(y))).log_ratios(1e-6)
    reference = MultinomialNB(alpha=1e-6).fit(as_dense(block), y)
    seen = reference.feature_count_.all(axis=0)
    np.testing.assert_allclose(
        ours[seen, 0], np.diff(reference.feature_log_prob_, axis=0)[0, seen], atol=1e-3
    )


def test_singular_vectors_hold_what_an_exact_decomposition_does():
    texts, signal = documents(150)
    recipe = {"character_ngrams": 0, "word_ngrams": 1}
    _, matrix, _ = fitted(pd.DataFrame({"t": texts, "target": signal}), {"text_svd": 8, "words": 0, **recipe})
    exact = np.linalg.svd(normalize(as_dense(block_of(texts, **recipe))), compute_uv=False)[:8]
    np.testing.assert_allclose(np.linalg.norm(matrix[:, :8], axis=0), exact, rtol=0.1)


def test_text_scores_never_see_the_target_of_their_own_row_or_group():
    group = np.repeat(np.arange(100), 4)
    texts, noise = np.array(documents(100)[0]), np.random.default_rng(1).normal(size=100)
    frame = pd.DataFrame({"t": texts[group], "g": group, "target": noise[group]})

    def correlation(frame, **arguments):
        scores = fitted(frame, {"text_scores": True, "words": 0}, column_types={"t": "text"}, **arguments)[1]
        return np.corrcoef(scores[:, 0], frame["target"])[0, 1]

    assert correlation(frame.drop(columns="g")) > 0.9
    assert correlation(frame, group="g") < 0.3
    assert correlation(frame.drop(columns="g")[::4]) < 0.3


def test_text_scores_under_time_ignore_later_rows():
    texts, signal = documents(300)
    frame = pd.DataFrame({"t": texts, "day": np.arange(300), "target": signal > 0})
    flipped = frame.assign(target=frame["target"] ^ (frame["day"] >= 150))
    before, after = (fitted(f, {"text_scores": True, "words": 0}, time="day")[1] for f in (frame, flipped))
    np.testing.assert_allclose(before[:150], after[:150], atol=1e-3)
    assert np.nanmax(np.abs(before - after)) > 0.5


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["logistic", "modified_huber", "svm", "naive_bayes"])
def test_every_sparse_model_learns_from_text_and_a_number_together(loss, classes):
    (texts, signal), x = documents(900), np.random.default_rng(1).normal(0, 2, 900)
    frame = pd.DataFrame({"t": texts, "x": x, "target": pd.qcut(signal + x, classes, labels=False)})
    problem, _, space = posed(frame, task="classification")
    family = space.families["naive_bayes" if loss == "naive_bayes" else "sparse_linear"]
    result = FoldJob(family.candidate({"loss": loss}, {"character_ngrams": 0, "word_ngrams": 1}), 0, 0)(
        problem
    )
    valid = problem.folds.splits[0].valid
    is_top = problem.labels.y[valid] == classes - 1
    best_alone = max(roc_auc_score(is_top, part[valid]) for part in (signal, x))
    assert max(roc_auc_score(is_top, p[:, -1]) for p in result.curve.predictions) > best_alone + 0.01


def test_a_search_on_text_without_spaces_is_saved_refitted_and_exported(in_process, tmp_path):
    def frame(rows, seed):
        texts, signal = documents(rows, CHINESE, "", seed)
        return pd.DataFrame({"text": texts, "target": signal})

    train, new = frame(600, 0), frame(100, 1)
    new.loc[0, "text"] = None
    model = quick(max_trials=4, cv=3, run_dir=tmp_path / "run").fit(train)
    assert {"text_words_svm", "text_scores_lightgbm"} <= set(model.leaderboard()["name"])
    assert r2_score(new["target"], model.predict(new)) > 0.7
    np.testing.assert_allclose(AutoModel.load(tmp_path / "run").predict(new), model.predict(new))
    assert r2_score(new["target"], model.refit(train).predict(new)) > 0.7
    model.export(tmp_path / "model.onnx")
    session = import_onnxruntime().InferenceSession(tmp_path / "model.onnx")
    for rows in (new, new[:1], new[:0]):
        (values,) = session.run(None, {"text": rows["text"].fillna("").to_numpy(object)})
        np.testing.assert_allclose(values, model.predict(rows))


def test_text_leads_the_portfolio_as_far_as_it_fills_the_row():
    texts, signal = documents(200)
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("x")

    def names(frame, **arguments):
        problem, traits, space = posed(frame.assign(target=signal > 0), **arguments)
        kept = narrowed(space, traits, problem.labels.objective)
        return {entry.candidate.name for entry in kept.portfolio}

    alone, general = pd.DataFrame({"t": texts}), names(numbers)
    assert names(alone) & general == {"quick_lightgbm", "prior"}
    assert "catboost" in names(alone, families=["catboost", "sparse_linear"])
    assert names(numbers.assign(t=texts)) >= general | names(alone)
    assert names(numbers.assign(t=[text[:15] for text in texts])) - general == {"text_scores_lightgbm"}


def _random(rng, alphabet, size):
    return "".join(rng.choice(list(alphabet), size))


def _name(rng, n):
    return "".join(
        rng.choice(["an", "ber", "son", "ko", "vich", "mar", "tin", "ez", "ova", "li", "stein"], 5)
    )


STRINGS = {
    "name": ("text", _name),
    "email": (
        "text",
        lambda rng, n: f"u{n * 6181 % 10_007}@{rng.choice(['mail.example', 'shop.test', 'uni.invalid'])}",
    ),
    "ticket": (
        "text",
        lambda rng, n: f"{rng.choice(['PC', 'SOTON/O.Q.', 'CA.', ''])}{n * 18_547 % 30_011}",
    ),
    "user_id": ("ignore", _name),
    "random": ("ignore", lambda rng, n: str(uuid.UUID(bytes=rng.bytes(16), version=4))),
    "token": (
        "ignore",
        lambda rng, n: _random(rng, LATIN + LATIN.upper() + "0123456789-_", rng.integers(8, 20)),
    ),
    "customer": ("ignore", lambda rng, n: f"{rng.integers(10_000):04}-{_random(rng, LATIN.upper(), 5)}"),
    "counter": ("ignore", lambda rng, n: f"{n}_row_{7 * n}.jpg"),
    "sorted": ("ignore", lambda rng, n: f"{('train', 'valid', 'test')[n // 70 % 3]}_{n}"),
    "phrase": ("ignore", lambda rng, n: f"Case No. {10**6 - 31 * n}"),
    "unspaced": ("ignore", lambda rng, n: f"订单{n}"),
    "measures": ("text", lambda rng, n: f"{rng.integers(90)} rooms on {rng.integers(90)} floors"),
    "numbered": ("text", lambda rng, n: f"{n}. Ask {_name(rng, n)} today"),
    "hexadecimal": ("ignore", lambda rng, n: f"x{n:x}"),
    "stamped": ("ignore", lambda rng, n: f"{1_700_000_000 + 977 * n:x}{rng.bytes(8).hex()}"),
    "alias": ("ignore", lambda rng, n: f"{_random(rng, LATIN, rng.integers(6, 12))}@example.com"),
}


@pytest.mark.parametrize("rows", [200, 3000])
def test_messy_strings_are_text_and_identifiers_are_dropped(rows):
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame({name: [make(rng, n) for n in range(rows)] for name, (_, make) in STRINGS.items()})
    schema = prepare(frame.assign(target=rng.normal(size=rows)), None, Roles()).schema
    assert {column.name: column.kind for column in schema} == {
        name: kind for name, (kind, _) in STRINGS.items()
    }


def test_a_file_name_that_gives_the_target_away_is_named():
    animals = np.random.default_rng(0).choice(["cat", "horse", "pigeon"], 300)
    frame = pd.DataFrame(
        {"file": [f"{animal}_{n * 6181 % 10_007}.jpg" for n, animal in enumerate(animals)], "target": animals}
    )
    assert "'file' gives the target away" in prepare(frame, None, Roles()).warnings[0]
