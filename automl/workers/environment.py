"""The environment variables that worker processes start with."""

import os
import sys
from pathlib import Path

WORKER_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    # Otherwise glibc hands large temporaries back to the system, and pays page faults to get them again.
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


def child_environment() -> dict[str, str]:
    """For a single-threaded process on this machine that can import whatever the driver can."""
    import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    return {**os.environ, **WORKER_SETTINGS, "PYTHONPATH": import_path}
