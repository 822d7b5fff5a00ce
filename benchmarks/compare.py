"""Run us and, on request, the peers on a folder of data sets, and print the results side by side.

    python -m benchmarks.compare DATA_FOLDER --budget 60 --peers autogluon:medium lightgbm

Each data set is a folder with train.parquet, test.parquet and about.json (task, target, optional group).
Running the same command again does only what is missing or failed; use a new --output to measure afresh.
"""

import argparse
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import find_datasets
from benchmarks.processes import ROOT, peer_python, run_once
from benchmarks.results import Key, Result, append_result, latest, read_results
from benchmarks.systems import OURS, PEERS
from benchmarks.tables import label, side_by_side, summary


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, help="a folder of data sets")
    add("--budget", type=float, default=60, help="seconds for each of our fits (default: 60)")
    add("--only", nargs="+", default=[], metavar="NAME", help="run just these data sets")
    add("--cluster", help="our cluster argument, such as local")
    add("--peers", nargs="+", default=[], choices=PEERS, metavar="PEER", help=" ".join(PEERS))
    add("--peers-only", action="store_true", help="do not run us")
    add("--peer-budget", type=float, help="seconds for each peer's fit (default: ours)")
    add("--peer-python", help="an interpreter that has the peers (default: install them in .venv-peers)")
    add("--recorded", type=Path, help="earlier results of peers; those within the peer budget are used")
    add("--keep", type=Path, help="a folder for our models, for the prediction benchmarks")
    add("--output", type=Path, help="the results file (default: benchmarks/output/DATA-BUDGET.jsonl)")
    args = parser.parse_args(argv)

    try:
        args.folders = find_datasets(args.data, args.only)
    except ValueError as error:
        parser.error(str(error))
    if args.recorded and not args.recorded.is_file():
        parser.error(f"--recorded: there is no file {args.recorded}")
    if args.peer_python:
        if not (found := shutil.which(args.peer_python)):
            parser.error(f"--peer-python: there is no program {args.peer_python}")
        args.peer_python = Path(found).absolute()  # Resolving links would leave its virtual environment.
    args.ours = f"{OURS}:{args.cluster}" if args.cluster else OURS
    args.peer_budget = args.peer_budget or args.budget
    name = f"{args.data.resolve().name}-{args.budget:g}s.jsonl"
    args.output = args.output or ROOT / "benchmarks" / "output" / name
    return args


def is_peer(system: str) -> bool:
    return system.partition(":")[0] != OURS


def run_missing(args: argparse.Namespace, known: dict[Key, Result]) -> list[Result]:
    """Run, one at a time, whatever has no good result yet."""
    systems = [] if args.peers_only else [(args.ours, args.budget)]
    systems += [(peer, args.peer_budget) for peer in dict.fromkeys(args.peers)]
    done = {key for key, result in known.items() if not result.error}
    missing = [(f, name, s) for f in args.folders for name, s in systems if (f.name, name, s) not in done]

    results = []
    for number, (folder, system, budget) in enumerate(missing, start=1):
        python = (args.peer_python or peer_python()) if is_peer(system) else Path(sys.executable)
        leaderboard = args.output.with_name(f"{args.output.stem}-leaderboards") / f"{folder.name}.csv"
        result = run_once(python, folder, system, budget, leaderboard, args.keep)
        append_result(args.output, result)
        results.append(result)
        news = f"failed, {result.error}" if result.error else f"loss {result.loss:.5g} in {result.fit_s} s"
        print(f"[{number}/{len(missing)}] {folder.name}, {label(result)}: {news}", file=sys.stderr)
    return results


def main(argv: Sequence[str] | None = None) -> int:
    args = parse_arguments(argv)
    recorded = [r for r in read_results(args.recorded) if is_peer(r.system)] if args.recorded else []
    known = latest([*recorded, *read_results(args.output)])
    fresh = run_missing(args, known)

    names = {folder.name for folder in args.folders}
    results = [r for r in (known | latest(fresh)).values() if r.dataset in names]
    ours = [r for r in results if (r.system, r.budget_s) == (args.ours, args.budget)]
    peers = [r for r in results if is_peer(r.system) and r.budget_s <= args.peer_budget]
    peers.sort(key=lambda result: (result.system, result.budget_s))
    print(side_by_side([*ours, *peers]))
    if ours:
        print(f"\n{summary(ours, peers)}")
    return int(any(result.error for result in fresh))


if __name__ == "__main__":
    sys.exit(main())
