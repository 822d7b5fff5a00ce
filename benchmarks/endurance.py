"""One long run with a run folder: the driver's memory, the disk use and the test loss as it goes.

python -m benchmarks.endurance DATASET_FOLDER --budget 3600 --max-disk 1GB
"""

import argparse
import multiprocessing
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from automl import AutoModel
from automl.store.status import read_status
from benchmarks.datasets import read_problem
from benchmarks.scoring import model_loss
from benchmarks.tables import markdown

SHARES = (1 / 12, 1 / 4, 1 / 2, 3 / 4)


def fit(args: argparse.Namespace, run_dir: Path) -> None:
    problem = read_problem(args.folder)
    model = AutoModel(problem.metric, target=problem.target, time_budget=args.budget, n_jobs=args.n_jobs)
    model.set_params(run_dir=run_dir, max_disk=args.max_disk).fit(args.folder / "train.parquet")


def disk_bytes(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*.*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budget", type=float, default=3600)
    parser.add_argument("--max-disk", default="1GB")
    parser.add_argument("--n-jobs", type=int)
    args = parser.parse_args()
    problem, test = read_problem(args.folder), pd.read_parquet(args.folder / "test.parquet")

    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        run_dir, rows = Path(scratch, "run"), []
        driver = multiprocessing.get_context("spawn").Process(target=fit, args=(args, run_dir))
        driver.start()
        started, process = time.monotonic(), psutil.Process(driver.pid)
        for until in (*(share * args.budget for share in SHARES), float("inf")):
            memory = disk = 0
            while driver.is_alive() and time.monotonic() - started < until:
                with suppress(psutil.NoSuchProcess):
                    memory, disk = max(memory, process.memory_info().rss), max(disk, disk_bytes(run_dir))
                driver.join(2)
            status, loss = read_status(run_dir), model_loss(AutoModel.load(run_dir), problem, test)
            figures = [
                f"{status.elapsed:.0f}",
                str(status.trials),
                f"{memory / 1e9:.2f}",
                f"{disk / 1e9:.2f}",
            ]
            rows.append([*figures, f"{loss:.5g}"])
            print(*rows[-1], flush=True)
    print(markdown(["seconds", "trials", "peak driver RSS (GB)", "peak disk (GB)", "test loss"], rows))


if __name__ == "__main__":
    main()
