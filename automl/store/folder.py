"""The one writer of a run folder."""

import errno
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from automl import container
from automl.atomic import DRAFTS, replacing
from automl.errors import RunFolderError
from automl.predictor import archive
from automl.predictor.result import Result
from automl.store import journal, layout
from automl.store.status import RunStatus

_HARMLESS = (layout.LOCK, DRAFTS, ".DS_Store", "lost+found")
# A reader that asks for the status holds the lock for a moment.
_LOCK_SECONDS = 0.5


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RunFolderError(
                f"The disk that holds {folder} is full. The results so far are kept: "
                "free some space or lower max_disk, then fit again with this run_dir."
            ) from error
        raise RunFolderError(f"Cannot write the run folder {folder}: {error}") from error


@contextmanager
def claimed(path: Path) -> Iterator["RunFolder"]:
    """Make or open the folder, and keep other writers out. The lock ends with the process."""
    lock = FileLock(path / layout.LOCK, timeout=_LOCK_SECONDS)
    with _explained(path):
        path.mkdir(parents=True, exist_ok=True)
        strangers = sorted(f.name for f in path.iterdir() if not any(map(f.match, _HARMLESS)))
        if layout.HEADER in strangers:
            layout.read_header(path)
        elif strangers:
            raise RunFolderError(
                f"{path} is not a run folder, and is not empty: it holds {strangers[0]!r}. "
                "Give run_dir a new or empty folder."
            )
        try:
            lock.acquire()
        except Timeout:
            raise RunFolderError(
                f"Another search is writing to {path}. Wait for it, or give run_dir another folder. "
                "AutoModel.load reads its best model so far."
            ) from None
    try:
        with _explained(path):
            folder = RunFolder(path)
        yield folder
    finally:
        lock.release()


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header = layout.read_header(path) if (path / layout.HEADER).exists() else None
        """As it was found. None for a new run."""
        parts = [path, *(path / part for part in layout.TRIAL_PARTS)]
        for draft in [draft for part in parts for draft in part.glob(DRAFTS)]:
            draft.unlink()
        self._sizes = {f: f.stat().st_size for part in parts for f in part.glob("*") if f.is_file()}
        self.size = sum(self._sizes.values())

    def size_of(self, name: str) -> int:
        return self._sizes.get(self.path / name, 0)

    def trial_size(self, number: int) -> int:
        return sum(self._sizes.get(layout.trial_file(self.path, p, number), 0) for p in layout.TRIAL_PARTS)

    def stored_numbers(self, part: str) -> list[int]:
        return [int(f.stem) for f in self._sizes if f.parent.name == part and f.stem.isdecimal()]

    def begin(self, header: Mapping[str, Any], data: object) -> None:
        """The header goes first, since it is what makes the folder ours."""
        self._write_json(
            layout.HEADER, {"format": "automl-run", "format_version": container.FORMAT_VERSION, **header}
        )
        self.write_data(data)

    def write_data(self, data: object) -> None:
        with self._writing(self.path / layout.DATA) as path:
            for part in layout.TRIAL_PARTS:
                (self.path / part).mkdir(exist_ok=True)
            container.write(data, path, "data", small=False)

    def write_trial(self, part: str, number: int, value: object) -> None:
        with self._writing(layout.trial_file(self.path, part, number)) as path:
            container.write(value, path, part, small=False)

    def write_record(self, record: journal.Record) -> None:
        with self._writing(self.path / layout.JOURNAL) as path:
            journal.append(path, record)

    def write_model(self, result: Result) -> None:
        with self._writing(self.path / layout.MODEL) as path:
            archive.save(result, path, small=False)

    def write_status(self, status: RunStatus) -> None:
        with self._writing(self.path / layout.JOURNAL) as path:
            journal.sync(path)
        self._write_json(layout.STATUS, vars(status))

    def write_dashboard(self, lines: Iterable[Mapping[str, Any]], *, afresh: bool) -> None:
        with self._writing(self.path / layout.DASHBOARD) as path, path.open("w" if afresh else "a") as file:
            file.writelines(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines)

    def remove_trial(self, part: str, number: int) -> None:
        if (path := layout.trial_file(self.path, part, number)) in self._sizes:
            with _explained(self.path):
                path.unlink(missing_ok=True)
            self.size -= self._sizes.pop(path)

    def _write_json(self, name: str, value: object) -> None:
        with self._writing(self.path / name) as path, replacing(path) as file:
            file.write(json.dumps(value, indent=1).encode())

    @contextmanager
    def _writing(self, path: Path) -> Iterator[Path]:
        with _explained(self.path):
            yield path
            size = path.stat().st_size
        self.size += size - self._sizes.get(path, 0)
        self._sizes[path] = size
