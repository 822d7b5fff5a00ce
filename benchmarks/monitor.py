"""CPU time and memory of a process and all its descendants, sampled from outside."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil


@dataclass(frozen=True)
class Sample:
    at: float  # Wall clock, which the watched process can read too.
    cpu_s: float
    pss: int  # Shared pages are split among their users, so the sum is the memory really taken.
    rss: int  # Shared pages count once per process.


class ProcessTree:
    def __init__(self, pid: int, with_memory: bool) -> None:
        self._root = psutil.Process(pid)
        self._with_memory = with_memory
        self._last_cpu_s = {self._root: 0.0}

    def sample(self) -> Sample:
        with suppress(psutil.NoSuchProcess):
            for child in self._root.children(recursive=True):
                self._last_cpu_s.setdefault(child, 0.0)
        at, with_reaped, pss, rss = time.time(), 0.0, 0, 0
        for process in self._last_cpu_s:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                cpu = process.cpu_times()
                self._last_cpu_s[process] = cpu.user + cpu.system
                with_reaped += cpu.user + cpu.system + cpu.children_user + cpu.children_system
                if self._with_memory:
                    memory = process.memory_full_info()
                    pss += getattr(memory, "pss", memory.rss)  # Only Linux reports PSS.
                    rss += memory.rss
        # Two undercounts of children that exit: our last readings miss their final moments,
        # and the kernel credits a parent only with the children it waited for.
        return Sample(at, max(sum(self._last_cpu_s.values()), with_reaped), pss, rss)


def watch(process: subprocess.Popen[bytes], with_memory: bool) -> list[Sample]:
    """Sample until the process exits."""
    tree = ProcessTree(process.pid, with_memory)
    samples = []
    while process.poll() is None:
        samples.append(tree.sample())
        # Reading PSS walks the page tables, which takes CPU time from the fit.
        time.sleep(0.25 if with_memory else 0.1)
    return samples


def busy_share(samples: Sequence[Sample], start: float, end: float, cores: int) -> float:
    """The share of `cores` in use between two wall-clock times."""
    cpu_s = np.maximum.accumulate([sample.cpu_s for sample in samples])
    before, after = np.interp([start, end], [sample.at for sample in samples], cpu_s)
    return float((after - before) / ((end - start) * cores))
