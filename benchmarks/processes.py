"""Fresh processes for the runs, and the environment in which the peers run."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from benchmarks.results import Result

ROOT = Path(__file__).resolve().parent.parent
PEER_REQUIREMENTS = ROOT / "benchmarks" / "peers-requirements.txt"
PEER_ENVIRONMENT = ROOT / ".venv-peers"


def peer_python() -> Path:
    """The peers' interpreter, installed on first use and again when their requirements change."""
    python = PEER_ENVIRONMENT / "bin" / "python"
    installed = PEER_ENVIRONMENT / "installed.txt"
    wanted = PEER_REQUIREMENTS.read_bytes()
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Installing the peers in {PEER_ENVIRONMENT}. This takes some minutes.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", PEER_ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", PEER_REQUIREMENTS], check=True)
        installed.write_bytes(wanted)
    return python


@contextmanager
def running(command: Sequence[object], log: IO[bytes] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command in the checkout, and leave none of its processes to compete with the next run."""
    # Its own process group also keeps Ctrl-C from reaching a fit, which would return early and be recorded.
    process = subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=log, stderr=log, process_group=0)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_once(
    python: Path, folder: Path, system: str, budget: float, leaderboard: Path, keep: Path | None = None
) -> Result:
    """Measure in a fresh process. A crash or a hang becomes a failed result."""
    patience = 3 * budget + 600
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        answer, log_path = Path(scratch, "result.json"), Path(scratch, "log")
        arguments = [folder.absolute(), system, budget, leaderboard.absolute(), answer]
        arguments += [keep.absolute()] if keep else []
        command = [python, "-m", "benchmarks.measure", *arguments]
        with log_path.open("wb") as log, running(command, log) as process:
            try:
                ending = f"exit status {process.wait(patience)}"
            except subprocess.TimeoutExpired:
                ending = f"still running after {patience:g} s"
        if answer.exists():
            return Result.from_json(answer.read_text(encoding="utf-8"))
        output = log_path.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    print(*output[-30:], sep="\n", file=sys.stderr)
    return Result(folder.name, system, budget, error=": ".join([ending, *output[-1:]]))
