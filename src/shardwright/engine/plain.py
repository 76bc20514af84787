"""Serializing built-in values for work files.

Others may be able to write to a data dir, so nothing read from it is unpickled: that runs code.
"""

import marshal
from collections.abc import Sequence
from typing import Any

import numpy as np

#: The newest format that looks for no repeated objects, which is slow.
FORMAT = 2

_ATOMS = frozenset((bool, int, float, str, bytes, type(None)))


def dumps(value: Any) -> bytes:
    """Serialize a value that holds built-in types alone. See `builtins_of`."""
    return marshal.dumps(value, FORMAT)


def builtins_of(values: Sequence[Any]) -> Sequence[Any]:
    """Replace NumPy values and subclasses in a sequence, which marshal garbles or refuses."""
    if _ATOMS.issuperset(map(type, values)):
        return values
    return [value if type(value) in _ATOMS else _builtin(value) for value in values]


def _builtin(value: Any) -> Any:
    if isinstance(value, list):
        return list(builtins_of(value))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, tuple):
        return tuple(builtins_of(value))
    if isinstance(value, str):
        return "".join(value)  # `str` would give the name of an enum's member.
    kind: Any = next((kind for kind in (int, float, bytes) if isinstance(value, kind)), None)
    return kind(value) if kind else value
