import io
import os
import random
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwright.errors import SourceError
from shardwright.sources.archives import (
    compression,
    groups,
    is_random_access,
    limits,
    members,
    open_decompressed,
    stream,
)
from shardwright.sources.archives.zips import zip_names
from shardwright.stores import store_for
from shardwright.stores.span import Span
from support.packing import COMPRESSORS, KINDS, archive_bytes, pack, put, tar_bytes

FILES = {"a/one.txt": b"1" * 700, "a/ü.bin": random.Random(0).randbytes(600_000), "z": b""}


def listed(source):
    return {name: span.read() for name, span in members(source)}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_found_by_content(tmp_path, kind):
    source = pack(tmp_path / "no-suffix", FILES, kind)
    assert list(stream(source)) == list(FILES.items())
    assert is_random_access(source) == (kind in ("tar", "folder"))
    if is_random_access(source):
        assert listed(source) == FILES
    else:
        with pytest.raises(SourceError, match="Unpack it first"):
            members(source)


@pytest.mark.parametrize("kind", ["tar", "gz", "zip"])
def test_an_archive_inside_a_tar(tmp_path, kind):
    (inner,) = members(pack(tmp_path / "outer", {"inner": archive_bytes(FILES, kind)}))
    assert dict(stream(inner.span)) == FILES


@pytest.mark.parametrize("kind", ["tar", "gz", "zip"])
def test_prefixes_and_litter_change_nothing(tmp_path, kind):
    litter = ["a/._x", "__MACOSX/a/x", ".DS_Store", "a/Thumbs.db", "a/", "./"]
    files = {"./a/x": b"x", "a\\y": b"y", "/a//z": b"z", "_kept": b"k"} | dict.fromkeys(litter, b"")
    found = dict(stream(pack(tmp_path / "archive", files, kind)))
    assert found == {"a/x": b"x", "a/y": b"y", "a/z": b"z", "_kept": b"k"}


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x"])
def test_a_name_that_leads_out_is_refused(tmp_path, name):
    with pytest.raises(SourceError, match="leads out"):
        list(stream(pack(tmp_path / "archive", {name: b"x"})))


@pytest.mark.slow
@given(
    files=st.dictionaries(
        st.lists(st.text("abé 中", min_size=1, max_size=40), min_size=1, max_size=5).map("/".join),
        st.binary(max_size=1100),
        min_size=1,
        max_size=5,
    ),
    format=st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
)
def test_what_tarfile_writes_is_read_back(tmp_path, files, format):
    source = put(tmp_path / "a.tar", tar_bytes(files, format))
    assert listed(source) == dict(stream(source)) == files


def unflagged_zip(path, name, extra=b""):
    """A zip with one file, whose name has these bytes and no UTF-8 flag."""
    entry, buffer = zipfile.ZipInfo("?" * len(name)), io.BytesIO()
    entry.extra = extra
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(entry, b"x")
    return put(path, buffer.getvalue().replace(b"?" * len(name), name))


def unicode_path_field(name, stored):
    data = struct.pack("<BI", 1, zlib.crc32(stored)) + name.encode()
    return struct.pack("<HH", 0x7075, len(data)) + data


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Käse/猫.png", "utf-8"), ("Käse/1.png", "cp850"), ("表/猫.png", "cp932")],
)
def test_zip_names_without_the_utf8_flag(tmp_path, name, encoding):
    stored = name.encode(encoding)
    extra = b"" if encoding == "utf-8" else unicode_path_field(name, stored) + bytes(4)
    source = unflagged_zip(tmp_path / "a.zip", stored, extra)
    assert list(stream(source)) == [(name, b"x")]
    assert zip_names(Span.of(source)) == [name]


