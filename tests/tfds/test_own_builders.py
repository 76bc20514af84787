"""Users' own builders. Each build starts a process, so a test checks several things."""

import importlib
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from shardwright import api, progress
from shardwright.api import build
from shardwright.builds import fetch
from shardwright.errors import DefinitionError, ShardwrightError, SourceError, StorageError
from shardwright.layouts.tfds import file_names
from shardwright.options import Options
from shardwright.sources.source import Download
from support import oracle, toys
from support.commands import BIN, shardwright
from support.processes import is_gone
from support.tfds_oracle import assert_same_build, prepare_with_tfds, small_files
from support.tfds_sources import tar

pytestmark = pytest.mark.slow

BUILDERS = Path(toys.__file__).with_name("tfds_builders")
FAULTY = str(BUILDERS / "faulty.py")


@pytest.fixture
def notes(tmp_path, file_server, monkeypatch):
    file_server.add("splits.txt", b"train dev")
    file_server.add("train/archive", tar({"lines.txt": "cat \nant\nbee\n"}))
    file_server.add("dev/archive", tar({"lines.txt": "bat\nape\n"}))
    monkeypatch.setenv("NOTES_URL", file_server.url)
    return shutil.copytree(BUILDERS / "notes", tmp_path / "notes")


def test_from_a_tfds_build_script_to_a_published_version(notes, tmp_path, file_server):
    root, data_dir = tmp_path / "root", tmp_path / "data"
    flags = ["--register_checksums", f"--data_dir={data_dir}", "--publish_dir", root, "--json"]
    result = shardwright("build", *flags, "--workers=1", cwd=notes)

    assert "found the splits" in result.stderr
    assert "feature class of points" in result.stderr
    folder = json.loads(result.stdout)["published"]
    assert folder == f"{root}/datasets/notes/1.2.0"
    assert len(file_server.requests) == 3
    assert len((notes / "checksums.tsv").read_text().splitlines()) == 3
    assert not list(notes.rglob("__pycache__"))
    assert oracle.plain(oracle.stock_examples(folder, "train")) == [
        {"text": text, "initial": initial, "points": [[0, 1], [total, 0]]}
        for text, initial, total in [(b"cat", 2, 344), (b"ant", 0, 323), (b"bee", 1, 300)]
    ]
    assert dict(oracle.stock_builder(folder).info.metadata.items()) == {
        "train_lines": 3,
        "dev_lines": 2,
    }
    assert b"notes_dataset_builder.Complex" in small_files(folder)["features.tfds.json"]
    assert small_files(folder)["LICENSE"] == b"Free for tests."

    file = str(notes / "notes_dataset_builder.py")
    elsewhere = Options(data_dir=str(tmp_path / "elsewhere"), publish=str(root), offline=True)
    pulled = build(file, elsewhere)
    assert pulled.outcome == "pulled"
    assert small_files(pulled.folder).items() <= small_files(folder).items()

    file_server.add("splits.txt", b"train")
    with pytest.raises(SourceError, match="miss their pins"):
        build(file, Options(data_dir=str(tmp_path / "third")))


def test_metadata_of_a_part_and_changed_code(notes, tmp_path):
    file = str(notes / "notes_dataset_builder.py")
    options = Options(data_dir=str(tmp_path / "data"), split=["dev"], workers=1)
    built = build(file, options)
    assert list(built.info.splits) == ["dev"]
    metadata = json.loads(small_files(built.folder)["metadata.json"])
    assert metadata == {"train_lines": 3, "dev_lines": 2}

    original = (notes / "wording.py").read_text()
    (notes / "wording.py").write_text(original.replace("strip", "upper"))
    with pytest.raises(StorageError, match=r"content of dev would now differ.*1\.3\.0"):
        build(file, options)


def test_splits_that_share_a_pipeline(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILDERS))
    flags = ["--imports=piped", "--config=many", "--data_dir", tmp_path / "ours", "--offline"]
    shardwright("build", "squares", *flags, "--workers=1")

    builder = importlib.import_module("support.tfds_builders.piped").Squares
    theirs = prepare_with_tfds(builder(config="many", data_dir=tmp_path / "theirs"), tmp_path)
    ours = tmp_path / "ours/squares/many/1.0.0"
    assert_same_build(ours, theirs)
    assert small_files(ours) == small_files(theirs)
    assert json.loads(small_files(ours)["metadata.json"]) == {"sum_0": 600, "sum_1": 625}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raises", r"generating train\. KeyError: 'colour' \(.*faulty\.py, line \d+\)"),
        ("misfits", r"(?s)encoding the example 7\..*seven"),
    ],
)
def test_a_builders_error_is_named(fault, message):
    with pytest.raises(DefinitionError, match=message):
        build(FAULTY, Options(option={"fault": fault}, workers=1))


