"""`shardwright.mix`. Resuming a mixture is in test_resuming.py."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shardwright
from shardwright import features as f
from shardwright.errors import UsageError
from shardwright.read.sampling.sources import Shuffle, Source
from support.shelves import numbers, shelve, shelve_numbers

PETS = f.ClassLabel(names=["cat", "dog"])
MASK = np.zeros((1, 1, 1), np.uint8)


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    lengths = {"train": [25, 15], "test": [7], "extra": [12]}
    folder = shelve_numbers(tmp_path_factory.mktemp("mixture"), lengths)
    return shardwright.load(folder, split=list(lengths), batch_size=10)


@given(st.lists(st.integers(1, 5), min_size=3, max_size=3), st.integers(0, 99))
def test_an_epoch_has_every_example_and_each_stretch_has_the_weights(splits, weights, seed):
    mixture = shardwright.mix(splits, weights, seed=seed)
    batches = list(mixture)
    assert len(batches) == len(mixture)
    drawn = numbers(batches)
    for index, split in enumerate(splits):
        is_own = np.array(drawn) // 100_000 == index
        expected = np.arange(1, len(drawn) + 1) * weights[index] / sum(weights)
        assert np.abs(is_own.cumsum() - expected).max() < 3
        own, whole = np.array(drawn)[is_own].tolist(), numbers(split)
        assert sorted(own[: len(whole)]) == sorted(whole)


def test_by_default_each_example_comes_once_in_a_seeded_order(splits):
    mixture = shardwright.mix(splits, seed=3)
    first, second = numbers(mixture), numbers(mixture)
    assert sorted(first) == sorted(second) == sorted(n for s in splits for n in numbers(s))
    assert first != second
    assert numbers(shardwright.mix(splits).iterator(shuffle_seed=3, epochs=2)) == first + second
    assert numbers(shardwright.mix(splits, seed=4)) != first
    assert set(numbers(shardwright.mix(splits, np.array([0, 0.5, 0])))) == set(numbers(splits[1]))


def test_an_example_that_comes_again_is_augmented_anew(splits):
    batches = shardwright.mix(splits[:2], [1, 1]).iterator(transform=lambda e, g: g.random())
    assert len(set(np.concatenate(list(batches)))) == 80


def test_a_vast_mixture_keeps_its_weights():
    shuffle = Shuffle([Source(10**12, 3 * 10**12, 1), Source(10**12, 10**12, 1)], 0, None)
    draws = shuffle.draws(np.arange(4 * 10**12 - 400, 4 * 10**12), 0)
    assert Counter(zip(draws.sources, draws.laps, strict=True)) == {(0, 2): 300, (1, 0): 100}


def test_a_state_of_another_mixture_is_refused(splits):
    state = shardwright.mix(splits[:2], [1, 1]).iterator().get_state()
    shardwright.mix(splits[:2], [0.5, 0.5]).iterator().set_state(state)
    with pytest.raises(UsageError, match=r"weights was 0.5, 0.5 and is now 0.8, 0.2"):
        shardwright.mix(splits[:2], [4, 1]).iterator().set_state(state)
    with pytest.raises(UsageError, match=r"split was 'train' \+ 'test' and is now 'test' \+"):
        shardwright.mix(splits[1::-1], [1, 1]).iterator().set_state(state)


@pytest.mark.parametrize("weights", [[1], [0, 0], [1, -1], [1, np.nan], [1, np.inf], ["1", 1], 2])
def test_wrong_weights_are_refused(splits, weights):
    with pytest.raises(UsageError, match="weights is a list of 2 numbers"):
        shardwright.mix(splits[:2], weights)


def test_what_is_no_split_is_refused(splits):
    for datasets in ([], splits[0], ["mnist"], [{"train": splits[0]}], [shardwright.mix(splits)]):
        with pytest.raises(UsageError, match=r"list of datasets|split='train'"):
            shardwright.mix(datasets)


def one_value(parent, name, feature, value, key="x", **arguments):
    folder = shelve(parent, f"{name}:1.0.0", {key: feature}, {"train": [{key: value}]})
    return shardwright.load(folder, split="train", **arguments)


@pytest.mark.parametrize(
    ("ours", "theirs", "value", "message"),
    [
        (
            PETS,
            f.ClassLabel(names=["dog", "cat"]),
            0,
            "class 0 of 'x' is 'cat' in a:1.0.0 and 'dog' in b",
        ),
        (PETS, f.ClassLabel(num_classes=2), 0, "class 0 of 'x' is 'cat' in a:1.0.0 and '0'"),
        (f.ClassLabel(num_classes=2), f.ClassLabel(num_classes=3), 0, "number of classes"),
        (f.Sequence(PETS), f.Sequence(f.ClassLabel(names=["cat", "cow"])), [0], "class 1 of"),
        (f.LabeledImage(labels=["sky"]), f.LabeledImage(labels=["sea"]), MASK, "'sky' in a"),
        (PETS, np.int64, 0, "'x' is ClassLabel in a:1.0.0 and Tensor in b"),
        (np.int32, np.float32, 0, "dtype of 'x' is int32 in a:1.0.0 and float32"),
        (f.BBoxFeature(), f.BBoxFeature(bbox_format="XYXY"), (0, 0, 1, 1), "bbox_format"),
        (
            f.Audio(sample_rate=8000),
            f.Audio(sample_rate=16_000),
            np.zeros(9, np.int64),
            "sample_rate",
        ),
        (f.Sequence(np.int64), f.Sequence(f.Sequence(np.int64)), [], "depth of sequences"),
    ],
)
def test_features_that_disagree_are_refused(tmp_path, ours, theirs, value, message):
    pair = [one_value(tmp_path, "a", ours, value), one_value(tmp_path, "b", theirs, value)]
    with pytest.raises(UsageError, match=message):
        shardwright.mix(pair)


def test_other_names_shapes_and_batch_sizes_are_refused(tmp_path):
    def picture(name, size, **arguments):
        shape = (size, size, 1)
        return one_value(tmp_path, name, f.Image(shape=shape), np.ones(shape, "u1"), **arguments)

    others = {
        r"shape of 'x' is \(2, 2, 1\) in a:1.0.0 and \(3, 3, 1\)": picture("b", 3),
        "the feature 'x' is there in a:1.0.0 and absent in c": picture("c", 2, key="y"),
        "batch_size is None in a:1.0.0 and 2": picture("d", 2, batch_size=2),
        "'x' is decoded in a:1.0.0 and undecoded": picture("e", 2, decoders={"x": "skip"}),
    }
    for message, other in others.items():
        with pytest.raises(UsageError, match=message):
            shardwright.mix([picture("a", 2), other])
    resized = {"decoders": {"x": shardwright.decode.Resize(4)}, "batch_size": 2}
    (batch,) = shardwright.mix([picture("f", 2, **resized), picture("g", 3, **resized)])
    assert batch["x"].tolist() == np.ones((2, 4, 4, 1)).tolist()


def test_added_classes_and_labels_numbered_anew_may_be_mixed(tmp_path):
    more, swapped = f.ClassLabel(names=["cat", "dog", "cow"]), f.ClassLabel(names=["dog", "cat"])
    datasets = [
        one_value(tmp_path, "a", PETS, "dog", batch_size=3),
        one_value(tmp_path, "b", more, "dog", batch_size=3),
        one_value(tmp_path, "c", swapped, "dog", batch_size=3, decoders={"x": lambda n: 1 - n}),
    ]
    assert [batch["x"].tolist() for batch in shardwright.mix(datasets)] == [[1, 1, 1]]
