"""publish, verify, list and info."""

import json
import os
from pathlib import Path

import pytest

from shardwright.cli.main import make_app
from shardwright.errors import DamagedError, NotFoundError
from support import commands
from support.gcs_publishing import SIZES, spoil

SHARD = "words-train.tfrecord-00000-of-00001"


@pytest.fixture
def run(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SHARDWRIGHT_DATA_DIR", str(tmp_path / "data"))

    def run(*arguments):
        make_app()(list(arguments), standalone_mode=False)
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return run


@pytest.mark.slow
def test_a_published_version_is_listed_described_and_verified(run, root):
    location = f"{root}/datasets/words/plain/1.0.0"
    assert "Nothing is published" in run("list", "--bucket", root)
    with pytest.raises(NotFoundError, match="not published"):
        run("info", "words", "--bucket", root)
    assert f"Published {location}" in run("publish", "words", "--publish", root)
    assert run("publish", "words/plain:1.0.0", "--publish", root, "--json")["no_op"]

    (listed,) = run("list", "--bucket", root, "--json")["versions"]
    assert listed["dataset"] == "words/plain:1.0.0"
    assert {name: split["num_examples"] for name, split in listed["splits"].items()} == SIZES
    facts = run("info", "words:1.*.*", "--bucket", root, "--json")
    assert (facts["location"], facts["passed"]) == (location, True)
    assert facts["provenance"]["fingerprint"] == facts["fingerprint"]
    assert run("info", "mnist", "--as", "words:1.0.0", "--bucket", root, "--json") == facts
    assert run("verify", "words", "--bucket", root, "--json")["problems"] == []
    spoil(f"{location}/{SHARD}")
    with pytest.raises(DamagedError, match="2 problems"):
        run("verify", location)


def test_the_default_bucket_is_in_the_data_dir(run, tmp_path):
    run("publish", "words")
    assert f"{tmp_path}/data/.bucket/datasets" in run("verify", "words", "--published")
    assert len(run("list", "--json")["versions"]) == 1


def test_info_reads_no_shard(run, gcs):
    run("publish", "words", "--publish", gcs.root)
    gcs.requests.clear()
    shown = " ".join(run("info", "words", "--bucket", gcs.root).split())
    assert "train 24 1" in shown
    assert "label ClassLabel, 2 classes" in shown
    assert not any(".tfrecord" in request.path for request in gcs.requests)


def test_with_no_data_the_catalogue_is_shown(run, tmp_path):
    empty = ("--data-dir", str(tmp_path / "empty"))
    assert "Nothing is built" in (shown := run("list", *empty))
    assert "imagenet2012" in shown
    assert "not built" in run("info", "mnist", *empty)
    assert run("info", "mnist", *empty, "--json")["splits"]["test"]["num_examples"] == 10_000
    assert not (tmp_path / "empty").exists()


def test_one_damaged_version_does_not_hide_the_list(run, folder):
    Path(folder, "dataset_info.json").write_text("[")
    assert "damaged" in run("list")


def test_stored_text_cannot_steer_the_terminal(run, folder):
    file = Path(folder, "dataset_info.json")
    file.write_text(json.dumps({**json.loads(file.read_text()), "description": "a\x1b[2Jb"}))
    assert r"a\x1b[2Jb" in run("info", "words")


def test_a_claim_is_released_with_no_build_at_hand(run, folder, tmp_path):
    root = ("--publish", str(tmp_path / "bucket"))
    spoil(f"{folder}/{SHARD}")
    with pytest.raises(DamagedError):
        run("publish", "words", *root)
    elsewhere = ("--data-dir", str(tmp_path / "empty"))
    assert "Released" in run("publish", "words/plain:1.0.0", "--release-claim", *root, *elsewhere)
    assert "no claim" in run("publish", "words", "--release-claim", *root)


@pytest.mark.slow
def test_exit_statuses(folder, gcs):
    commands.shardwright("publish", folder, "--publish", gcs.root)
    os.unlink(f"{folder}/quality/verdict.json")
    assert "validate" in commands.shardwright("publish", folder, status=3).stderr
    spoil(f"{folder}/{SHARD}")
    assert "is damaged" in commands.shardwright("verify", folder, status=1).stdout
