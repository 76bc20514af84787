"""Builders of TFDS's catalogue, fed made-up sources. All builds are offline."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from shardwright import api, progress, quality
from shardwright.api import build
from shardwright.builds import fetch, plan_text, run
from shardwright.builds.decide import Action
from shardwright.builds.preflight import preflight
from shardwright.errors import (
    NotFoundError,
    NotInstalledError,
    SourceError,
    StorageError,
    UsageError,
)
from shardwright.options import Options
from support import oracle, tfds_sources
from support.tfds_oracle import assert_same_build, prepare_with_tfds, shards, small_files

pytestmark = pytest.mark.slow


def options_for(name, folder, **changes):
    sources = str(tfds_sources.write(name, folder / "sources"))
    place = {"manual_dir": sources} if name == "media_sum" else {"mirror": [sources]}
    chosen = Options(data_dir=str(folder / "ours"), offline=True, as_name="made_up", workers=1)
    return replace(chosen, **place | changes)


def files_in(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


@pytest.mark.parametrize("name", tfds_sources.CATALOGUE)
def test_gives_what_tfds_gives(name, tmp_path):
    import tensorflow_datasets as tfds

    built = build(f"tfds:{name}", options_for(name, tmp_path))
    builder = tfds.builder(name, data_dir=tmp_path / "theirs")
    theirs = prepare_with_tfds(builder, tmp_path / "sources")

    assert_same_build(built.folder, theirs)
    assert small_files(built.folder) == small_files(theirs)
    split = next(iter(built.info.splits))
    read = [oracle.plain(oracle.stock_examples(f, split)) for f in (built.folder, str(theirs))]
    assert read[0] == read[1]
    quality.compute_statistics(built.folder)
    report = quality.validate(built.folder, bucket=None)
    assert report.passed, report.with_status("failed")
    # What TFDS built in a data dir counts as built.
    assert build(
        f"tfds:{name}", Options(data_dir=str(tmp_path / "theirs"), offline=True)
    ).folder == str(theirs)


def test_a_plan_changes_nothing(tmp_path):
    options = options_for("media_sum", tmp_path, split=["val"])
    before = files_in(tmp_path)
    plan = api.plan("tfds:media_sum", options)
    needs = preflight(plan)
    assert files_in(tmp_path) == before
    assert (plan_text.to_json(plan, needs)["actions"], needs.problems) == ({}, [])
    assert "known once it runs" in plan_text.describe(plan, needs)
    assert "news_dialogue.json" in plan_text.describe(plan, needs)


def test_the_download_step_finds_splits_and_classes(tmp_path):
    plan = api.plan("tfds:cifar10", options_for("cifar10", tmp_path))
    found = fetch.download(plan, progress.silent)
    later = api.plan("tfds:cifar10", plan.job.options)
    assert later.decision.to_generate == ["train", "test"]
    assert later.job.features["label"].names[3] == "kind 3"
    assert not plan.knows_splits  # A definition never changes.
    (record,) = set(fetch.verify_checksums(plan, found, progress.silent, hash_unpinned=True))
    assert record.name == "cifar-10-binary.tar.gz"
    assert run.run(plan, progress.silent).info.splits["train"].num_examples == 30


@pytest.mark.usefixtures("in_prefect")
def test_goes_through_the_flow(tmp_path):
    from shardwright.flows.prepare import prepare

    sources = str(tfds_sources.write("cifar10", tmp_path / "sources"))
    done = prepare("tfds:cifar10", mirror=sources, offline=True, as_name="made_up", workers=1)
    info = oracle.stock_builder(done.published).info
    assert [split.num_examples for split in info.splits.values()] == [30, 6]
    assert info.features["label"].names[3] == "kind 3"


def test_a_rerun_does_not_start_tfds(tmp_path, forbid_tfds):
    options = options_for("cifar10", tmp_path)
    capped = replace(options, max_examples_per_split=4)
    assert [build("tfds:cifar10", each).outcome for each in (options, capped)] == ["built"] * 2
    forbid_tfds()
    assert [build("tfds:cifar10", each).outcome for each in (options, capped)] == ["reused"] * 2
    plan = api.plan("tfds:cifar10", options)
    assert plan.decision.actions == {"train": Action.KEEP, "test": Action.KEEP}
    shutil.rmtree(tmp_path / "ours" / ".shardwright")
    assert build("tfds:cifar10", options).outcome == "reused"


def test_splits_one_by_one_slices_and_caps(tmp_path):
    options = options_for("ag_news_subset", tmp_path)
    name = "tfds:ag_news_subset"
    whole = build(name, replace(options, data_dir=str(tmp_path / "whole")))
    (records,) = shards(whole.folder, "train")

    sliced = build(name, replace(options, split=["train[10%:20%]"]))
    assert shards(sliced.folder, "train") == [records[30:60]]
    capped = build(name, replace(options, max_examples_per_split=5))
    assert [split.num_examples for split in capped.info.splits.values()] == [5, 5]

    assert list(build(name, replace(options, split=["test"])).info.splits) == ["test"]
    assert build(name, options).manifest == whole.manifest
    with pytest.raises(UsageError, match=r"no split 'dev'\. Choose from: train, test"):
        build(name, replace(options, split=["dev"], data_dir=str(tmp_path / "new")))


def test_a_cap_stops_a_pipeline(tmp_path):
    built = build("tfds:media_sum", options_for("media_sum", tmp_path, max_examples_per_split=3))
    assert [split.num_examples for split in built.info.splits.values()] == [3, 2, 3]


def test_a_changed_archive_is_unpacked_again(tmp_path):
    options = options_for("ag_news_subset", tmp_path)
    build("tfds:ag_news_subset", options)
    one_row = {f"ag_news_csv/{split}.csv": "1,a,b\n" for split in ("train", "test")}
    (tmp_path / "sources" / "ag_news_csv.tar.gz").write_bytes(tfds_sources.tar(one_row))
    built = build("tfds:ag_news_subset", replace(options, as_name="made_up:2.0.0"))
    assert built.info.splits["train"].num_examples == 1


def test_the_catalogues_pins_hold_under_its_own_name(tmp_path):
    with pytest.raises(SourceError, match=r"(?s)cifar-10-binary\.tar\.gz.*miss their pins.*--as"):
        build("tfds:cifar10", options_for("cifar10", tmp_path, as_name=None))
    assert not Path(tmp_path, "ours", "cifar10").exists()


def test_missing_manual_files_come_with_the_builders_instructions(tmp_path):
    options = options_for("media_sum", tmp_path)
    (tmp_path / "sources" / "news_dialogue.json").unlink()
    with pytest.raises(SourceError, match=r"(?s)No such file.*should contain.*--manual-dir"):
        build("tfds:media_sum", options)
    with pytest.raises(SourceError, match=r"(?s)nowhere holds none.*should contain"):
        build("tfds:media_sum", replace(options, manual_dir=str(tmp_path / "nowhere")))


@pytest.mark.parametrize(
    ("spec", "option", "error", "message"),
    [
        ("tfds:cifar1O", {}, NotFoundError, "Did you mean tfds:cifar10"),
        ("tfds:squad/v3", {}, UsageError, "no config 'v3'. Choose from: v"),
        ("tfds:cifar10:9.0.0", {}, NotFoundError, "only: 3.0.2"),
        ("tfds:titanic:2.0.0", {}, NotFoundError, "no longer makes it. Build version 4.0.0"),
        ("tfds:cifar10", {"colour": "red"}, UsageError, "no option 'colour'"),
        ("tfds:cifar10", {"imports": "mine.py"}, UsageError, "give the file as the dataset"),
        ("tfds:", {}, UsageError, "not a dataset name"),
    ],
)
def test_wrong_names(spec, option, error, message):
    with pytest.raises(error, match=message):
        build(spec, Options(offline=True, option=option))


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    with pytest.raises(NotInstalledError, match=r"pip install '\.\[tfds\]'"):
        build("tfds:cifar10", Options(offline=True))


def test_edited_manual_files_are_noticed(tmp_path):
    inside = str(tmp_path / "sources" / "data")  # What a build writes there is no edit.
    options = options_for("media_sum", tmp_path, as_name=None, data_dir=inside)
    assert [build("tfds:media_sum", options).outcome for _ in range(2)] == ["built", "reused"]
    file = tmp_path / "sources" / "news_dialogue.json"
    file.write_text(file.read_text().replace('"A"', '"B"'))
    with pytest.raises(StorageError, match="would now differ"):
        build("tfds:media_sum", options)
    for each in file.parent.glob("*.json"):
        each.unlink()
    assert build("tfds:media_sum", options).outcome == "reused"
