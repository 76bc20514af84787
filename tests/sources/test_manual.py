from dataclasses import replace
from pathlib import Path

import pytest

from shardwright.errors import SourceError
from shardwright.sources import manual as manual_module
from shardwright.sources.manual import locate_manual, require_manual
from shardwright.sources.source import Manual
from shardwright.stores import store_for
from support.packing import pack, put, tar_bytes

INNER = tar_bytes({"x": b"x"})
OUTER = tar_bytes({"a.tar": INNER, "b.tar": INNER})
TRAIN = Manual("img_train.tar", instructions="Ask the archive.", alternatives=("train/",))


def complaint(manuals, source_dirs):
    with pytest.raises(SourceError) as error:
        require_manual(manuals, source_dirs)
    return str(error.value)


def test_everything_wrong_is_said_at_once(source_dirs):
    put(Path(source_dirs.manual_dir, "sized.bin"), b"123")
    put(Path(source_dirs.manual_dir, "fine.bin"), b"123")
    text = complaint([TRAIN, Manual("sized.bin", size=5), Manual("fine.bin")], source_dirs)
    looked = f"{source_dirs.manual_dir}/img_train.tar"
    for fact in (looked, "train/", "Ask the archive.", "Expected 5 bytes, found 3", "--as NAME"):
        assert fact in text
    assert "fine.bin" not in text


@pytest.mark.parametrize(
    "path",
    [
        "../img_train.tar",
        "sub/img_train.tar",
        "IMG_TRAIN.TAR",
        "img_train (1).tar",
        "img-train.tgz",
        "blob",
    ],
)
def test_a_near_miss_is_named(source_dirs, path):
    miss = Path(source_dirs.manual_dir, path).resolve()
    put(miss, OUTER if path == "blob" else b"x")
    put(Path(source_dirs.manual_dir, "img_val.tar"), b"x")
    text = complaint([replace(TRAIN, size=len(OUTER))], source_dirs)
    assert f"Is it {miss}?" in text
    assert "img_val" not in text


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (tar_bytes({}), "is empty"),
        (OUTER[:5120], "is cut short, inside"),
        # This one ends in zeros all the same: those of the inner tar.
        (OUTER[: 512 + len(INNER)], "is cut short: it stops"),
        (b"<html>", "is not a tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_tar_is_refused(source_dirs, data, words):
    location = put(Path(source_dirs.manual_dir, TRAIN.file_name), data)
    assert f"{location} {words}" in complaint([TRAIN], source_dirs)


def test_a_cut_far_into_a_long_tar(source_dirs, monkeypatch):
    monkeypatch.setattr(manual_module, "_HEADERS_CHECKED", 2)
    put(
        Path(source_dirs.manual_dir, TRAIN.file_name),
        tar_bytes(dict.fromkeys("abcde", b"x"))[:4096],
    )
    assert "stops at 'd'" in complaint([TRAIN], source_dirs)


def test_an_alternative_counts_unless_it_is_empty(source_dirs):
    folder = Path(source_dirs.manual_dir, "train")
    put(folder / ".DS_Store", b"")
    assert locate_manual([TRAIN], source_dirs) == {}
    pack(folder, {"x": b"x"}, "folder")
    assert require_manual([TRAIN], source_dirs) == {TRAIN: str(folder)}
    tar = put(folder.with_name(TRAIN.file_name), OUTER)
    assert require_manual([TRAIN], source_dirs) == {TRAIN: tar}


def test_manual_files_in_a_bucket(gcs, source_dirs):
    source_dirs = replace(source_dirs, manual_dir=f"{gcs.root}/manual")
    store_for(gcs.root).write(f"{gcs.root}/img_train.tar", OUTER)
    assert f"Is it {gcs.root}/img_train.tar?" in complaint([TRAIN], source_dirs)
    store_for(gcs.root).write(f"{gcs.root}/manual/img_train.tar", OUTER)
    assert require_manual([TRAIN], source_dirs) == {TRAIN: f"{gcs.root}/manual/img_train.tar"}
