from itertools import pairwise

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from shardwright import load as shardwright_load
from shardwright.errors import UsageError
from shardwright.formats import splits
from shardwright.versions.version import Version
from support.commands import shardwright
from support.oracle import stock_builder
from support.toys import Numbers, PlainNumbers, WithUnitSources, make, stored_examples

pytestmark = pytest.mark.slow

SIZES = {"train": 150, "test": 30}


def bounds(numbers, unit):
    bound = st.just("") | numbers.map(lambda number: f"{number}{unit}")
    return st.tuples(bound, bound).filter(any).map(lambda pair: f"[{pair[0]}:{pair[1]}]")


selectors = st.one_of(
    bounds(st.integers(-100, 100), "%"),
    bounds(st.integers(-25, 25), ""),
    bounds(st.sampled_from([-2, -1, 1, 2, 3]), "shard"),
    st.just(""),
)
terms = st.tuples(st.sampled_from(list(SIZES)), selectors).map("".join)
specs = st.lists(terms, min_size=1, max_size=3).map("+".join)


def texts_read_by_tfds(folder, spec):
    """In stored order, so that the number of shards plays no part."""
    import tensorflow_datasets as tfds

    config = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    dataset = stock_builder(folder).as_dataset(split=spec, read_config=config)
    return [example["text"] for example in dataset.as_numpy_iterator()]


@pytest.mark.parametrize(
    "dataset",
    [
        Numbers(SIZES),
        PlainNumbers(SIZES, bad=[3, 20]),
        Numbers(SIZES, bad=[3, 20], uses_spans=True),
    ],
    ids=["units", "generator", "surveyed"],
)
def test_a_partial_build_is_that_slice_of_the_whole(tmp_path, dataset):
    whole = make(dataset, tmp_path / "whole", num_shards=3).folder
    lengths = {name: split.shard_lengths for name, split in Version(whole).info.splits.items()}

    @settings(max_examples=7, phases=[Phase.generate])
    @given(specs)
    def check(spec):
        # TFDS reads `[n+1:n]` as the rest of a shard, and here it is empty.
        assume(all(part.start != part.stop + 1 for part in splits.resolve(spec, lengths)))
        try:
            expected = texts_read_by_tfds(whole, spec)
        except ValueError as error:
            assert "no data" in str(error)  # noqa: PT017
            with pytest.raises(UsageError, match="holds no examples"):
                make(dataset, tmp_path / "parts", split=[spec], num_shards=3)
            return
        part = make(dataset, tmp_path / "parts" / spec, split=[spec], num_shards=3)
        assert texts_read_by_tfds(part.folder, part.split_for(spec)) == expected
        assert sum(split.num_examples for split in part.info.splits.values()) == len(set(expected))

    check()


def test_examples_set_aside_inside_a_slice_are_made_up_for(tmp_path):
    first = [e["id"] for e in stored_examples(make(Numbers(SIZES), tmp_path / "a").folder, "train")]
    part = make(Numbers(SIZES, bad=[first[1], first[5]]), tmp_path / "b", split=["train[:5]"])
    ids = [example["id"] for example in stored_examples(part.folder, "train")]
    assert ids == [first[index] for index in (0, 2, 3, 4, 6)]


def ids_of(dataset, data_dir, spec):
    part = make(dataset, data_dir, split=[spec])
    read = shardwright_load(part.folder, split=part.split_for(spec))
    return [int(example["id"]) for example in read]


@pytest.mark.parametrize(
    ("kind", "bad_places", "cuts"),
    [
        (Numbers, range(170, 180), ["", "80%", ""]),
        (Numbers, range(20, 30), ["", "80%", ""]),
        (Numbers, range(100, 140), ["", "5%", "8%", ""]),
        (Numbers, [9, *range(100, 140)], ["", "5%", ""]),
        (WithUnitSources, [3, 170, 171, 172], ["", "80%", ""]),
    ],
)
def test_slices_built_apart_share_and_lose_nothing(tmp_path, kind, bad_places, cuts):
    sizes = {"train": 200}
    order = [e["id"] for e in stored_examples(make(Numbers(sizes), tmp_path).folder, "train")]
    dataset = kind(sizes, bad=[order[place] for place in bad_places])
    parts = [ids_of(dataset, tmp_path / "apart", f"train[{a}:{b}]") for a, b in pairwise(cuts)]
    sound = [number for number in order if number not in dataset.bad]
    assert [number for part in parts for number in part] == sound
    if kind is Numbers and "80%" in cuts:
        assert len(parts[0]) == round(0.8 * len(sound))


def test_with_deep_examples_set_aside_outside_a_slice_move_it_too(tmp_path):
    dataset = Numbers({"train": 60}, bad=range(1, 7))
    whole = stored_examples(make(dataset, tmp_path / "a").folder, "train")
    part = make(dataset, tmp_path / "b", split=["train[30:35]"], deep=True)
    assert [e["id"] for e in stored_examples(part.folder, "train")] == [
        e["id"] for e in whole[30:35]
    ]


@pytest.mark.parametrize("sequential", ["false", "true"])
def test_only_a_slices_examples_are_made_and_it_is_stored_apart(traced, sequential):
    words = traced.arguments("--split", "train[:2%]", "--option", f"sequential={sequential}")
    assert shardwright(*words, env=traced.env).stdout.startswith("Built part of traced")
    assert len(traced.made()) == 4
    assert not (traced.data / "traced").exists()


def test_an_empty_slice_is_never_the_whole_split(tmp_path):
    with pytest.raises(UsageError, match="holds no examples"):
        make(Numbers({"train": 30}), tmp_path, split=["train[:1%]"])


def test_a_slice_of_a_built_dataset_builds_nothing(tmp_path):
    whole = make(Numbers(), tmp_path)
    part = make(Numbers(), tmp_path, split=["train[:10%]"])
    assert (part.folder, part.outcome) == (whole.folder, "reused")
    assert part.split_for("train[:10%]") == "train[:10%]"
