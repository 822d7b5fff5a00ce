"""Click logs and streamed files.

python -m benchmarks.special.clicks DATA [--budget 60] [--only SET] [--rows N] [--peer-python PYTHON]

The sets: avazu_15k and skin_segmentation from DATA; one_pass, FTRL against its peers on a generated log;
and log, the whole search on that log. Vowpal Wabbit runs if PYTHON has the package vowpalwabbit.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegressionCV, SGDClassifier
from sklearn.metrics import log_loss, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from automl import AutoModel
from benchmarks.monitor import watch
from benchmarks.processes import running
from benchmarks.special.click_log import TARGET, TEST_ROWS, cached

_HASH_BITS = 22


def say(line: str) -> None:
    print(line, flush=True)


def members(model: AutoModel) -> str:
    board = model.leaderboard().query("weight > 0").sort_values("weight", ascending=False)
    return ", ".join(f"{row.name} {row.weight:.2f}" for row in board.itertuples())


def avazu_15k(args: argparse.Namespace) -> None:
    train, test = (pd.read_parquet(args.data / "avazu_15k" / f"{part}.parquet") for part in ("train", "test"))
    y, started = test.pop(TARGET), time.perf_counter()
    model = AutoModel("log_loss", target=TARGET, time_budget=args.budget, verbose=False).fit(train)
    seconds, loss = time.perf_counter() - started, log_loss(y, model.predict_proba(test))
    say(f"avazu_15k: log loss {loss:.4f} (CV {model.cv_score_:.4f}) in {seconds:.0f} s; {members(model)}")
    logistic = LogisticRegressionCV(
        Cs=[0.03, 0.1, 0.3], cv=3, l1_ratios=[0], scoring="neg_log_loss", use_legacy_attributes=False
    )
    peer = make_pipeline(OneHotEncoder(handle_unknown="ignore"), logistic)
    peer.fit(train.drop(columns=TARGET), train[TARGET])
    say(f"avazu_15k, one-hot logistic regression: log loss {log_loss(y, peer.predict_proba(test)):.4f}")


def skin_segmentation(args: argparse.Namespace) -> None:
    """Sorted by its label again, as it was published."""
    folder = args.data / "skin_segmentation"
    test = pd.read_parquet(folder / "test.parquet")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        path = Path(scratch, "skin.csv")
        pd.read_parquet(folder / "train.parquet").sort_values("skin", kind="stable").to_csv(path, index=False)
        for name, space in (("as it comes", None), ("linear in B, G, R alone", {"pegasos": {"bins": 0}})):
            model = AutoModel(
                "balanced_accuracy", target="skin", families=["pegasos"], space=space, max_trials=1
            )
            started = time.perf_counter()
            model.set_params(stream=True, time_budget=args.budget, n_jobs=1, verbose=False).fit(path)
            seconds = time.perf_counter() - started
            skin = test["skin"].value_counts().idxmin()
            right = recall_score(test["skin"] == skin, model.predict(test) == skin, average=None)
            say(f"skin_segmentation, {name}: {right[1]:.1%} of skin, {right[0]:.1%} of rest, {seconds:.1f} s")


def _streamed(args: argparse.Namespace, rows: int, name: str, *options: object) -> AutoModel:
    """By the command line, in a process of its own. Its time includes starting Python and saving."""
    path, test = cached(args.cache, rows), cached(args.cache, TEST_ROWS, 0)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        saved = Path(scratch, "clicks.automl")
        command = [sys.executable, "-m", "automl", "fit", path, "-t", TARGET, "-m", "log_loss", "--stream"]
        started = time.perf_counter()
        with running([*command, "-o", saved, *options]) as process:
            samples = watch(process, with_memory=True)
        seconds, model = time.perf_counter() - started, AutoModel.load(saved)
    loss = log_loss(pd.read_csv(test, usecols=[TARGET])[TARGET], model.predict_proba(test))
    pss, rss = (max(getattr(sample, kind) for sample in samples) / 1e9 for kind in ("pss", "rss"))
    say(
        f"{name}, {rows:,} rows: {seconds:.1f} s ({samples[-1].cpu_s:.1f} s of CPU), log loss {loss:.5f}, "
        f"peak over all processes {pss:.2f} GB PSS, {rss:.2f} GB RSS"
    )
    return model


def log(args: argparse.Namespace) -> None:
    model = _streamed(args, args.rows, "whole search", "--time-budget", args.log_budget)
    say(model.leaderboard()[["name", "features", "score", "seconds", "weight"]].head(12).to_string())


def one_pass(args: argparse.Namespace) -> None:
    rows = min(args.peer_rows or args.rows, args.rows)
    if rows < args.rows:
        say(f"Limited by --peer-rows: all systems below read a log of {rows:,} rows, not {args.rows:,}.")
    only_ftrl = "--families", "ftrl", "--max-trials", 1, "--time-budget", "none", "--n-jobs", 1
    _streamed(args, rows, "one FTRL pass, with its sampling and validation", *only_ftrl)
    path, test = cached(args.cache, rows), cached(args.cache, TEST_ROWS, 0)
    _scikit_learn(path, test)
    if args.peer_python:
        _vowpal_wabbit(path, test, args.peer_python)


def _tokens(path: Path) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
    """Labels, and each column's "name=value". The peers get Arrow's reader too."""
    with path.open() as file:
        names = file.readline().strip().split(",")
    as_text = pyarrow.csv.ConvertOptions(column_types={name: pa.string() for name in names if name != TARGET})
    for part in pyarrow.csv.open_csv(path, pyarrow.csv.ReadOptions(block_size=2**23), None, as_text):
        tokens = [pc.binary_join_element_wise(name, part[name], "=") for name in names if name != TARGET]
        yield part[TARGET].to_numpy(), tokens


def _scikit_learn(path: Path, test: Path) -> None:
    hasher = FeatureHasher(2**_HASH_BITS, input_type="string")
    # Its default step sizes give a far worse loss.
    model = SGDClassifier("log_loss", alpha=1e-7, learning_rate="constant", eta0=0.01, random_state=0)

    def hashed(tokens: list[pa.Array]) -> object:
        return hasher.transform(
            zip(*(column.to_numpy(zero_copy_only=False) for column in tokens), strict=True)
        )

    started, cpu = time.perf_counter(), time.process_time()
    for y, tokens in _tokens(path):
        model.partial_fit(hashed(tokens), y, classes=[0, 1])
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    y, p = zip(*((y, model.predict_proba(hashed(tokens))[:, 1]) for y, tokens in _tokens(test)), strict=True)
    loss = log_loss(np.concatenate(y), np.concatenate(p))
    say(f"FeatureHasher with SGD: {seconds:.1f} s ({cpu:.1f} s of CPU), log loss {loss:.5f}")


def _vowpal_wabbit(path: Path, test: Path, python: Path) -> None:
    def converted(source: Path, target: Path) -> Path:
        with target.open("wb") as file:
            for y, tokens in _tokens(source):
                lines = pc.binary_join_element_wise(pc.if_else(pa.array(y == 1), "1 |", "-1 |"), *tokens, " ")
                options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
                pyarrow.csv.write_csv(pa.table({"line": lines}), file, options)
        return target

    def run(*options: object) -> None:
        subprocess.run(list(map(str, [python, "-m", "vowpalwabbit", "--quiet", *options])), check=True)

    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        model, scores = Path(scratch, "model"), Path(scratch, "scores")
        started = time.perf_counter()
        train = converted(path, Path(scratch, "train"))
        ready = time.perf_counter()
        settings = "--ftrl", "--ftrl_alpha", 0.05, "--ftrl_beta", 1, "--l2", 1, "-b", _HASH_BITS
        run("-d", train, "--loss_function", "logistic", *settings, "-f", model)
        ended = time.perf_counter()
        run("-d", converted(test, Path(scratch, "test")), "-t", "-i", model, "-p", scores)
        loss = log_loss(pd.read_csv(test, usecols=[TARGET])[TARGET], 1 / (1 + np.exp(-np.loadtxt(scores))))
    say(
        f"Vowpal Wabbit's FTRL, without pairs: {ended - ready:.1f} s after {ready - started:.1f} s "
        f"of converting to its format, log loss {loss:.5f}"
    )


def main(argv: Sequence[str] | None = None) -> None:
    sets = {run.__name__: run for run in (avazu_15k, skin_segmentation, one_pass, log)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--only", choices=sets, action="append")
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the generated log")
    parser.add_argument("--peer-rows", type=int, help="run one_pass on a log of only so many rows")
    parser.add_argument("--log-budget", type=float, default=180, help="seconds for the search on the log")
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "automl-click-logs"))
    args = parser.parse_args(argv)
    for name in args.only or sets:
        sets[name](args)


if __name__ == "__main__":
    main()
