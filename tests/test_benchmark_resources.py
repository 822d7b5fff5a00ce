import sys
import tracemalloc

import pytest

from benchmarks.monitor import Sample, busy_share, watch
from benchmarks.processes import running
from benchmarks.workloads import generate

PARENT_OF_TWO_BRIEF_CHILDREN = """
import subprocess, sys, time
child = "import time\\nblock = b'x' * 100_000_000\\nwhile time.process_time() < 0.6: pass"
for _ in range(2):
    subprocess.run([sys.executable, "-c", child])
time.sleep(0.6)
"""


def test_monitor_counts_children_that_have_exited() -> None:
    with running([sys.executable, "-c", PARENT_OF_TWO_BRIEF_CHILDREN]) as process:
        samples = watch(process, with_memory=True)
    assert 1.15 < samples[-1].cpu_s < 1.7
    assert 100e6 < max(sample.pss for sample in samples) <= max(sample.rss for sample in samples) < 190e6


def test_busy_share_covers_only_the_window() -> None:
    samples = [Sample(at, cpu_s, 0, 0) for at, cpu_s in [(0, 0), (10, 1), (20, 19), (30, 19)]]
    assert busy_share(samples, 10, 20, cores=2) == pytest.approx(0.9)
    assert busy_share(samples, 15, 25, cores=2) == pytest.approx(0.45)


def test_generated_table_is_never_copied() -> None:
    tracemalloc.start()
    frame = generate(20_000, 100, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frame.shape == (20_000, 101)
    assert frame["target"].mean() == pytest.approx(0.5, abs=0.1)
    assert peak < 1.1 * 20_000 * 100 * 8
