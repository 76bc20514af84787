"""Nothing old is ever passed off as new."""

import hashlib
import os
import shutil
import zlib
from pathlib import Path
from typing import ClassVar

import numpy as np
import PIL.Image
import pytest

from shardwright import Dataset, Download, Manual, Split, Unit, features
from shardwright.api import publish
from shardwright.errors import DefinitionError, GateError, SourceError, StorageError
from shardwright.features.images import png
from shardwright.progress import silent
from shardwright.sources.cache_guard import claiming, relying_on
from shardwright.sources.download import download_all
from shardwright.sources.source import SourceDirs
from shardwright.versions.verdict import write_verdict
from shardwright.versions.verify import verify
from support.toys import Numbers, make, stored_examples, tree
from support.traced_fixtures import DEFINITION, PAYLOADS


def values(built, name="value", split="train"):
    return [example[name] for example in stored_examples(built.folder, split)]


def scaled(**options):
    class Scaled(Dataset):
        name = "scaled"
        splits: ClassVar = {"train": Split(), "test": Split()}
        default_options: ClassVar = {"k": 1}

        def features(self):
            return {"value": np.int64, "file": features.File(inline_limit=0)}

        def examples(self, split, files):
            return ((n, {"value": self.options["k"], "file": b"%d" % n}) for n in range(4))

    return Scaled(**options)


@pytest.mark.slow
def test_other_options_neither_join_a_version_nor_come_from_the_bucket(tmp_path):
    make(scaled(), tmp_path / "a", split=["train"])
    with pytest.raises(StorageError, match="options would now differ"):
        make(scaled(k=2), tmp_path / "a", split=["test"])
    write_verdict(folder := make(scaled(), tmp_path / "a").folder, True)
    publish(folder, root := str(tmp_path / "bucket"), silent)
    with pytest.raises(StorageError, match="already published"):
        make(scaled(k=2), tmp_path / "b", publish=root)

    part = make(scaled(), tmp_path / "c", publish=root, split=["train[:2]"])
    assert part.outcome == "pulled"
    assert len([name for name in tree(part.folder) if name.startswith("assets/")]) == 2


def test_overwriting_one_split_of_what_tfds_built_loses_no_other(tmp_path):
    os.unlink(f"{(folder := make(Numbers(), tmp_path).folder)}/shardwright.json")
    before = tree(folder)
    with pytest.raises(StorageError, match="also holds train"):
        make(Numbers(), tmp_path, split=["test"], overwrite=True)
    assert tree(folder) == before


def test_a_units_own_source_is_verified_before_it_is_used(tmp_path):
    class Own(Dataset):
        name = "own"

        def features(self):
            return {"value": features.Text()}

        def units(self, split, files):
            source = Manual("part", sha256=hashlib.sha256(b"good").hexdigest())
            read = lambda item, part: {"value": Path(part).read_bytes()}  # noqa: E731
            return [Unit("part", [(0, 0)].copy, read, sources={"part": source})]

    (tmp_path / "part").write_bytes(b"evil")
    with pytest.raises(SourceError, match="SHA-256"):
        make(Own(), tmp_path / "data", manual_dir=str(tmp_path))
    (tmp_path / "part").write_bytes(b"good")
    assert values(make(Own(), tmp_path / "data", manual_dir=str(tmp_path))) == [b"good"]


def test_a_file_that_changed_before_a_resumed_build_is_read_afresh(tmp_path):
    def save(side):
        PIL.Image.new("RGB", (side, side)).save(tmp_path / "photo.png")

    class Photos(Dataset):
        name = "photos"

        def features(self):
            return {"image": features.Image()}

        def units(self, split, files):
            yield Unit("first", [(0, {"image": tmp_path / "photo.png"})].copy)
            yield Unit("second", lambda: [] if (tmp_path / "mended").exists() else [1 / 0])

    save(8)
    with pytest.raises(DefinitionError):
        make(Photos(), tmp_path / "data")
    save(200)
    (tmp_path / "mended").touch()
    assert values(make(Photos(), tmp_path / "data"), "image")[0].shape == (200, 200, 3)


