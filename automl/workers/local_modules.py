"""Pickles the user's own code by value, for machines that do not have it."""

import pickle
import site
import sys
import sysconfig
from contextlib import ExitStack
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType

import cloudpickle


def pickle_with_code(value: object, arrays: list[pickle.PickleBuffer] | None = None) -> bytes:
    """Given `arrays`, the contents of arrays go there uncopied instead of into the pickle."""
    try:
        with ExitStack() as undo:
            already = cloudpickle.list_registry_pickle_by_value()
            for name, module in _local_modules(len(sys.modules)).items():
                if name not in already and sys.modules.get(name) is module:
                    cloudpickle.register_pickle_by_value(module)
                    undo.callback(cloudpickle.unregister_pickle_by_value, module)
            return _dump(value, arrays)
    except (TypeError, pickle.PicklingError):
        # The code refers to a lock or the like. Nodes that have its module can still run it.
        return _dump(value, arrays)


def _dump(value: object, arrays: list[pickle.PickleBuffer] | None) -> bytes:
    if arrays is None:
        return cloudpickle.dumps(value)
    arrays.clear()
    return cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)


@lru_cache(maxsize=1)
def _local_modules(_module_count: int) -> dict[str, ModuleType]:
    """The imported modules that are neither installed, nor ours, nor part of a compiled package."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    found, not_sent = {}, {"automl", "__main__"}
    for name, module in sys.modules.copy().items():
        # A subclass may be a module that loads lazily, which a look at it would wake.
        attributes = vars(module) if type(module) is ModuleType else {}
        file = attributes.get("__file__")
        if not isinstance(file, str) or attributes.get("__name__") != name:
            continue
        if file.endswith(tuple(EXTENSION_SUFFIXES)):
            not_sent.add(name.partition(".")[0])
        elif not file.startswith(installed) and "site-packages" not in file:
            found[name] = module
    return {name: module for name, module in found.items() if name.partition(".")[0] not in not_sent}
