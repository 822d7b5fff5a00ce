"""Text columns: two public sets beside a TF-IDF baseline and AutoGluon, and generated sets at scale.

python -m benchmarks.special.text DATA_FOLDER --budget 60 --peer-python PATH
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline, make_union

from benchmarks.datasets import read_problem
from benchmarks.processes import run_once
from benchmarks.systems import OURS

PUBLIC = ("ru_toxic", "sms_spam")
GENERATED = {"many_documents": (200_000, 30), "long_documents": (5_000, 2_000)}
"""Training rows, and the mean words in each."""
_WORDS, _TEST_ROWS = 50_000, 5_000


def documents(rows: int, mean_words: int) -> pd.DataFrame:
    """Made-up words with Zipf's frequencies. A tenth of them move the odds of the target."""
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(rng.choice(letters, size)) for size in rng.integers(2, 10, _WORDS)], object)
    shares, effects = 1 / np.arange(10, _WORDS + 10), rng.normal(size=_WORDS) * (rng.random(_WORDS) < 0.1)
    sizes = 1 + rng.geometric(1 / mean_words, rows)
    drawn = rng.choice(_WORDS, sizes.sum(), p=shares / shares.sum())
    effects -= np.average(effects, weights=shares)
    texts = np.split(drawn, np.cumsum(sizes)[:-1])
    odds = np.array([10 * effects[text].sum() / len(text) ** 0.5 for text in texts])
    return pd.DataFrame(
        {"text": [" ".join(words[text]) for text in texts], "target": (odds > rng.logistic(size=rows)) * 1}
    )


def write_generated(folder: Path, rows: int, mean_words: int) -> Path:
    frame = documents(rows + _TEST_ROWS, mean_words)
    folder.mkdir()
    frame[:rows].to_parquet(folder / "train.parquet")
    frame[rows:].to_parquet(folder / "test.parquet")
    (folder / "about.json").write_text('{"task": "binary", "target": "target"}')
    return folder


def baseline(folder: Path, *, characters: bool) -> None:
    target = read_problem(folder).target
    train, test = pd.read_parquet(folder / "train.parquet"), pd.read_parquet(folder / "test.parquet")
    (column,) = train.columns.drop(target)
    readers = [TfidfVectorizer(ngram_range=(1, 2 if characters else 1), min_df=2, sublinear_tf=True)]
    if characters:
        readers.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True))
    model = make_pipeline(make_union(*readers), LogisticRegression(C=10, solver="liblinear"))
    model.fit(train[column], train[target])
    auc = roc_auc_score(test[target], model.decision_function(test[column]))
    print(f"{folder.name}, TF-IDF and logistic regression: AUC {auc:.4f}", flush=True)


def measure(python: Path, folder: Path, system: str, budget: float, scratch: Path) -> None:
    r = run_once(python, folder, system, budget, scratch / "leaderboard.csv")
    figures = r.error or (
        f"AUC {1 - r.loss:.4f} in {r.fit_s} s; {r.row_ms} ms a row, {r.rows_per_s:,} rows/s, {r.size_mb} MB"
    )
    print(f"{folder.name}, {system}: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--only", nargs="+", choices=[*PUBLIC, *GENERATED], default=PUBLIC)
    parser.add_argument("--peer-python", type=Path, help="an interpreter that has AutoGluon")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for chosen in args.only:
            is_public = chosen in PUBLIC
            folder = (
                args.data / chosen if is_public else write_generated(scratch / chosen, *GENERATED[chosen])
            )
            measure(Path(sys.executable), folder, OURS, args.budget, scratch)
            baseline(folder, characters=is_public)
            if args.peer_python:
                measure(args.peer_python.absolute(), folder, "autogluon:medium", args.budget, scratch)


if __name__ == "__main__":
    main()
