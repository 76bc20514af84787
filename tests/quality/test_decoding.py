"""The pass that decodes all media: when it runs, what it reuses, and the channels' statistics."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shardwright
from shardwright import api, catalog, features, quality
from shardwright.engine.budget import Budget
from shardwright.engine.executors.pool import LocalPool
from shardwright.options import GateOptions
from shardwright.progress import silent
from shardwright.quality.adoption import open_profile
from shardwright.quality.media import decode, store
from shardwright.quality.quick import decodes_all
from shardwright.quality.summary import summarise
from shardwright.sources.source import SourceRecord
from shardwright.versions.verdict import read_verdict
from shardwright.versions.version import Version
from support.packing import put
from support.pictures import noise, saved
from support.quality_data import built, validated
from support.scenes import scene
from support.toys import tree

pytestmark = pytest.mark.slow

STATED = {"image": features.Image(), "label": features.ClassLabel(names=["a", "b"])}


def photos(seeds, label=0, size=(80, 60)):
    return {
        "train": {
            n: {"image": saved(scene(n, size), "JPEG"), "label": (n + label) % 2} for n in seeds
        }
    }


def decoded(folder):
    """Validate, and count the examples that were decoded."""
    counts = []

    @contextmanager
    def progress(title, total, unit):
        yield counts.append if title == "Decoding media" else lambda amount: None

    assert quality.validate(folder, None, GateOptions(), progress).passed
    return sum(counts)


def test_processes_measure_as_threads_do_within_the_budget(tmp_path, monkeypatch):
    pools = []
    monkeypatch.setattr(decode, "LocalPool", lambda size: pools.append(size) or LocalPool(size))
    monkeypatch.setattr(decode, "_BYTES_WORTH_PROCESSES", 0)
    monkeypatch.setattr(decode, "_ROWS_PER_TASK", 8)

    def measured(data_dir, seeds, version, budget):
        folder = built(tmp_path / data_dir, photos(seeds), STATED, version=version)
        profile = open_profile(Version(folder), silent)
        measures = decode.measure_media(profile, summarise(profile, silent).splits, budget, silent)
        return b"".join(block.tobytes() for block in measures.rows.blocks())

    two, tight = Budget.of("4GB", 2), Budget.of("300MB", 8)
    for seeds, version in ((range(30), "1.0.0"), (range(2, 32), "2.0.0")):
        assert measured("a", seeds, version, two) == measured(version, seeds, version, tight)
    assert pools == [2, 2]
    assert Budget.of("4GB", 16).workers_holding(1_000_000_000) == 3


def test_only_what_is_new_is_decoded(tmp_path, root):
    keys = {"supervised_keys": ("image", "label")}
    first = built(root, photos(range(9)), STATED, **keys)
    assert [decoded(first), decoded(first)] == [9, 0]
    later, sharded = photos(range(2, 11), label=1), {"num_shards": 3}
    second = built(root, later, STATED, sharded, version="2.0.0", **keys)
    assert decoded(second) == 2
    alone = built(tmp_path / "elsewhere", later, STATED, sharded, version="2.0.0", **keys)
    assert decoded(alone) == 9
    for name in ("dataset_info.json", "shardwright.json", "quality/verdict.json"):
        assert tree(alone)[name] == tree(second)[name]


def test_stored_measures_that_are_damaged_or_of_another_format_count_as_absent(
    tmp_path, monkeypatch
):
    folder = built(tmp_path, photos(range(3)), STATED)
    assert decoded(folder) == 3
    (file,) = tmp_path.rglob("measures")
    whole = file.read_bytes()
    for damaged in (whole[:-9], whole[:900] + b"damage" + whole[906:]):
        file.write_bytes(damaged)
        assert decoded(folder) == 3
        assert file.read_bytes() == whole
    monkeypatch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
    assert decoded(folder) == 3


def test_a_quick_check_says_so_and_neither_stands_in_for_a_full_one_nor_undoes_it(tmp_path):
    examples = photos(range(3), size=(320, 240))
    examples["train"][0]["image"] = examples["train"][0]["image"][:4000] + b"\xff\xd9"
    folder = built(tmp_path, examples, STATED)
    report = validated(folder, quick=True)
    assert report.passed
    assert "quick" in report.summary
    assert "a quick check" in Path(report.html_location).read_text()
    assert json.loads(Path(folder, "quality/report.json").read_text())["quick"]
    assert not read_verdict(folder).deep
    report = validated(folder)
    assert not report.passed
    assert "quick" not in report.summary
    assert read_verdict(folder).deep
    assert not validated(folder, quick=True).passed


def test_quick_is_the_default_only_for_the_pinned_files_of_a_built_in_dataset(tmp_path):
    own = Version(built(tmp_path, photos([0]), STATED)).manifest

    def manifest(sha256="0" * 64, **changes):
        sources = [SourceRecord("file", sha256=sha256)]
        splits = {"train": replace(own.splits["train"], sources=sources)}
        return replace(own, **{"definition": "mnist", "splits": splits} | changes)

    assert not decodes_all(manifest(), None, quick=False, deep=False)
    assert decodes_all(manifest(), None, quick=True, deep=True)
    for other in (manifest(None), manifest(official=False), manifest(definition="mine"), None):
        assert decodes_all(other, None, quick=False, deep=False)
        assert not decodes_all(other, None, quick=True, deep=False)


@pytest.mark.parametrize(("entry", "is_full"), [("", True), ("quick: true", False)])
def test_a_yaml_definition_may_ask_for_quick(tmp_path, entry, is_full):
    put(tmp_path / "photos/cat/1.jpg", saved(scene(0), "JPEG"))
    (tmp_path / "pets.yaml").write_text(f"data: photos\n{entry}\n")
    definition = catalog.resolve(str(tmp_path / "pets.yaml"))
    assert decodes_all(None, definition, quick=False, deep=False) == is_full


@pytest.mark.parametrize(
    ("feature", "pictures", "tolerance"),
    [
        (features.Image(), [saved(scene(n, (640 + 64 * n, 480)), "JPEG") for n in range(3)], 0.02),
        (features.Image(shape=(9, 7, 1)), list(noise(5, 9, 7, 1)), 1e-5),
        (features.Image(shape=(None, None, 4)), [noise(90, 80, 4), noise(5, 5, 4) // 2], 1e-5),
        (features.Image(shape=(None, None, 2)), [noise(99, 99, 2), noise(5, 5, 2) // 2], 1e-5),
        (features.Image(dtype=np.uint16), [noise(9, 9, 3, dtype=np.uint16, top=4096)], 1e-5),
        (features.Sequence(features.Image()), [[noise(9, 9, 3), noise(20, 9, 3) // 3], []], 1e-5),
    ],
    ids=["scaled", "small", "alpha", "grey and alpha", "16 bits", "sequence"],
)
def test_channel_statistics_are_those_of_all_pixels(tmp_path, feature, pictures, tolerance):
    folder = built(
        tmp_path, {"train": {n: {"x": p} for n, p in enumerate(pictures)}}, {"x": feature}
    )
    arrays = [
        example["x"] for example in shardwright.load("listed", split="train", data_dir=tmp_path)
    ]
    if isinstance(feature, features.Sequence):
        arrays = [array for each in arrays for array in each]
    pixels = np.concatenate([array.reshape(-1, array.shape[-1]) for array in arrays])
    report = validated(folder)
    quality.compute_statistics(folder, silent)  # As the next `prepare` does first.
    for shard in Path(folder).glob("*.tfrecord*"):
        shard.write_bytes(bytes(shard.stat().st_size))
    info = shardwright.dataset_info("listed", data_dir=tmp_path)
    mean, std = info.splits["train"].channel_stats["x"]
    assert mean == pytest.approx(pixels.mean(0), tolerance)
    assert std == pytest.approx(pixels.std(0), tolerance)
    assert f"{std[0]:.4g}" in Path(report.html_location).read_text()


def test_the_measures_are_not_published_and_a_published_version_is_not_written_to(tmp_path):
    folder, root = built(tmp_path / "data", photos(range(3)), STATED), tmp_path / "bucket"
    validated(folder)
    published = api.publish(folder, str(root), silent).location
    shutil.rmtree(tmp_path / "data")
    before = tree(root)
    assert not [name for name in before if "measures" in name]
    assert decoded(published) == 3
    assert tree(root) == before
    assert (
        shardwright.dataset_info("listed", data_dir=root / "datasets").splits["train"].channel_stats
    )
