"""The decision, as a table of facts and the actions that follow from them."""

import pytest

from shardwright.builds.decide import Facts, StoredFacts, decide, needs_bucket
from shardwright.errors import StorageError
from shardwright.formats.names import Reference

BOTH = ["train", "test"]


def facts(**changed):
    usual = {"reference": Reference("pets", None, "1.2.0"), "folder": "/data/pets/1.2.0"}
    return Facts(**usual | {"splits": BOTH, "required": BOTH} | changed)


def has(*splits, **more):
    return StoredFacts(splits or BOTH, **more)


SLICE = {"is_partial": True, "named": ["train"]}
NO_TEST_FILES = {"lack_manual_files": {"test"}}

# The facts; the action for train and for test ("-" for none); the stored splits that stay.
ACTIONS = {
    "nothing there": ({}, "build build", ""),
    "all there": ({"stored": has()}, "keep keep", "train test"),
    "one missing": ({"stored": has("train")}, "keep build", "train"),
    "one named": ({"named": ["test"], "stored": has("train")}, "- build", "train"),
    "input changed": ({"stored": has(changed={"test"})}, "keep compare", "train test"),
    "files lost": ({"stored": has(damaged={"test"})}, "keep build", "train"),
    "lost and changed": (
        {"stored": has(damaged={"test"}, changed={"test"})},
        "keep repair",
        "train",
    ),
    "overwrite": ({"stored": has(same_options=False), "overwrite": True}, "build build", ""),
    "overwrite one": ({"stored": has(), "overwrite": True, "named": ["test"]}, "- build", "train"),
    "overwrite drops a split": ({"stored": has("old"), "overwrite": True}, "build build", ""),
    "published": ({"published": has()}, "pull pull", ""),
    "published in part": ({"published": has("train")}, "build build", ""),
    "the rest is published": ({"stored": has("train"), "published": has()}, "keep pull", "train"),
    "a change is never pulled": (
        {"stored": has("train", changed={"train"}), "published": has()},
        "compare build",
        "train",
    ),
    "no try_gcs": ({"published": has(), "try_gcs": False}, "build build", ""),
    "own input is never pulled": ({"published": has(), "may_pull": False}, "build build", ""),
    "refused": ({"stored": has(refused=True)}, "keep keep", "train test"),
    "refused and mended": ({"stored": has(refused=True, changed={"test"})}, "keep build", "train"),
    "refused, with other classes now": (
        {"stored": has(refused=True, changed={"test"}, same_features=False)},
        "build build",
        "",
    ),
    "refused after it was published": (
        {"stored": has(refused=True, changed={"test"}), "published": has()},
        "keep compare",
        "train test",
    ),
    "dropping, and one input changed": (
        {"stored": has(changed={"test"}), "mends": True},
        "compare compare",
        "train test",
    ),
    "dropping, and files lost": (
        {"stored": has(damaged={"test"}), "mends": True},
        "compare build",
        "train",
    ),
    "dropping, and refused": (
        {"stored": has(refused=True, changed={"test"}), "mends": True},
        "build build",
        "",
    ),
    "published in another format": (
        {"published": has(), "file_format": "parquet"},
        "build build",
        "",
    ),
    "manual files missing": (NO_TEST_FILES, "build leave_out", ""),
    "missing but optional": (NO_TEST_FILES | {"required": ["train"]}, "build -", ""),
    "missing but named": (NO_TEST_FILES | {"named": ["test"]}, "- build", ""),
    "missing but published": (NO_TEST_FILES | {"published": has()}, "pull pull", ""),
    "all manual files missing": ({"lack_manual_files": set(BOTH)}, "build build", ""),
    "built by TFDS": (
        {"stored": has(from_tfds=True, same_features=False)},
        "keep keep",
        "train test",
    ),
    "a builder's features may yet fit": (
        {"stored": has("train", same_features=False), "provisional": True},
        "keep build",
        "train",
    ),
    "slice": (SLICE, "build -", ""),
    "slice of the whole": (SLICE | {"whole": has()}, "keep -", ""),
    "slice of a changed whole": (SLICE | {"whole": has(changed={"train"})}, "build -", ""),
    "slice of a damaged whole": (SLICE | {"whole": has(damaged={"train"})}, "build -", ""),
    "slice of other options": (SLICE | {"stored": has("train", same_options=False)}, "build -", ""),
    "slice, published": (SLICE | {"published": has()}, "pull -", ""),
    "slice that was empty": (SLICE | {"named": BOTH, "stored": has("train")}, "keep keep", ""),
    "slices are replaced together": (
        SLICE | {"named": BOTH, "stored": has(changed={"test"})},
        "build build",
        "",
    ),
}


@pytest.mark.parametrize(("given", "actions", "kept"), ACTIONS.values(), ids=ACTIONS)
def test_actions(given, actions, kept):
    decision = decide(facts(**given))
    expected = {s: a for s, a in zip(BOTH, actions.split(), strict=True) if a != "-"}
    assert {split: action.name.lower() for split, action in decision.actions.items()} == expected
    assert list(decision.kept) == kept.split()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stored": has(same_options=False)}, "its options would now differ.*version to 1.3.0"),
        ({"stored": has(same_options=False), "official": False}, "--as pets:1.3.0"),
        ({"published": has(), "overwrite": True}, "published version never changes"),
        ({"published": has(same_features=False)}, "already published, and its features"),
        ({"withdrawn": "It was withdrawn."}, "never used again"),
        ({"stored": has("train", "test", "old")}, "no longer include 'old'"),
        ({"stored": has("train", same_features=False)}, "its features, classes or options"),
        ({"stored": has(changed={"test"}, same_features=False)}, "its features, classes"),
        ({"stored": has(), "file_format": "parquet"}, "tfrecord format, not parquet"),
        ({"stored": has(from_tfds=True), "official": False}, "nothing shows that it holds"),
        ({"stored": has("train", from_tfds=True, same_features=False)}, "lacks the split 'test'"),
        (
            {"stored": has(), "overwrite": True, "named": ["test"], "file_format": "parquet"},
            "also holds train",
        ),
    ],
)
def test_refusals(given, message):
    with pytest.raises(StorageError, match=message):
        decide(facts(**given))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, "tfrecord"),
        ({"stored": has("train", file_format="parquet")}, "parquet"),
        ({"stored": has(file_format="parquet"), "overwrite": True}, "tfrecord"),
        ({"published": has(file_format="parquet")}, "parquet"),
        ({"published": has(file_format="parquet"), "file_format": "tfrecord"}, "tfrecord"),
    ],
)
def test_the_file_format_follows_what_is_there(given, expected):
    assert decide(facts(**given)).file_format == expected


def test_the_bucket_is_asked_only_when_something_is_missing():
    assert needs_bucket(facts(stored=has("train")))
    assert not needs_bucket(facts(stored=has()))
    assert not needs_bucket(facts(**SLICE, whole=has()))