@pytest.mark.parametrize("extra", [b"", unicode_path_field("before/renaming", b"another name")])
def test_a_zip_name_in_an_unstated_encoding_is_refused(tmp_path, extra):
    source = unflagged_zip(tmp_path / "a.zip", "猫/1.png".encode("cp932"), extra)
    with pytest.raises(SourceError, match=r"a\.zip.*not UTF-8.*unzip -O"):
        list(stream(source))


def test_names_do_not_depend_on_the_locale(tmp_path):
    name = "Käse/猫.png"
    sources = [pack(tmp_path / kind, {name: b"x"}, kind) for kind in ("tar", "gz", "zip", "folder")]
    sources.append(unflagged_zip(tmp_path / "unflagged", name.encode()))
    program = (
        "import sys; from shardwright.archives import stream\n"
        "print(sys.getfilesystemencoding(), ascii([dict(stream(s)) for s in sys.argv[1:]]))"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", program, *sources]
    printed = subprocess.check_output(command, env=os.environ | locale, text=True)
    assert printed == f"ascii {[{name: b'x'}] * len(sources)!a}\n"


def test_ustar_prefix(tmp_path):
    files = {"p" * 90 + "/" + "n" * 90: b"x"}
    assert listed(put(tmp_path / "a.tar", tar_bytes(files, tarfile.USTAR_FORMAT))) == files


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_member_over_eight_gibibytes(tmp_path, format):
    entry = tarfile.TarInfo("huge")
    entry.size = 9 << 30
    with open(tmp_path / "a.tar", "wb") as file:
        file.write(entry.tobuf(format))
        file.seek(entry.size, io.SEEK_CUR)
        file.write(tar_bytes({"next": b"x"}))
    source = str(tmp_path / "a.tar")
    assert [(name, span.length) for name, span in members(source)] == [
        ("huge", 9 << 30),
        ("next", 1),
    ]
    with pytest.raises(SourceError, match="read into memory"):
        next(stream(source))
    os.unlink(source)


@pytest.mark.parametrize(("kind", "read"), [("tar", listed), ("gz", lambda s: dict(stream(s)))])
def test_links_are_resolved_inside_the_archive_only(tmp_path, caplog, kind, read):
    files = {
        "d/early": {"type": tarfile.SYMTYPE, "linkname": "../hard"},
        "./real": b"data",
        "hard": {"type": tarfile.LNKTYPE, "linkname": "./real"},
        "outside": {"type": tarfile.SYMTYPE, "linkname": put(tmp_path / "beside", b"no")},
        "loop": {"type": tarfile.SYMTYPE, "linkname": "loop"},
    }
    assert read(pack(tmp_path / "a", files, kind)) == dict.fromkeys(
        ["real", "hard", "d/early"], b"data"
    )
    assert "'outside'" in caplog.text


def test_a_folder_follows_links_but_not_in_circles(tmp_path):
    folder = pack(tmp_path / "top", {"x": b"x", "._x": b""}, "folder")
    os.symlink(pack(tmp_path / "other", {"y": b"y"}, "folder"), f"{folder}/linked")
    os.symlink(folder, f"{folder}/circle")
    assert listed(folder) == {"linked/y": b"y", "x": b"x"}


WHOLE = tar_bytes({"first": b"1" * 600, "second": b"2" * 600})


@pytest.mark.parametrize("read", [members, stream])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (tar_bytes({}), "is empty"),
        (WHOLE[:2100], "cut short, inside its member 'second'"),
        (WHOLE[:1536], "cut short: it stops at 'first'"),
        (WHOLE[:1536] + b"?" + WHOLE[1537:], "no header at byte 1,536"),
        (WHOLE[:1536] + bytes(512) + WHOLE[2048:], "is blank"),
        (b"<html>" * 200, "not a tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_tar_is_named(tmp_path, read, data, words):
    with pytest.raises(SourceError, match=rf"bad\.tar.*{words}"):
        list(read(put(tmp_path / "bad.tar", data)))


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_single_files_in_several_frames_and_cut(tmp_path, kind):
    data = COMPRESSORS[kind](b"one") + COMPRESSORS[kind](FILES["a/ü.bin"])
    with open_decompressed(put(tmp_path / "whole", data)) as file:
        assert file.read() == b"one" + FILES["a/ü.bin"]
    with open_decompressed(put(tmp_path / "cut", data[:-9])) as file, pytest.raises(SourceError):
        file.read()


def test_the_gzip_checksum_after_the_tar_is_checked(tmp_path):
    data = bytearray(COMPRESSORS["gz"](tar_bytes(FILES) + bytes(1 << 20)))
    data[-6] ^= 1
    with pytest.raises(SourceError, match="damaged"):
        list(stream(put(tmp_path / "a", data)))


@pytest.mark.parametrize("kind", [*COMPRESSORS, "zip"])
def test_expansion_is_limited(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 1 << 20)
    with pytest.raises(SourceError, match="expands more than"):
        list(stream(pack(tmp_path / "a", {"zeros": bytes(4 << 20)}, kind)))


@pytest.mark.slow
@settings(max_examples=400)
@given(
    kind=st.sampled_from(KINDS[:-1]),
    edits=st.lists(st.tuples(st.integers(0, 2600), st.integers(0, 255)), max_size=4),
    keep=st.none() | st.integers(0, 3000),
)
def test_damage_gives_only_our_errors(tmp_path, kind, edits, keep):
    data = bytearray(archive_bytes({"n" * 120: b"abc" * 50, "b": b"d"}, kind))
    for position, value in edits:
        data[position % len(data)] = value
    source = put(tmp_path / "a", data[:keep])
    with suppress(SourceError):
        assert len(list(stream(source))) <= 2
    with suppress(SourceError):
        assert all(span.offset + span.length <= len(data) for _, span in members(source))


def test_a_tar_in_a_bucket_is_listed_with_few_requests(gcs):
    files = {f"{number:03}": b"x" * number for number in range(200)}
    store = store_for(gcs.root)
    store.write(f"{gcs.root}/a.tar", tar_bytes(files))
    before = len(gcs.requests)
    found = list(members(f"{gcs.root}/a.tar"))
    assert len(gcs.requests) - before < 10
    assert [name for name, _ in found] == list(files)
    assert found[7].span.read() == files["007"]
    for kind in ("gz", "zip"):
        store.write(f"{gcs.root}/folder/{kind}", archive_bytes(FILES, kind))
        assert dict(stream(f"{gcs.root}/folder/{kind}")) == FILES
    assert [name for name, _ in members(f"{gcs.root}/folder")] == ["gz", "zip"]


@given(order=st.permutations(range(29)), most=st.sampled_from([0, 2000, 1 << 20]))
def test_grouping_in_any_order_and_any_memory(monkeypatch, order, most):
    monkeypatch.setattr(groups, "MOST_HELD", most)
    found = list(groups.grouped(((f"g{n // 3}", f"p{n % 3}", bytes([n])) for n in order), 3))
    assert len(found) == 10
    assert dict(found) == {
        f"g{g}": {f"p{n % 3}": bytes([n]) for n in range(3 * g, min(3 * g + 3, 29))}
        for g in range(10)
    }


def test_zstd_with_a_skippable_frame(tmp_path):
    data = struct.pack("<II", 0x184D2A50, 2) + b"ab" + COMPRESSORS["zst"](tar_bytes(FILES))
    assert dict(stream(put(tmp_path / "a", data))) == FILES


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_blocks_that_are_unpacked_ahead_come_in_order_and_checked(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(compression, "_BLOCK", 50_000)
    data = COMPRESSORS[kind](FILES["a/ü.bin"])
    with open_decompressed(put(tmp_path / "whole", data)) as file:
        assert file.read(300_001) + file.read() == FILES["a/ü.bin"]
    with open_decompressed(put(tmp_path / "cut", data[:-9])) as file, pytest.raises(SourceError):
        file.read()
