"""The program that hosts a private Ray. Its arguments are the CPU count and the private folder."""

import shutil
import sys
from pathlib import Path


def main(cpus: int, home: Path) -> None:
    import ray

    # Unlike `ray start`, a head made by ray.init posts no report when usage statistics are off.
    ray.init("local", num_cpus=cpus, num_gpus=0, include_dashboard=False, log_to_driver=False)
    draft = home / "address.draft"
    draft.write_text(ray.get_runtime_context().gcs_address)
    draft.rename(home / "address")

    # Input ends only if the driver dies without stopping us.
    sys.stdin.read()
    ray.shutdown()
    shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
