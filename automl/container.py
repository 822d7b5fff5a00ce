"""Storable values in a zip: a manifest for people, the structure as JSON, and one block of bytes."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from fnmatch import fnmatchcase
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np

from automl.atomic import replacing
from automl.errors import ModelFileError
from automl.storable import CLASSES, Foreign, tag_of

FORMAT_VERSION = 2
_MANIFEST, _STRUCTURE, _BYTES = "manifest.json", "structure.json", "bytes.bin"
_ALIGNMENT = 16
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write(
    value: object, path: str | PathLike[str], kind: str, summary: Mapping[str, Any] = {}, *, small: bool
) -> None:
    """Atomically. A `small` file is compressed, which takes many times longer."""
    method = zipfile.ZIP_DEFLATED if small else zipfile.ZIP_STORED
    with replacing(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        manifest = {"format": f"automl-{kind}", "format_version": FORMAT_VERSION, **summary}
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
        with archive.open(_BYTES, "w", force_zip64=True) as block:
            structure = _Encoder(block).encode(value)
        archive.writestr(_STRUCTURE, json.dumps(structure, separators=(",", ":")))


def read(path: str | PathLike[str], kind: str, trusted: Collection[str] = ()) -> Any:
    """No code from the file is run. Types from outside this package must be named in `trusted`."""
    with _opened(path, kind) as (archive, _):
        # Read whole, so that the checksum is verified.
        decoder = _Decoder(archive.read(_BYTES), path, trusted)
        return decoder.decode(json.loads(archive.read(_STRUCTURE)))


def read_manifest(path: str | PathLike[str], kind: str) -> Mapping[str, Any]:
    with _opened(path, kind) as (_, manifest):
        return manifest


@contextmanager
def _opened(path: str | PathLike[str], kind: str) -> Iterator[tuple[zipfile.ZipFile, Mapping[str, Any]]]:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                check_format(manifest := json.loads(archive.read(_MANIFEST)), kind, path)
                yield archive, manifest
        except ModelFileError:
            raise
        except _SIGNS_OF_DAMAGE as error:
            raise ModelFileError(f"{path} is damaged, or is not a saved {kind}: {error!r}") from error


def check_storable(value: object) -> None:
    _Encoder(BytesIO()).encode(value)


def check_format(manifest: Mapping[str, Any], kind: str, path: str | PathLike[str]) -> None:
    if manifest["format"] != f"automl-{kind}":
        raise ModelFileError(f"{path} is not a saved {kind}: its format is {manifest['format']!r}.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {manifest['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade automl to open it."
        )


class _Encoder:
    """Every JSON object that it emits has a "type", so no user's string is mistaken for structure.

    Dataclasses, arrays and bytes are numbered as they are finished; one that recurs is stored once.
    """

    def __init__(self, block: IO[bytes]) -> None:
        self._block, self._size = block, 0
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return {"type": tag_of(type(value)), "value": value.value}
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, Mapping):
            return {"type": "dict", "fields": {key: self.encode(item) for key, item in value.items()}}
        if id(value) in self._numbers:
            return {"type": "again", "number": self._numbers[id(value)]}
        encoded = self._encode_object(value)
        self._numbers[id(value)] = len(self._numbers)
        return encoded

    def _encode_object(self, value: Any) -> dict[str, Any]:
        if isinstance(value, bytes):
            return {"type": "bytes", "span": self._append(memoryview(value))}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"type": "strings", "shape": value.shape, "strings": value.ravel().tolist()}
        if isinstance(value, np.ndarray):
            span = self._append(value.ravel().view(np.uint8).data)
            return {"type": "array", "dtype": value.dtype.str, "shape": value.shape, "span": span}
        if not tag_of(type(value)):
            raise TypeError(f"A {type(value).__name__} cannot be saved: it is not marked @storable.")
        fields = {field.name: self.encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"type": tag_of(type(value)), "fields": fields}

    def _append(self, content: memoryview) -> tuple[int, int]:
        start = self._size + self._block.write(bytes(-self._size % _ALIGNMENT))
        self._size = start + self._block.write(content)
        return start, self._size


class _Decoder:
    def __init__(self, block: bytes, path: str | PathLike[str], trusted: Collection[str]) -> None:
        self._block, self._path = memoryview(block), path
        self._trusted = [trusted] if isinstance(trusted, str) else trusted
        self._objects: list[Any] = []

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(self.decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        if value["type"] == "dict":
            return {key: self.decode(item) for key, item in value["fields"].items()}
        if value["type"] == "again":
            return self._objects[value["number"]]
        if "value" in value:
            return self._class(value["type"])(value["value"])
        self._objects.append(self._decode_object(value))
        return self._objects[-1]

    def _decode_object(self, value: Mapping[str, Any]) -> Any:
        if value["type"] == "strings":
            return np.array(value["strings"], dtype=object).reshape(value["shape"])
        if "span" in value:
            content = self._block[slice(*value["span"])]
            if value["type"] == "bytes":
                return bytes(content)
            # A copy, so that one surviving array does not keep the whole block alive.
            return np.frombuffer(content, value["dtype"]).reshape(value["shape"]).copy()
        built = self._class(value["type"])(**{key: self.decode(v) for key, v in value["fields"].items()})
        foreign = built.foreign_types() if isinstance(built, Foreign) else []
        if untrusted := [name for name in foreign if not any(fnmatchcase(name, t) for t in self._trusted)]:
            raise ModelFileError(
                f"{self._path} holds types that could run code. If you trust its source, "
                f"load it with trusted={untrusted}."
            )
        return built

    def _class(self, tag: str) -> type:
        if tag not in CLASSES:
            raise ModelFileError(
                f"{self._path} holds a {tag!r}, which is not part of automl. "
                "If it is a plug-in, import the module that defines it first."
            )
        return CLASSES[tag]