def test_an_edit_to_a_module_beside_the_definition_is_noticed(tmp_path):
    (tmp_path / "factor.py").write_text("K = 1")
    (tmp_path / "times.py").write_text(
        "import factor, shardwright\n"
        "class Times(shardwright.Dataset):\n"
        "    name = 'times'\n"
        "    def features(self): return {'value': int}\n"
        "    def examples(self, split, files): yield 0, {'value': factor.K}\n"
    )
    make(str(tmp_path / "times.py"), tmp_path / "data")
    (tmp_path / "factor.py").write_text("K = 22")
    with pytest.raises(StorageError, match="new version"):
        make(str(tmp_path / "times.py"), tmp_path / "data")


def test_other_options_are_noticed_in_a_version_that_was_pulled(tmp_path):
    write_verdict(folder := make(scaled(), tmp_path / "a").folder, True)
    publish(folder, root := str(tmp_path / "bucket"), silent)
    assert make(scaled(), tmp_path / "b", publish=root).outcome == "pulled"
    with pytest.raises(StorageError, match="options would now differ"):
        make(scaled(k=2), tmp_path / "b")


def test_nothing_is_built_into_a_bucket(tmp_path):
    write_verdict(folder := make(Numbers(), tmp_path / "a").folder, True)
    publish(folder, str(tmp_path / "bucket"), silent)
    before = tree(tmp_path / "bucket")
    with pytest.raises(StorageError, match="holds published versions"):
        make(Numbers(), tmp_path / "bucket" / "datasets", overwrite=True)
    assert tree(tmp_path / "bucket") == before


def test_a_folder_named_datasets_is_no_bucket_for_its_neighbours_names(tmp_path):
    for name in ("claims", "dataset_info"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "2024.json").write_text("mine")
    assert make(Numbers(), tmp_path / "datasets").outcome == "built"


@pytest.mark.slow
def test_a_pass_does_not_cover_a_split_that_came_during_the_gate(tmp_path):
    examined = make(Numbers(), tmp_path, split=["train"]).manifest
    write_verdict(folder := make(Numbers(), tmp_path).folder, True, examined)
    with pytest.raises(GateError):
        publish(folder, str(tmp_path / "bucket"), silent)


def test_a_mirror_never_gives_one_file_for_two_sources(tmp_path):
    (tmp_path / "data.csv").write_text("1")
    both = [Download(f"http://127.0.0.1:9/{split}/data.csv") for split in ("train", "test")]
    with pytest.raises(DefinitionError, match=r"Two sources are named data\.csv"):
        download_all(both, SourceDirs(str(tmp_path / "cache"), str(tmp_path)), silent)


def test_gc_cannot_claim_downloads_that_a_build_relies_on(tmp_path):
    with relying_on(str(tmp_path)), claiming(str(tmp_path)) as is_idle:
        assert not is_idle
    with claiming(str(tmp_path)) as is_idle:
        assert is_idle


@pytest.mark.slow
def test_registered_checksums_refuse_another_file(tmp_path):
    definition = shutil.copy(DEFINITION, tmp_path)
    (source := tmp_path / "payloads.bin").write_bytes(PAYLOADS)
    make(definition, tmp_path / "first", manual_dir=str(tmp_path), register_checksums=True)
    assert hashlib.sha256(PAYLOADS).hexdigest() in (tmp_path / "checksums.tsv").read_text()
    source.write_bytes(PAYLOADS[::-1])
    with pytest.raises(SourceError, match="that the definition pins"):
        make(definition, tmp_path / "second", manual_dir=str(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("elsewhere", [False, True])
def test_pngs_that_are_only_compressed_differently_are_the_same_content(tmp_path, elsewhere):
    def numbers(level, stamp, shade=0):
        def example(split, number):
            pixels = np.full((4, 4, 1), number + shade, np.uint8)
            lines = np.pad(pixels[..., 0], ((0, 0), (1, 0))).tobytes()
            image = png.wrap(zlib.compress(lines, level), pixels.shape, 8)
            return {"id": number, "image": image, "label": 0, "text": ""}

        return Numbers(example=example, stamp=lambda: stamp)

    write_verdict((first := make(numbers(1, "first"), tmp_path / "a")).folder, True)
    publish(first.folder, root := str(tmp_path / "bucket"), silent)
    again = make(numbers(0, "second"), tmp_path / "ab"[elsewhere], publish=root)
    assert again.manifest.fingerprint() == first.manifest.fingerprint()
    assert verify(again.folder, silent) == []
    with pytest.raises(StorageError, match="content of train would now differ"):
        make(numbers(0, "third", shade=1), tmp_path / "ac"[elsewhere], publish=root)
