"""How much more memory this process and its children can take, and who is killed when there is none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

import psutil

_KILLED_FIRST = "1000"
# By controller, as /proc/self/cgroup names it: the limit, the usage, and the part of it that is idle cache.
_CONTROL_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_memory(root: Path = Path("/")) -> int:
    """In bytes: what the machine has free, or less under the limit of a container or a batch job."""
    return min([psutil.virtual_memory().available, *_room_under_limits(root)])


def volunteer_for_killing() -> None:
    """When memory runs out, Linux is to kill this process, a worker, and not the driver."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(_KILLED_FIRST)


@contextmanager
def driver_spared(root: Path = Path("/")) -> Iterator[None]:
    """Under `ray job submit` the driver is a Ray worker's child, and inherits being killed first."""
    own = root / "proc/self/oom_score_adj"
    with ExitStack() as undo:
        with suppress(OSError):
            if own.read_text().strip() == _KILLED_FIRST:
                # Without privileges, a process may go no lower than its container's first process.
                own.write_text(str(max(int((root / "proc/1/oom_score_adj").read_text()), 0)))
                undo.callback(own.write_text, _KILLED_FIRST)
        yield


def _room_under_limits(root: Path) -> Iterator[int]:
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controller, name in (line.split(":", 2) for line in memberships):
        if controller not in _CONTROL_GROUP_FILES:
            continue
        limit, usage, idle_cache = _CONTROL_GROUP_FILES[controller]
        group = PurePosixPath(name.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controller / ancestor
            # A container sees only some of its ancestors, and "max" means no limit.
            with suppress(OSError, ValueError):
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield room + int(statistics.get(idle_cache, 0))
