"""The version that was meant is published, only when it is whole, and then never changes."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from shardwright import Split, quality
from shardwright.api import publish
from shardwright.catalog.lookup import find_built
from shardwright.definition import BuildHooks, Outline
from shardwright.errors import StorageError
from shardwright.progress import silent
from shardwright.publisher import why_incomplete
from shardwright.sources.source import SourceRecord
from shardwright.versions.verdict import write_verdict
from shardwright.versions.version import Version
from support.commands import shardwright
from support.quality_data import suite_file, validated
from support.toys import Numbers, make, tree


class Builder(Numbers, BuildHooks):
    outline = Outline("mnist:3.0.1", {})


def as_if_by_tfds(dataset, data_dir):
    os.unlink(f"{(folder := make(dataset, data_dir).folder)}/shardwright.json")
    quality.compute_statistics(folder, silent)
    write_verdict(folder, True)
    return folder


@pytest.mark.slow
def test_what_tfds_cut_short_is_not_published_under_a_known_name(tmp_path):
    as_if_by_tfds(Numbers(name="mnist", version="3.0.1"), tmp_path)
    refused = shardwright("publish", "mnist", "--data-dir", tmp_path, status=1)
    assert "60 examples in train, not 60,000" in refused.stderr
    assert not (tmp_path / ".bucket").exists()
    assert "not 60,000" in why_incomplete(Version(f"{tmp_path}/mnist/3.0.1"), Builder())


def test_what_tfds_built_is_held_to_the_definitions_splits(tmp_path):
    folder = as_if_by_tfds(Numbers({"train": 5}), tmp_path)
    assert why_incomplete(Version(folder)) is None
    assert why_incomplete(Version(folder), Numbers(splits={"train": Split(5)})) is None
    assert "lacks the split test" in why_incomplete(Version(folder), Numbers())


@pytest.mark.slow
def test_another_name_keeps_the_config(tmp_path):
    for config in ("rgb", "all"):
        make(Numbers(name="mine", configs={"rgb": "", "all": ""}, config=config), tmp_path)
    assert find_built("bigearthnet/all", str(tmp_path), "mine").folder.endswith("mine/all/1.0.0")
    assert find_built("gone/photos", str(tmp_path), "mine").folder.endswith("mine/rgb/1.0.0")


@pytest.mark.slow
def test_sources_of_one_name_get_their_own_hashes(tmp_path):
    folder = make(Numbers(), tmp_path).folder
    manifest = Version(folder).manifest
    sources = {name: SourceRecord("data.csv", f"https://a/{name}", 5) for name in manifest.splits}
    for name, split in manifest.splits.items():
        split.sources.append(sources[name])
    Path(folder, "shardwright.json").write_bytes(manifest.dump())
    write_verdict(folder, True)
    hashed = [replace(source, sha256=f"of {name}") for name, source in sources.items()]

    published = publish(folder, str(tmp_path / "bucket"), silent, provenance={"sources": hashed})

    stored = json.loads(Path(published.location, "provenance.json").read_text())["sources"]
    assert [SourceRecord(**source) for source in stored] == hashed


def test_nothing_is_built_where_it_would_be_published(tmp_path):
    with pytest.raises(StorageError, match="holds published versions"):
        make(Numbers(), tmp_path / "datasets", publish=str(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("linked", ["", "numbers"])
def test_a_link_does_not_open_a_published_version_to_change(tmp_path, linked):
    write_verdict(folder := make(Numbers(), tmp_path / "first").folder, True)
    publish(folder, str(bucket := tmp_path / "bucket"), silent)
    (link := tmp_path / "second" / linked).parent.mkdir(exist_ok=True)
    link.symlink_to(bucket / "datasets" / linked)
    before = tree(bucket / "datasets/numbers")

    strict = suite_file(tmp_path, "- {name: no_empty_split, kwargs: {min_value: 9999}}")
    assert not validated(str(tmp_path / "second/numbers/1.0.0"), suites=[strict]).passed
    with pytest.raises(StorageError, match="holds published versions"):
        make(Numbers(), tmp_path / "second", overwrite=True)
    assert tree(bucket / "datasets/numbers") == before
