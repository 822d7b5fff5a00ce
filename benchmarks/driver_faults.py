"""Kills a search's driver at random moments, resumes it, and checks that nothing was lost or repeated.

python -m benchmarks.driver_faults --kills 50
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from automl import AutoModel
from automl.store import journal, layout
from automl.store.status import read_status
from benchmarks.scoring import Outcome
from benchmarks.workloads import generate

SPACE = {"lightgbm": {"rounds": 40}}


def report(path: Path, result: dict[str, object]) -> None:
    with path.open("a") as file:
        file.write(f"{result['name']}\n")


def fit(folder: Path, trials: int) -> None:
    model = AutoModel(max_trials=trials, time_budget="1h", cv=3, run_dir=folder / "run", verbose=False)
    model.set_params(families=["lightgbm", "linear", "neighbours"], space=SPACE, n_jobs=2)
    model.set_params(callback=partial(report, folder / "reported")).fit(generate(600, 10, seed=0))


def kill_after(folder: Path, trials: int, seconds: float, results: int) -> bool:
    """Once this many new results are in, and so much later. False if the run finished first."""
    wanted = len(reported(folder)) + results
    driver = multiprocessing.get_context("spawn").Process(target=fit, args=(folder, trials))
    driver.start()
    while driver.is_alive() and len(reported(folder)) < wanted:
        driver.join(0.01)
    driver.join(seconds)
    if not driver.is_alive():
        assert driver.exitcode == 0, "The fit failed."
        return False
    workers = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    driver.join()
    deadline = time.monotonic() + 10
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline, "A worker outlived the driver."
        time.sleep(0.02)
    return True


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def reported(folder: Path) -> list[str]:
    return (folder / "reported").read_text().split() if (folder / "reported").exists() else []


def run_to_the_end(folder: Path, trials: int, kills: int, rng: random.Random) -> int:
    """Returns how often it was killed. A fifth of the kills come during start-up and resumption."""
    run, known, killed = folder / "run", {}, 0
    while killed < kills:
        moment = (rng.uniform(0, 2), 0) if killed % 5 == 4 else (rng.uniform(0, 1.5), 1)
        if not kill_after(folder, trials, *moment):
            break
        killed += 1
        now = {record.row.name: repr(record) for record in journal.read(run / layout.JOURNAL)}
        assert known.items() <= now.items(), "A recorded result was lost or changed."
        assert set(reported(folder)) <= now.keys(), "A result was reported but not recorded."
        known = now
        if (run / layout.MODEL).exists():
            assert known.keys() <= set(AutoModel.load(run).leaderboard()["name"])
            assert read_status(run).state != "running"
    else:
        kill_after(folder, trials, 3600, 0)

    model, test = AutoModel.load(run), generate(2000, 10, seed=1)
    names = model.leaderboard().query("not name.str.endswith('_stacker')")["name"]
    assert names.is_unique
    assert len(names) == trials
    assert known.keys() <= set(names)
    assert max(Counter(reported(folder)).values()) == 1, "A trial was counted twice."
    assert Outcome.of("binary", test["target"], model.predict_proba(test), [0, 1]).loss() < 0.35
    return killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--trials", type=int, default=80, help="in each run (default: 80)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, killed, runs = random.Random(args.seed), 0, 0
    while killed < args.kills:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
            killed += run_to_the_end(Path(scratch), args.trials, args.kills - killed, rng)
        runs += 1
    print(f"{killed} kills over {runs} runs: nothing lost, nothing counted twice, every run loadable.")


if __name__ == "__main__":
    main()
