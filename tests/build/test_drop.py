"""`--drop` and `--exclude` give what a build of the kept examples gives, and say what went."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from shardwright import SetAside, api, features
from shardwright.builds import plan_text, result, rewrite
from shardwright.builds.preflight import preflight
from shardwright.errors import NotFoundError, SourceError, UsageError
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.quality import dropping
from shardwright.quality.faults import EXAMPLE, Fault
from shardwright.versions.version import Version
from support.quality_data import Listed, built, patch_features, patches, unmet, validated
from support.toys import make, tree

TWINS = ["leaks", "duplicates", "conflicts"]


def planted():
    """Two leaks, a copy, a copy under another label, and an example that is set aside."""
    examples = patches(120, 40)
    train, test = examples["train"], examples["test"]
    train["leak-a"], train["leak-b"] = dict(test["test-0"]), dict(test["test-1"])
    train["copy"], train["other"] = dict(train["train-4"]), train["train-4"] | {"label": 1}
    train["cut"] = SetAside("it is cut")
    return examples


def keys_of(folder, split):
    return pq.read_table(f"{folder}/quality/profile-{split}.parquet")["key"].to_pylist()


def listed(tmp_path, content):
    (path := tmp_path / "keys.txt").write_bytes(content.encode())
    return str(path)


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_the_result_is_a_build_of_the_kept_examples(tmp_path, file_format):
    examples, options = planted(), {"file_format": file_format, "num_shards": 3}
    asked = {"drop": ["leaks,duplicates", "conflicts"], "exclude": listed(tmp_path, "test-7\n")}
    mended = built(tmp_path / "mended", examples, options=options | asked)

    kept = {split: keys_of(mended, split) for split in examples}
    gone = {key for split in examples for key in examples[split] if key not in kept[split]}
    assert gone - {"copy", "train-4"} == {"leak-a", "leak-b", "other", "cut", "test-7"}
    assert len(gone) == 6
    rest = {split: {key: examples[split][key] for key in kept[split]} for split in examples}
    direct = built(tmp_path / "direct", rest, options=options)
    ours, theirs = tree(mended), tree(direct)
    assert ours.keys() == theirs.keys()
    differing = {name for name in ours if ours[name] != theirs[name] and "profile" not in name}
    assert differing == {
        "shardwright.json",
        "quality/notes-train.jsonl",
        "quality/notes-test.jsonl",
    }
    for split in examples:
        name = f"quality/profile-{split}.parquet"
        assert pq.read_table(f"{mended}/{name}") == pq.read_table(f"{direct}/{name}")
        record = Version(mended).manifest.splits[split]
        assert len(kept[split]) + sum(record.notes.values()) == len(examples[split])
    dropped = {"conflicts": 2, "duplicates": 0, "excluded": 1, "leaks": 2}
    assert Version(mended).manifest.dropped == dropped


@pytest.mark.slow
def test_counts_are_shown_and_published_and_names_stay_here(tmp_path):
    dataset = Listed(patch_features(), planted())
    options = {"drop": TWINS, "exclude": listed(tmp_path, "cut\ntrain-77")}
    version = make(dataset, tmp_path / "data", **options)
    assert "6 dropped (conflicts: 2, excluded: 2, leaks: 2)" in result.describe(version)
    plan = api.plan(dataset, Options(data_dir=str(tmp_path / "data"), **options))
    assert plan.decision.is_done
    assert "Dropped\n  conflicts: 2\n" in plan_text.describe(plan, preflight(plan))

    report = validated(version.folder)
    assert not unmet(report)
    (splits,) = next(each.blocks for each in report.sections if each.title == "Splits")
    assert splits.rows[0][splits.head.index("Dropped")] == "6"
    assert "leak-a" in Path(report.html_location).read_text()
    files = tree(api.publish(version.folder, str(tmp_path / "bucket"), silent).location)
    assert b"dropped: 6 (conflicts: 2, excluded: 2, leaks: 2)" in files["README.md"]
    assert b"conflicts: 2, excluded: 2, leaks: 2" in files["quality/report.html"]
    assert json.loads(files["shardwright.json"])["format_version"] == 2
    assert not [name for name, data in files.items() if b"leak-a" in data or b"train-77" in data]

    # Another machine that says nothing of mending gets the mended version, and cannot remake it.
    bucket = {"publish": str(tmp_path / "bucket")}
    pulled = make(dataset, tmp_path / "other", **bucket)
    assert (pulled.outcome, pulled.manifest.dropped) == ("pulled", version.manifest.dropped)
    assert make(dataset, tmp_path / "other", **bucket).outcome == "reused"
    with pytest.raises(UsageError, match="built with --exclude"):
        make(dataset, tmp_path / "third", try_gcs=False, **bucket)


def test_a_twin_stays_when_the_one_that_was_to_stay_is_excluded(tmp_path):
    examples = patches(20, 8)
    examples["train"] |= dict.fromkeys("abc", examples["test"]["test-0"])
    options = {"drop": TWINS, "exclude": listed(tmp_path, "test-0")}
    folder = built(tmp_path / "data", examples, options=options)
    assert len({*keys_of(folder, "train")} & {*"abc"}) == 1
    assert Version(folder).sizes == {"train": 21, "test": 7}


@pytest.mark.parametrize("seed", range(20))
def test_however_faults_overlap_no_set_of_twins_goes_whole(seed):
    random, faults, family = np.random.default_rng(seed), [], np.arange(30)
    for name in TWINS:
        examples = np.zeros(24, EXAMPLE)
        examples["row"], examples["group"] = random.permutation(30)[:24], np.arange(24) // 2
        examples["drop"] = np.arange(24) % 2
        faults.append(Fault(name, "", examples))
        for one, other in examples["row"].reshape(-1, 2):
            family[family == family[one]] = family[other]
    marks = np.zeros(30, np.uint8)
    dropping.mark_faults([marks], faults, TWINS)
    assert Counter(marks.tolist())[1] == 12
    assert set(family[marks == 0]) == set(family)


def test_a_dropped_example_takes_its_side_file_along(tmp_path):
    stated = {"file": features.File(inline_limit=0)}
    train = {key: {"file": key.encode() * 100} for key in ("secret", "plain")}
    folder = built(tmp_path, {"train": train}, stated, {"exclude": listed(tmp_path, "secret")})
    assert list(tree(f"{folder}/assets").values()) == [b"plain" * 100]


@pytest.mark.slow
def test_a_build_that_stops_while_dropping_resumes(tmp_path, monkeypatch):
    options, copied = {"drop": TWINS, "num_shards": 3}, []
    expected = tree(built(tmp_path / "calm", planted(), options=options))
    copy = rewrite.ShardCopy._write
    monkeypatch.setattr(rewrite.ShardCopy, "_write", lambda *a: copied.append(1) or copy(*a))
    with monkeypatch.context() as patch:
        patch.setattr(rewrite.Rewrite, "_write_notes", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            built(tmp_path / "data", planted(), options=options)
    assert not (tmp_path / "data/listed").exists()
    assert tree(built(tmp_path / "data", planted(), options=options)) == expected
    assert len(copied) == 3


@pytest.mark.slow
def test_a_data_dir_in_a_bucket_gets_the_same_files(tmp_path, gcs):
    options = {"drop": TWINS, "download_dir": str(tmp_path)}
    assert tree(built(gcs.root, planted(), options=options)) == tree(
        built(tmp_path, planted(), options=options)
    )


def test_a_slice_is_one_of_the_mended_whole(tmp_path):
    dataset = Listed(patch_features(), planted())
    version = make(dataset, tmp_path, drop=["leaks"], split=["train[:10%]"])
    assert (version.manifest.partial, version.sizes) == (None, {"train": 122, "test": 40})
    assert make(dataset, tmp_path, split=["train[:5]"]).folder == version.folder


@pytest.mark.slow
def test_a_lost_shard_comes_back_mended(tmp_path):
    folder = built(tmp_path, planted(), options={"drop": ["leaks"]})
    before = tree(folder)
    next(Path(folder).glob("*train.tfrecord*")).unlink()
    assert tree(built(tmp_path, planted(), options={"drop": ["leaks"]})) == before


def test_keys_that_match_nothing_are_said(tmp_path, caplog):
    options = {"exclude": listed(tmp_path, "# bad ones\ntrain-1\ntest: train-2\n")}
    assert Version(built(tmp_path / "a", patches(8, 8), options=options)).sizes["train"] == 7
    assert "No example has these keys, which --exclude lists: 'test: train-2'." in caplog.text
    with pytest.raises(UsageError, match=r"any key that --exclude lists: 'x'.*look like 'train-"):
        built(tmp_path / "b", patches(8, 8), options={"exclude": listed(tmp_path, "x")})


def test_a_split_is_never_emptied(tmp_path):
    test = patches(0, 8)["test"]
    with pytest.raises(SourceError, match=r"'train' would be empty.*\(leaks\)"):
        built(tmp_path, {"train": test, "test": test}, options={"drop": ["leaks"]})


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"drop": ["leaks,duplicate"]}, UsageError, r"Did you mean duplicates\? It takes .*leaks"),
        ({"drop": ["leaked"]}, UsageError, r"Did you mean leaks\?"),
        ({"drop": ["none", "leaks"]}, UsageError, "cannot stand beside"),
        ({"exclude": "absent.txt"}, NotFoundError, "there is no file"),
        ({"drop": ["leaks"]}, UsageError, "no longer the official dataset.*--as mnist_mended"),
    ],
)
def test_mistakes_are_refused_in_the_plan(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        api.plan("mnist", Options(data_dir=str(tmp_path), **options))
