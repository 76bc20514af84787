"""Protocol buffer integers, one at a time and in NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SMALL = [bytes([value]) for value in range(128)]
_MASK = (1 << 64) - 1
# Below this many, a Python loop beats NumPy's fixed costs.
_FEW = 24


def encode(value: int) -> bytes:
    """Encode one integer. A negative one takes ten bytes."""
    if 0 <= value < 128:
        return _SMALL[value]
    if 0 < value < 1 << 14:
        return (value >> 7 << 8 | value & 127 | 128).to_bytes(2, "little")
    value &= _MASK
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


def decode(data: bytes, position: int) -> tuple[int, int]:
    """Decode the unsigned value at `position`, and give the position after it too."""
    value = shift = 0
    while shift < 70:
        byte = data[position]
        position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value & _MASK, position
        shift += 7
    raise ValueError("an integer is longer than ten bytes")


def encode_array(values: NDArray[np.int64]) -> bytes:
    """Encode integers as one packed list."""
    if values.size < _FEW:
        return b"".join(map(encode, values.ravel().tolist()))
    groups, used = _groups(values)
    return groups.ravel().compress(used.ravel()).tobytes()


def encode_each(values: NDArray[np.int64]) -> list[bytes]:
    """Encode each integer by itself."""
    groups, _ = _groups(values)
    # NumPy's strings drop the zero bytes at their end, and only 0 itself ends in one.
    return [each or b"\0" for each in groups.view(f"S{groups.shape[1]}").ravel().tolist()]


def encode_joined(values: NDArray[np.int64], offsets: NDArray[np.int64]) -> tuple[bytes, Any]:
    """Encode integers as one packed list, and turn offsets among them into offsets in it."""
    data = encode_array(values)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) < 128)
    return data, np.append(-1, ends)[offsets] + 1


def _groups(values: NDArray[np.int64]) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Give a zero-padded row of bytes for each value, and a mask of the bytes in use."""
    unsigned = values.ravel().view(np.uint64)
    width = max(-(-int(unsigned.max()).bit_length() // 7), 1)
    groups = np.empty((unsigned.size, width), np.uint8)
    used = np.ones(groups.shape, bool)
    for column in range(width):
        groups[:, column] = unsigned.astype(np.uint8) & 127
        if column + 1 < width:
            unsigned = unsigned >> np.uint64(7)
            used[:, column + 1] = more = unsigned > 0
            groups[:, column] |= more.view(np.uint8) << 7
    return groups, used


def decode_array(data: bytes) -> NDArray[np.int64]:
    """Decode a packed list of signed integers."""
    if len(data) < _FEW:
        values, position = [], 0
        while position < len(data):
            value, position = decode(data, position)
            values.append(value - (value >> 63 << 64))
        return np.array(values, np.int64)
    groups = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(groups < 128)
    widths = np.diff(ends, prepend=-1)
    if groups[-1] >= 128 or widths.max() > 10:
        raise ValueError("a list of integers is malformed")
    result = groups[ends].astype(np.uint64)
    for back in range(1, int(widths.max())):
        longer = widths > back
        result[longer] = result[longer] << np.uint64(7) | groups[ends[longer] - back] & 127
    return result.view(np.int64)
