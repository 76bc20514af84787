"""Today's code on the data dir, bucket and download cache that each release wrote."""

import json
import re
import runpy
import shutil
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from xxhash import xxh3_128_hexdigest

import shardwright
from shardwright.errors import StorageError
from shardwright.formats.names import Reference
from shardwright.versions.finder import find_version

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
BUILT, PUBLISHED = Path("data/specimens/whole/1.0.0"), Path("bucket/datasets/specimens/whole/1.0.0")
CLAIM = Path("bucket/claims/specimens/whole/1.0.0.json")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_as_given(data_dir):
    given = runpy.run_path("specimens.py")
    loaded = shardwright.load("specimens", data_dir=data_dir, download=False)
    assert loaded.keys() == given["NUMBERS"].keys()
    for split, numbers in given["NUMBERS"].items():
        examples = sorted(loaded[split], key=lambda example: example["n"])
        for n, example in zip(numbers, examples, strict=True):
            plain = given["plain_values"](n)
            np.testing.assert_equal({name: example[name] for name in plain}, plain)
            assert list(example["pairs"]["translation"]) == [b"one", b"two"]
            assert [step["reward"] for step in example["steps"]] == [n, 0]
            assert example["video"].read().shape == (2, 16, 16, 3)
            assert example["video"].start == n / 10
            assert (example["sound"].read()[:, 0] * 128).tolist() == [*range(80)]
            assert example["pose"].read()["data"].shape == (3, 1, 2, 3)
            assert example["file"].read_bytes() == b"A note."


@pytest.mark.slow
@pytest.mark.parametrize("data_dir", ["data", "bucket/datasets"])
def test_it_loads_and_verifies(stored, run, data_dir):
    assert_as_given(data_dir)
    verified = run(f"verify specimens --data-dir {data_dir}")
    assert (verified["hashes_checked"], verified["problems"]) == (True, [])
    assert run(f"info specimens --data-dir {data_dir}")["passed"] is True


@pytest.mark.slow
@pytest.mark.parametrize("config", ["whole", "parquet", "array_record"])
def test_each_file_format_is_read_by_position(stored, config):
    source = shardwright.data_source(f"specimens/{config}", split="train", download=False)
    assert sorted(source[at]["n"] for at in (3, 0, 2, 1)) == [0, 1, 2, 3]


def test_a_saved_iterator_goes_on_in_the_same_order(stored):
    saved = json.loads(Path("iterator.json").read_text())
    examples = shardwright.load("specimens", split="train", features=["n"])
    iterator = examples.iterator(shuffle_seed=7, epochs=2)
    iterator.set_state(saved["state"])
    assert [example["n"] for example in iterator] == saved["rest"]


def built_contents():
    """But for the local report's line on where the version is published, which has moved."""
    found, report = contents(BUILT), BUILT / "quality/report.html"
    return found | {report: re.sub(rb'<p class="state published">.*', b"", found[report])}


@pytest.mark.slow
def test_nothing_is_built_or_published_again(stored, run):
    before = built_contents(), contents("bucket")
    assert run("plan specimens.py --offline")["actions"] == {"train": "keep", "test": "keep"}
    assert run("build specimens.py --offline")["outcome"] == "reused"
    assert run("publish specimens")["no_op"]
    assert (built_contents(), contents("bucket")) == before

    assert run("validate specimens")["passed"]
    assert run("publish specimens")["no_op"]
    assert contents("bucket") == before[1]


@pytest.mark.slow
def test_the_stored_verdict_publishes_to_a_new_bucket(stored, run):
    assert not run("publish specimens --publish other")["no_op"]
    assert run("verify specimens --bucket other")["problems"] == []


def test_a_new_machine_takes_it_from_the_bucket(stored, run, caplog):
    assert (
        run("build specimens.py --offline --data-dir new --publish bucket")["outcome"] == "pulled"
    )
    assert "`build` only reads from --publish" in caplog.text
    assert_as_given("new")


@pytest.mark.slow
def test_the_download_cache_serves_a_new_build(stored, run):
    line = "build specimens.py --offline --no-try-gcs --data-dir new --download-dir data/downloads"
    assert run(f"{line} --workers 1")["outcome"] == "built"
    assert_as_given("new")
    drift = run(f"diff {PUBLISHED} new/specimens/whole/1.0.0")
    assert (drift["matched_by"], drift["schema"]) == ("key", [])
    assert drift["splits"]["train"]["keys"]["removed"] == []


@pytest.mark.slow
def test_own_data_is_read_and_split_as_it_was(stored, run):
    """The files have moved, so each is built again and compared."""
    photos = "own/photos --as photos:2.0.0 --option splits=train:0.5,test:0.5"
    for dataset in ("own/pets.yaml", photos):
        assert run(f"build {dataset} --workers 1")["outcome"] == "reused"


@pytest.mark.parametrize("stored", ARCHIVES[1:], indirect=True, ids=lambda path: path.name)
def test_a_withdrawn_version_stays_withdrawn(stored):
    markers = list(Path().glob("**/.withdrawn/*.json"))
    assert len(markers) == 3
    for marker in markers:
        parent, wanted = str(marker.parents[2]), Reference(marker.parents[1].name)
        assert find_version(parent, wanted) is None
        assert find_version(parent, replace(wanted, version=marker.stem)).withdrawal.reason == "why"