def test_offline_holds_for_what_a_builder_fetches_by_itself(file_server):
    option = {"fault": "fetches", "place": file_server.add("file", b"")}
    with pytest.raises(SourceError, match=r"reach 127\.0\.0\.1 by itself"):
        fetch.download(api.plan(FAULTY, Options(option=option, offline=True)), progress.silent)
    assert not file_server.requests


def test_a_killed_builder_is_reported_and_a_rerun_finishes(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    options = Options(option={"fault": "dies once", "place": str(tmp_path / "died")}, workers=1)
    with pytest.raises(ShardwrightError, match="process was killed"):
        build(FAULTY, options)
    examples = toys.stored_examples(build(FAULTY, options).folder, "train")
    assert sorted(example["number"] for example in examples) == list(range(200))
    assert {example["devices"] for example in examples} == {b"-1"}


def test_the_builder_dies_with_a_build_that_never_imported_tensorflow(tmp_path):
    mark = tmp_path / "pid"
    command = [sys.executable, "-X", "importtime", BIN / "shardwright", "build", FAULTY]
    with open(tmp_path / "imports", "w") as imports:
        parent = subprocess.Popen(
            [*command, "--option=fault=hangs", f"--option=place={mark}"], stderr=imports
        )
    while not (mark.exists() and mark.read_text().endswith("\n")):
        assert parent.poll() is None, (tmp_path / "imports").read_text()[-2000:]
        time.sleep(0.05)
    builder = psutil.Process(int(mark.read_text()))
    scratch = Path(builder.cmdline()[-1])
    parent.kill()
    parent.wait()
    while not is_gone(builder.pid):
        time.sleep(0.05)
    assert not scratch.exists()
    assert "shardwright.layouts.tfds.process" in (tmp_path / "imports").read_text()
    assert "tensorflow" not in (tmp_path / "imports").read_text()


def test_a_builder_that_writes_its_own_shards_runs_as_it_is(tmp_path, monkeypatch):
    file, root = BUILDERS / "pooled.py", tmp_path / "root"
    flags = ["--data-dir", tmp_path / "data", "--publish-dir", root, "--workers=1", "--json"]
    folder = json.loads(shardwright("build", file, *flags).stdout)["published"]

    monkeypatch.syspath_prepend(BUILDERS)
    builder = importlib.import_module("pooled").Pooled(data_dir=tmp_path / "stock")
    assert_same_build(folder, prepare_with_tfds(builder, tmp_path))
    assert oracle.stock_builder(folder).as_dataset(split="train", shuffle_files=True)
    assert not list((tmp_path / "data/downloads").glob(".building-*"))
    assert json.loads(shardwright("build", file, *flags).stdout)["outcome"] == "reused"


def test_a_shard_based_builder_keeps_its_order(tmp_path):
    built = build(str(BUILDERS / "by_shard.py"), Options(data_dir=str(tmp_path), workers=1))
    numbers = [int(each["number"]) for each in oracle.stock_examples(built.folder, "train")]
    assert numbers == [9, 8, 7, 19, 18, 17]


def test_urls_that_end_alike_are_disambiguate():
    first, second = (Download(f"http://127.0.0.1/{part}/data.zip") for part in ("train", "test"))
    apart = file_names.disambiguate([first, second], trust_pins=True)
    assert [each.file_name for each in apart] == ["train/data.zip", "test/data.zip"]
    pinned = [replace(first, sha256="a" * 64), replace(second, sha256="b" * 64)]
    assert file_names.disambiguate(pinned, trust_pins=True)[0].file_name == "data.zip"
    assert file_names.disambiguate(pinned, trust_pins=False)[0].file_name == "train/data.zip"
    with pytest.raises(SourceError, match="would stand for both"):
        file_names.check_distinct({first: "/m/data.zip", second: "/m/data.zip"}, trust_pins=True)
