import pytest

from shardwright.parameter_names import with_parameter_names


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("name their folder with --manual-dir.", "name their folder with `manual_dir`."),
        ("--workers must be at least 1", "`workers` must be at least 1"),
        ("--as takes name[:version]", "`as_name` takes name[:version]"),
        ("a new version (--as pets:1.1.0), or", 'a new version (`as_name="pets:1.1.0"`), or'),
        ("as in --as my_mnist.", 'as in `as_name="my_mnist"`.'),
        ("or --no-try-gcs builds it", "or `try_gcs=False` builds it"),
        ("with --overwrite 3 splits", "with `overwrite=True` 3 splits"),
        ("Add --option layout=coco, or", 'Add `option={"layout": "coco"}`, or'),
        ("Add --option 'columns=a b:text'.", 'Add `option={"columns": "a b:text"}`.'),
        ("with `--accept a --accept 'b c'`,", 'with `accept=["a", "b c"]`,'),
        ("with --drop leaks,blank.", 'with `drop="leaks,blank"`.'),
        ("Add --drop leaks, which", 'Add `drop="leaks"`, which'),
        ("Try --num-shards 4.", "Try `num_shards=4`."),
    ],
)
def test_flags_become_parameters(message, reworded):
    assert with_parameter_names(message) == reworded


@pytest.mark.parametrize(
    "message",
    [
        "Run `shardwright publish a:1.0.0 --release-claim --publish /b`.",
        "To mend it:\n  shardwright prepare photos --as pets --drop leaks\nThe report",
        "    to mend   shardwright prepare photos --drop leaks",
        "Pack it again without --sparse.",
        "train/--deep.jpg, a--offline and --split.png are files",
        "`--accept 'open`",
    ],
)
def test_commands_and_other_text_stay(message):
    assert with_parameter_names(message) == message
