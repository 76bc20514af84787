"""Records of finished work. One that is damaged, or whose files have changed, counts as absent."""

import json
from collections.abc import Iterable

import xxhash

from shardwright.formats.documents import Json
from shardwright.stores import read_if_exists, store_for

_MAGIC = b"SWCKPT\x00\x01"
_HEAD_SIZE = len(_MAGIC) + 16


def save(location: str, header: Json, body: bytes = b"", files: Iterable[str] = ()) -> None:
    """Write a checkpoint, with the sizes and times of the `files` that it depends on.

    It is not synced: its checksum shows if a crash has damaged it.
    """
    stats = {file: store_for(file).stat(file) for file in files}
    text = json.dumps({**header, "stats": stats}).encode()
    content = len(text).to_bytes(8) + text + body
    data = _MAGIC + xxhash.xxh3_64_digest(content) + content
    store_for(location).write(location, data, durable=False)


def load(location: str, *, check_files: bool = True) -> tuple[Json, bytes] | None:
    """Read a checkpoint's header and body, or give None if it is absent or no longer valid."""
    if (data := read_if_exists(location)) is None:
        return None
    if data[:16] != _MAGIC + xxhash.xxh3_64_digest(memoryview(data)[16:]):
        return None
    end = _HEAD_SIZE + int.from_bytes(data[16:_HEAD_SIZE])
    header = json.loads(data[_HEAD_SIZE:end])
    for file, stat in header.pop("stats").items() if check_files else ():
        if stat is None or store_for(file).stat(file) != tuple(stat):
            return None
    return header, data[end:]
