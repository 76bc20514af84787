"""Split strings and read order, with stock TFDS as the judge."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import shardwright
from shardwright.errors import UsageError
from shardwright.formats import splits
from shardwright.read.records import order
from support.oracle import stock_builder
from support.shelves import numbers, shelve_numbers

LENGTHS = {"train": [16, 33, 0, 1, 32, *[3, 17, 5] * 5], "test": [30], "held-out": [75, 75]}
# With TensorFlow in each step, shrinking a failure takes minutes.
NO_SHRINKING = (Phase.explicit, Phase.generate)
NATURAL = [*range(sum(LENGTHS["train"]))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shelve_numbers(tmp_path_factory.mktemp("order"), LENGTHS)


@pytest.fixture(scope="module")
def stock(folder):
    return stock_builder(folder)


def test_the_habits_of_tf_data_and_pytorch_are_answered(folder):
    examples = shardwright.load(folder, split="test")
    with pytest.raises(AttributeError, match="framework='tf'"):
        examples.shuffle(100)
    with pytest.raises(TypeError, match="data_source"):
        examples[0]
    with pytest.raises(UsageError, match=r"as in \[:80%\]"):
        shardwright.load(folder, split="test[:0.8]")


def slices(bounds, unit):
    side = st.just("") | bounds.map(lambda bound: f"{bound}{unit}")
    return st.builds("[{}:{}]".format, side, side)


SELECTORS = st.one_of(
    st.just(""),
    slices(st.integers(-220, 220) | st.just("1_0"), ""),
    slices(st.integers(-101, 101) | st.sampled_from([0.5, 12.5, 99.9]), "%"),
    slices(st.integers(-3, 21), "shard"),
    st.integers(-3, 21).map("[{}shard]".format),
)


def tfds_misreads(text):
    """Slices that hold nothing, but of which TFDS gives examples or fails while reading."""
    try:
        (term,) = splits.parse(text)
        part = term.resolve(LENGTHS[term.split])
    except UsageError:
        return False
    wraps = term.unit == "shard" and term.stop is not None and term.stop <= 0 and not part.stop
    return wraps or part.start > part.stop


TERM = st.builds("{}{}".format, st.sampled_from(list(LENGTHS)), SELECTORS)
TERM = TERM.filter(lambda text: not tfds_misreads(text))
TERMS = TERM | st.just("all")
SPECS = st.lists(TERMS, min_size=1, max_size=3).map("+".join)


def stock_shares(stock, spec):
    try:
        return [(i.basename(), i.take) for i in stock.info.splits[spec].file_instructions]
    except (ValueError, AssertionError, KeyError, IndexError):
        return None


@pytest.mark.slow
@settings(max_examples=300, phases=NO_SHRINKING)
@given(SPECS | TERM)
@example("test[-1%:]")
@example("held-out[:67%]")
@example("test[:1%]")
@example("train[-1shard]")
def test_split_strings_mean_what_they_do_in_tfds(folder, stock, spec):
    try:
        split = shardwright.load(folder, split=[], with_info=True)[1].splits[spec]
        ours = list(zip(split.filenames, split.shard_lengths, strict=True))
    except UsageError:
        ours = None
    theirs = stock_shares(stock, spec)
    if spec in LENGTHS:
        ours = [(name, length) for name, length in ours if length]
    assert (ours or None) == (theirs or None)


@pytest.mark.slow
@settings(max_examples=20, phases=NO_SHRINKING)
@given(SPECS, st.sampled_from([None, 1, 2, 5]), st.sampled_from([1, 3, 16]))
@example("train", None, 16)
def test_read_order_is_that_of_tfds(folder, stock, spec, cycle, block):
    import tensorflow_datasets as tfds

    if not stock_shares(stock, spec):
        with pytest.raises(UsageError):
            shardwright.load(folder, split=spec)
        return
    chosen = {"interleave_cycle_length": cycle} if cycle else {}
    config = tfds.ReadConfig(interleave_block_length=block, add_tfds_id=True, **chosen)
    theirs = tfds.as_numpy(stock.as_dataset(split=spec, read_config=config, batch_size=10_000))
    ours = shardwright.load(folder, split=spec, read_config=config, batch_size=-1)
    np.testing.assert_equal(ours, next(iter(theirs)))


@pytest.mark.slow
@settings(max_examples=12)
@given(st.sampled_from(["train", "test[3:]+train[:50%]", "all"]), st.integers(1, 9), st.booleans())
def test_even_splits_are_those_of_tfds(folder, stock, spec, count, drop):
    import tensorflow_datasets as tfds

    ours = shardwright.even_splits(spec, count, drop_remainder=drop)
    theirs = tfds.even_splits(spec, count, drop_remainder=drop)
    for own, other in zip(ours, theirs, strict=True):
        expected = [
            (i.basename(), i.skip, i.take) for i in stock.info.splits[other].file_instructions
        ]
        for part in (own, other):
            config = {"add_tfds_id": True, "interleave_cycle_length": 1}
            found = shardwright.load(folder, split=part, batch_size=-1, read_config=config)
            assert found["tfds_id"].tolist() == [
                f"{name}__{skip + n}".encode() for name, skip, take in expected for n in range(take)
            ]


def test_tfds_split_objects(folder):
    import tensorflow_datasets as tfds

    part = tfds.core.ReadInstruction("test", to=10, unit="%")
    both = shardwright.load(folder, split=part + tfds.core.ReadInstruction("test", from_=-1))
    assert numbers(both) == [100_000, 100_001, 100_002, 100_029]
    assert len(shardwright.load(folder, split=tfds.Split.TEST)) == 30


def test_an_empty_slice_is_never_the_whole_split(folder):
    for spec in ("test[:1%]", "test[5:5]", "test[:0]", "test[9:3]", "test[9:8]", "test[:0shard]"):
        with pytest.raises(UsageError, match="holds no example"):
            shardwright.load(folder, split=spec)


def test_an_ordered_dataset_is_read_in_order(tmp_path):
    folder = shelve_numbers(tmp_path, {"train": [20, 20]}, disable_shuffling=True)
    assert numbers(shardwright.load(folder, split="train")) == [*range(40)]
    with pytest.raises(UsageError, match="loses its order"):
        shardwright.load(folder, shuffle_files=True)
    config = {"enable_ordering_guard": False, "interleave_cycle_length": 2}
    assert numbers(shardwright.load(folder, split="train", read_config=config))[16] == 20


def test_shuffle_files_follows_its_seed_and_changes_with_each_pass(folder):
    def two_passes(**config):
        data = shardwright.load(folder, split="train", shuffle_files=True, read_config=config)
        return numbers(data), numbers(data)

    first, second = two_passes(shuffle_seed=1)
    assert sorted(first) == sorted(second) == NATURAL
    assert first != second
    assert (first, second) == two_passes(shuffle_seed=1)
    assert two_passes()[0] != two_passes()[0]
    assert two_passes(shuffle_seed=1, shuffle_reshuffle_each_iteration=False) == (first, first)


@given(st.integers(1, 9) | st.integers(4000, 20_000), st.text(max_size=3))
def test_a_shuffle_is_a_permutation(size, key):
    values = order.permuted(size, key, np.arange(size)).tolist()
    assert sorted(values) == [*range(size)]
    assert order.permuted(size, key, np.arange(size // 2, size)).tolist() == values[size // 2 :]


def test_a_shuffle_is_even_and_never_changes():
    counts = np.zeros((10, 10))
    for seed in range(600):
        counts[range(10), order.permuted(10, str(seed), np.arange(10))] += 1
    assert ((counts - 60) ** 2 / 60).sum() < 135  # Chi-squared; 90 is expected.
    assert order.permuted(1_281_167, "7 0", np.arange(3)).tolist() == [1095050, 850478, 21436]


def test_a_true_shuffle_mixes_a_single_shard_anew_in_each_epoch(folder):
    data = shardwright.load(folder, split="test")
    both = numbers(data.iterator(shuffle_seed=3, epochs=2))
    assert sorted(both[:30]) == sorted(both[30:]) == numbers(data)
    assert len({tuple(both[:30]), tuple(both[30:]), tuple(numbers(data))}) == 3
    source = shardwright.data_source(folder, split="test")
    assert numbers(source.iterator(shuffle_seed=3)) == both[:30]


@settings(max_examples=20)
@given(st.integers(1, 7), st.none() | st.integers(0, 9), st.sampled_from([None, 4, 50]))
def test_hosts_share_no_example(folder, hosts, seed, batch_size):
    data = shardwright.load(folder, split="train", batch_size=batch_size)

    def shares(drop):
        return [
            numbers(data.iterator(shuffle_seed=seed, shard=(host, hosts), drop_remainder=drop))
            for host in range(hosts)
        ]

    assert sorted(itertools.chain(*shares(False))) == NATURAL
    each, step, equal = len(NATURAL) // hosts, batch_size or 1, shares(True)
    assert [len(share) for share in equal] == [each - each % step] * hosts
    assert len(set(itertools.chain(*equal))) == hosts * len(equal[0])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [None, 5])
@pytest.mark.parametrize(("batch_size", "shuffle_files"), [(None, False), (7, True)])
def test_a_position_restores_at_every_step(folder, seed, batch_size, shuffle_files):
    def fresh():
        data = shardwright.load(
            folder, split="train[5:90]", batch_size=batch_size, shuffle_files=shuffle_files
        )
        return data.iterator(shuffle_seed=seed, shard=(1, 2), epochs=2)

    iterator, states, steps = fresh(), [], []
    while True:
        states.append(json.dumps(iterator.get_state()))
        if (element := next(iterator, None)) is None:
            break
        steps.append(element)
    assert len(numbers(steps)) == 2 * 42
    for done, state in enumerate(states):
        restored = fresh()
        restored.set_state(json.loads(state))
        assert numbers(restored) == numbers(steps[done:])


def test_a_position_of_another_order_is_refused(folder):
    data = shardwright.load(folder, split="train")
    state = data.iterator(shuffle_seed=1).get_state()
    with pytest.raises(UsageError, match="shuffle_seed was 1 and is now 2"):
        data.iterator(shuffle_seed=2).set_state(state)
    with pytest.raises(UsageError, match="block_shuffle was False and is now True"):
        data.iterator(shuffle_seed=1, block_shuffle=True).set_state(state)
    with pytest.raises(UsageError, match="not a state"):
        iter(data).set_state({**state, "format_version": 3})
    for damage in ({"stages": "[[2]]"}, {"stages": None}, {"blocks": "7"}, {"epoch": -1}):
        with pytest.raises(UsageError, match=r"damaged|whole number"):
            data.iterator(shuffle_seed=1).set_state(state | damage)


@pytest.mark.parametrize(
    ("stated", "arguments", "difference"),
    [
        ({"configName": "other"}, {}, r"dataset was [^/]+ and is now \w+/other:"),
        ({"version": "9.0.0"}, {}, r"dataset was \S+ and is now \w+:9.0.0"),
        ({}, {"split": "train[:5]"}, r"split was 'train' and is now 'train\[:5\]'"),
        ({}, {"shuffle_files": True}, "shuffle_files was False and is now True"),
    ],
)
def test_a_refused_position_says_what_differs(folder, tmp_path, stated, arguments, difference):
    state = iter(shardwright.load(folder, split="train")).get_state()
    copy = Path(shutil.copytree(folder, tmp_path / Path(folder).name))
    iter(shardwright.load(copy, split="train")).set_state(state)
    info = copy / "dataset_info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | stated))
    with pytest.raises(UsageError, match=difference):
        iter(shardwright.load(copy, **{"split": "train", **arguments})).set_state(state)


def test_repeating_has_no_end_unless_there_is_nothing_to_repeat(folder):
    data = shardwright.load(folder, split="train[:2]", read_config={"repeat_filenames": True})
    assert numbers(data.take(5)) == [0, 1, 0, 1, 0]
    with pytest.raises(UsageError, match="repeat nothing"):
        data.iterator(shard=(2, 3), epochs=None)