def test_its_definition_takes_a_config_as_an_argument(stored):
    chosen = {"split": "train", "builder_kwargs": {"config": "parquet"}, "download": False}
    assert len(shardwright.data_source("specimens.py", **chosen)) == 4


def test_a_stored_slice_loads(stored):
    (folder,) = (path.parent for path in Path("data/.partial").rglob("dataset_info.json"))
    assert len(list(shardwright.load(folder, split="train[:2]"))) == 2


@pytest.mark.slow
def test_a_kept_suite_and_a_schedule_are_read(stored, run):
    from shardwright.flows.schedule import read_schedule

    checks = {check["title"]: check["status"] for check in run("validate pets")["expectations"]}
    assert checks["Pets should have names"] == "passed"
    schedule = read_schedule("own/schedule.yaml")
    assert (len(schedule.datasets), schedule.crons["refresh"].cron) == (2, "0 3 * * *")


#: Files whose format is TFDS's, a standard's, or the user's own.
OTHERS_FORMATS = (
    *("*/dataset_info.json", "*/features.json", "*.labels.txt", "*/.config/metadata.json"),
    *("*.tfrecord-*", "*.parquet-*", "*.array_record-*", "*/LICENSE", "*/assets/*"),
    *("*/README.md", "*/croissant.json", "*/files/*/[!.]*", "*/quality/suite/*"),
    "*/faults.csv",
)


def stated_version(path):
    data = path.read_bytes()
    if data.startswith((b"SWOFFS", b"SWCKPT")):
        return int.from_bytes(data[6:8])
    if path.suffix == ".parquet":
        return int(pq.read_schema(path).metadata[b"format_version"])
    if path.suffix == ".html":
        return int(re.search(rb'"format_version" content="(\d+)"', data)[1])
    return json.JSONDecoder().raw_decode(data.decode())[0]["format_version"]


def test_every_file_of_our_own_format_states_its_version(stored):
    files = [path for path, data in (contents("data") | contents("bucket")).items() if data]
    own = [path for path in files if not any(fnmatch(str(path), p) for p in OTHERS_FORMATS)]
    assert len(own) > 20
    assert [path for path in own if stated_version(path) < 1] == []


def make_newer(path):
    """As a later release would write it: its hash in shardwright.json fits."""
    if path.suffix == ".parquet":
        pq.write_table(pq.read_table(path).replace_schema_metadata({"format_version": "99"}), path)
    else:
        pattern = rb'(?<=format_version": )\d+|(?<=\\"format\\": )\d+'
        path.write_bytes(re.sub(pattern, b"99", path.read_bytes()))
    if BUILT in path.parents and path.name != "shardwright.json":
        listing, data = BUILT / "shardwright.json", path.read_bytes()
        document = json.loads(listing.read_text())
        for files in (document["files"], *(s["files"] for s in document["splits"].values())):
            if (name := str(path.relative_to(BUILT))) in files:
                files[name] = {"size": len(data), "xxh128": xxh3_128_hexdigest(data)}
        listing.write_text(json.dumps(document))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "line"),
    [
        (BUILT / "shardwright.json", "build specimens.py --offline"),
        (BUILT / "shardwright.json", "verify specimens"),
        (BUILT / "features.json", "validate specimens"),
        (BUILT / "quality/verdict.json", "publish specimens --publish other"),
        (BUILT / "quality/profile-train.parquet", "validate specimens"),
        (BUILT / "quality/histograms-train.json", "validate specimens"),
        (BUILT / "quality/notes-train.jsonl", "validate specimens"),
        (PUBLISHED / "shardwright.json", "build specimens.py --offline --data-dir new"),
        (PUBLISHED / "provenance.json", "info specimens --published"),
    ],
    ids=str,
)
def test_a_newer_format_is_refused(stored, run, path, line):
    make_newer(path)
    with pytest.raises(StorageError, match="Upgrade"):
        run(line)


@pytest.mark.slow
def test_a_newer_claim_is_refused(stored, run):
    make_newer(CLAIM)
    shutil.rmtree("bucket/datasets")
    with pytest.raises(StorageError, match="Upgrade"):
        run("publish specimens")


def test_a_newer_index_is_passed_over(stored):
    (index,) = BUILT.glob("*-train.offsets-*")
    index.write_bytes(b"SWOFFS\0\x63" + bytes(index.stat().st_size - 8))
    source = shardwright.data_source("specimens", split="train", features=["n"], download=False)
    assert sorted(source[at]["n"] for at in (3, 0, 2, 1)) == [0, 1, 2, 3]


@pytest.mark.parametrize("stored", ARCHIVES[1:], indirect=True, ids=lambda path: path.name)
def test_mended_derived_and_robot_datasets_open(stored, run):
    def published(name):
        return shardwright.load(name, split="train", data_dir="bucket/datasets", download=False)

    names = sorted(example["file_name"] for example in published("mended"))
    assert len(names) == 7
    assert b"b/1.jpg" not in names
    assert [min(example["image"].shape[:2]) for example in published("small")] == [8] * 7
    assert len(list(published("robot").windows(1))) == 24
    for name in ("mended", "small", "robot"):
        assert run(f"verify {name} --bucket bucket")["problems"] == []
    assert run("build own/small.yaml --workers 1")["outcome"] == "reused"
