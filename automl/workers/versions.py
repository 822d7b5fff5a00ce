"""The versions that must be the same on the driver and on every node."""

import hashlib
import platform
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

# Those that fit models, or whose objects pass between a node and the driver. Any of the names will do.
_LIBRARIES = (
    ("automl",),
    ("catboost",),
    ("cloudpickle",),
    ("lightgbm",),
    ("numpy",),
    ("pandas",),
    ("scikit-learn",),
    ("scipy",),
    ("xgboost", "xgboost-cpu"),
)
_SOURCE = "automl source"


@cache
def installed_versions() -> dict[str, str]:
    """Read without importing the libraries."""
    libraries = {names[0]: _version(names) for names in _LIBRARIES}
    return {"Python": platform.python_version(), **libraries, _SOURCE: _source_digest()}


def differences(on_node: Mapping[str, str], on_driver: Mapping[str, str]) -> list[str]:
    """
    >>> differences({"numpy": "2.0.1", "scipy": "1.13"}, {"numpy": "2.3.0", "scipy": "1.13"})
    ['numpy is 2.0.1 there and 2.3.0 on the driver']
    """
    names = [name for name, version in on_driver.items() if on_node.get(name) != version]
    if _SOURCE not in names and "automl" in names:
        names.remove("automl")  # the same code, which one of them has without installing it
    return [f"{name} is {on_node.get(name)} there and {on_driver[name]} on the driver" for name in names]


def _version(names: tuple[str, ...]) -> str:
    found = (package.version for name in names for package in metadata.distributions(name=name))
    return next(found, "missing")


def _source_digest() -> str:
    """Two commits can share a version number."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:8]
