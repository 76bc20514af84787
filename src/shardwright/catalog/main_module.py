"""The hash of a definition in a notebook or a script, whose code no file tells in full.

It covers what would be sent to a worker: the methods, and the functions and values that they use.
"""

import os
import pickle
from types import CodeType, SimpleNamespace
from typing import Any

from xxhash import xxh3_128

from shardwright.definition import Dataset


def main_definition_hash(dataset: Dataset) -> list[str]:
    """Hash a definition from `__main__`. The list is empty for any other."""
    if all(kind.__module__ != "__main__" for kind in type(dataset).__mro__):
        return []
    import cloudpickle

    class Hasher(cloudpickle.Pickler):  # type: ignore[misc]
        """Leaves out what differs each time a cell is run: its file's name, and a class's id."""

        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):
                parts = (value.co_code, value.co_consts, value.co_names, value.co_varnames)
                return tuple, ((*parts, value.co_exceptiontable),)
            if isinstance(value, type) and value.__module__ == "__main__":
                return str, (value.__qualname__,), (value.__bases__, _members(value))
            return super().reducer_override(value)

    hashed = xxh3_128()
    try:
        Hasher(SimpleNamespace(write=hashed.update), protocol=5).dump(dataset)
    except (TypeError, pickle.PicklingError):  # It cannot be compared, so it counts as changed.
        return [os.urandom(16).hex()]
    return [hashed.hexdigest()]


def _members(kind: type) -> dict[str, Any]:
    """Give a class's own members, without those that Python adds to keep its books."""
    added = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")
    return {name: member for name, member in vars(kind).items() if name not in added}
