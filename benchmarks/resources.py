"""How well a fit uses the machine, watched from a separate process. Run it on an otherwise idle machine.

python -m benchmarks.resources busy DATASET_FOLDER --budget 60
python -m benchmarks.resources scale --rows 1000000 --columns 100 --budget 120
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from joblib import cpu_count

from benchmarks.monitor import Sample, busy_share, watch
from benchmarks.processes import running
from benchmarks.systems import OURS
from benchmarks.tables import markdown
from benchmarks.workloads import INFORMATIVE_COLUMNS, Fit, Job


def observe(job: Job, with_memory: bool) -> tuple[Fit, list[Sample]]:
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        answer = Path(scratch, "fit.json")
        command = [sys.executable, "-m", "benchmarks.workloads", json.dumps(asdict(job)), answer]
        with running(command) as process:
            samples = watch(process, with_memory)
        if not answer.exists():
            raise SystemExit(f"The {job.system} fit failed with exit status {process.returncode}.")
        return Fit(**json.loads(answer.read_text(encoding="utf-8"))), samples


def busy(system: str, folder: Path, budget: float) -> str:
    fit, samples = observe(Job(system, budget, folder=str(folder.absolute())), with_memory=False)
    if fit.first_model_s is None:
        raise SystemExit("No candidate was completed. Give a larger --budget.")
    cores = cpu_count()  # Unlike os.cpu_count, this respects a container's limit.
    share = busy_share(samples, fit.started + fit.first_model_s, fit.ended, cores)
    return (
        f"- First usable model: {fit.first_model_s:.2f} s\n"
        f"- Busy from then until fit returned: {share:.1%} of {cores} cores\n"
        f"- Fit time: {fit.ended - fit.started:.2f} s\n"
        f"- Test loss: {fit.loss:.5g}"
    )


def scale(systems: Sequence[str], rows: int, columns: int, budget: float) -> str:
    """Peak memory is over all processes during `fit`, and includes the caller's own table."""
    table = []
    for system in systems:
        fit, samples = observe(Job(system, budget, rows=rows, columns=columns), with_memory=True)
        # A very short fit can fall between two samples.
        during = [sample for sample in samples if fit.started <= sample.at <= fit.ended] or samples
        peaks = max(sample.pss for sample in during), max(sample.rss for sample in during)
        gigabytes = [f"{peak / 1e9:.2f}" for peak in peaks]
        table.append([system, f"{fit.ended - fit.started:.1f}", f"{fit.loss:.5g}", *gigabytes])
    return markdown(["system", "fit (s)", "1 - AUC", "peak PSS (GB)", "peak RSS (GB)"], table)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    busy_parser = commands.add_parser("busy", help="time to the first model, and core use after it")
    busy_parser.add_argument("folder", type=Path, help="one data set's folder")
    busy_parser.add_argument("--budget", type=float, default=60)
    scale_parser = commands.add_parser("scale", help="time, loss and peak memory on a large table")
    scale_parser.add_argument("--rows", type=int, default=1_000_000)
    scale_parser.add_argument("--columns", type=int, default=100)
    scale_parser.add_argument("--budget", type=float, default=120)
    for command in (busy_parser, scale_parser):
        command.add_argument("--cluster", help="our cluster argument, such as local")
    args = parser.parse_args(argv)

    ours = f"{OURS}:{args.cluster}" if args.cluster else OURS
    if args.command == "busy":
        print(busy(ours, args.folder, args.budget))
    elif args.columns < INFORMATIVE_COLUMNS:
        parser.error(f"--columns must be at least {INFORMATIVE_COLUMNS}: the target depends on that many")
    else:
        print(scale([ours, "lightgbm"], args.rows, args.columns, args.budget))


if __name__ == "__main__":
    main()
