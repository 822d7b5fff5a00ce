"""The saved file: a zip of a JSON manifest, NumPy arrays and the libraries' native model files."""

import dataclasses
import json
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from enum import Enum
from importlib.metadata import version
from io import BytesIO
from os import PathLike, fsync
from pathlib import Path
from typing import Any

import numpy as np

from automl.errors import ModelFileError
from automl.predictor.result import Result
from automl.storable import CLASSES, TAGS

FORMAT = "automl-model"
FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


def save(result: Result, path: str | PathLike[str]) -> None:
    """Write beside the destination, then rename: a failure leaves any earlier file as it was."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: the folder {path.parent} does not exist.")
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                manifest = {
                    "format": FORMAT,
                    "format_version": FORMAT_VERSION,
                    "written_by": version("automl"),
                    "result": _Writer(archive).encode(result),
                }
                archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
            file.flush()
            fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | PathLike[str]) -> Result:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format"] != FORMAT:
                    raise ValueError(f"its format is {manifest['format']!r}")
                if manifest["format_version"] <= FORMAT_VERSION:
                    return _decode(manifest["result"], archive)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            KeyError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise ModelFileError(f"{path} is damaged, or is not a saved model: {error!r}") from error
    raise ModelFileError(
        f"{path} has format version {manifest['format_version']}, and this release reads up to "
        f"{FORMAT_VERSION}. Upgrade automl to open it."
    )


class _Writer:
    """Every JSON object that it emits has a "type", so no user's string is mistaken for structure."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._files = 0

    def encode(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return {"type": TAGS[type(value)], "value": value.value}
        if dataclasses.is_dataclass(value):
            fields = {
                field.name: self.encode(getattr(value, field.name)) for field in dataclasses.fields(value)
            }
            return {"type": TAGS[type(value)], "fields": fields}
        if isinstance(value, Mapping):
            return {"type": "dict", "fields": {key: self.encode(item) for key, item in value.items()}}
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"type": "strings", "shape": value.shape, "strings": value.ravel().tolist()}
        if isinstance(value, np.ndarray | bytes):
            return self._attach(value)
        return value.item() if isinstance(value, np.generic) else value

    def _attach(self, value: Any) -> dict[str, str]:
        self._files += 1
        kind, name = (
            ("bytes", f"{self._files}.bin") if isinstance(value, bytes) else ("array", f"{self._files}.npy")
        )
        with self._archive.open(name, "w", force_zip64=True) as file:
            if kind == "bytes":
                file.write(value)
            else:
                np.save(file, value, allow_pickle=False)
        return {"type": kind, "file": name}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "file" in value:
        content = archive.read(value["file"])  # whole, so that its checksum is verified
        return content if value["type"] == "bytes" else np.load(BytesIO(content), allow_pickle=False)
    if "strings" in value:
        return np.array(value["strings"], dtype=object).reshape(value["shape"])
    if "value" in value:
        return CLASSES[value["type"]](value["value"])
    fields = {key: _decode(item, archive) for key, item in value["fields"].items()}
    return fields if value["type"] == "dict" else CLASSES[value["type"]](**fields)
