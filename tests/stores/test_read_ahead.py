import io
import os
import tarfile
from itertools import count

import pytest

from shardwright.sources.archives import members
from shardwright.stores import read_ahead
from shardwright.stores.span import Span


def test_spans_are_asked_for_a_block_early_and_only_after_a_real_read(tmp_path, monkeypatch):
    (file := tmp_path / "file").write_bytes(bytes(10))
    sectors, events = iter([0, 0, 8, 16, 16]), []
    monkeypatch.setattr(read_ahead, "_sectors_read", lambda: next(sectors))
    monkeypatch.setattr(os, "posix_fadvise", lambda _, offset, *__: events.append(f"ask {offset}"))

    def spans_of(block):
        return [
            Span(str(tmp_path / "gone"), 0, 1),
            Span("gs://b/f", 0, 1),
            Span(str(file), block, 1),
        ]

    for block in read_ahead.ReadAhead().through(range(4), spans_of):
        events.append(f"read {block}")
    assert events == ["ask 1", "read 0", "ask 2", "read 1", "read 2", "read 3"]


@pytest.mark.parametrize(
    ("sectors_a_read", "size", "is_streamed"),
    [(8, 100_000, True), (0, 100_000, False), (8, 300_000, False)],
    ids=["uncached", "cached", "large members"],
)
def test_an_uncached_tar_of_small_members_is_listed_in_large_reads(
    tmp_path, monkeypatch, sectors_a_read, size, is_streamed
):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        for number in range(20):
            (member := tarfile.TarInfo(f"{number}")).size = size
            archive.addfile(member, io.BytesIO(bytes([number]) * size))
    lengths, read = [], Span.read
    monkeypatch.setattr(read_ahead, "_sectors_read", count(0, sectors_a_read).__next__)
    monkeypatch.setattr(Span, "read", lambda *given: lengths.append(given[2]) or read(*given))

    listed = list(members(str(path)))

    assert [read(span) for _, span in listed] == [bytes([n]) * size for n in range(20)]
    assert (len(lengths) < 10, max(lengths) > size) == (is_streamed, is_streamed)
