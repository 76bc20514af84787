"""Tests of the DataLoader, which test_torch.py runs in a process of their own."""

import json
from itertools import chain, islice

import numpy as np
import pytest
import torch
from torchdata.stateful_dataloader import StatefulDataLoader

import shardwright
from shardwright import features as f
from shardwright.errors import UsageError
from shardwright.torch import DataLoader
from support.shelves import numbers, shelve, shelve_numbers
from support.step_data import names, shelve_episodes, windows_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shelve_numbers(tmp_path_factory.mktemp("numbers"), {"train": [20, 17], "test": [6]})


@pytest.fixture
def data(folder):
    return shardwright.load(folder, split="train", batch_size=4)


def with_noise(example, generator):
    return {"n": torch.tensor(example["n"] * 1000 + generator.integers(1000))}


def listed(batches):
    return [batch["n"].tolist() for batch in batches]


SEEDED = {"shuffle_seed": 3, "transform": with_noise}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
)
def test_each_loop_is_the_next_epoch_of_numpys_order(data, options):
    loader = DataLoader(data, **SEEDED, **options)
    assert listed(chain(loader, loader)) == listed(data.iterator(**SEEDED, epochs=2))
    assert (len(loader), loader.epoch) == (10, 2)


def test_workers_keep_the_stored_order_and_that_of_a_mixture(folder, data):
    assert listed(DataLoader(data, num_workers=2)) == listed(data)
    mixture = shardwright.mix(shardwright.load(folder, split=["train", "test"]), [1, 1])
    assert numbers(DataLoader(mixture, 5, num_workers=2)) == numbers(mixture)


@pytest.mark.parametrize("block_shuffle", [False, True])
def test_a_state_counts_what_was_received_and_fits_other_hardware(data, block_shuffle):
    seen, state, how = [], None, {**SEEDED, "block_shuffle": block_shuffle}
    for ranks, workers, size, steps in [(2, 2, 3, 1), (2, 2, 3, 2), (3, 0, 2, 1), (1, 2, 5, None)]:
        loaders = [
            DataLoader(data, size, **how, shard=(rank, ranks), num_workers=workers)
            for rank in range(ranks)
        ]
        for loader in loaders:
            if state:
                loader.load_state_dict(state)
            loader.set_epoch(0)
            seen += numbers(islice(loader, steps))
        state = json.loads(json.dumps(loaders[-1].state_dict()))
    assert sorted(seen) == sorted(numbers(data.iterator(**SEEDED)))


def test_a_state_from_the_last_batch_leaves_an_empty_loop_and_one_from_later_does_not(data):
    loader, resumed = DataLoader(data, **SEEDED), DataLoader(data, 7, **SEEDED)
    states = [loader.state_dict() for _ in loader]
    after, second = loader.state_dict(), numbers(loader)
    resumed.load_state_dict(states[-1])
    assert (resumed.epoch, numbers(resumed), numbers(resumed)) == (0, [], second)
    resumed.load_state_dict(after)
    assert (resumed.epoch, numbers(resumed)) == (1, second)


def test_a_loop_that_is_left_early_is_followed_by_a_whole_epoch(data):
    loader = DataLoader(data, **SEEDED)
    both, left = numbers(data.iterator(**SEEDED, epochs=2)), iter(loader)
    next(left)
    assert numbers(loader) == both[37:]
    with pytest.raises(UsageError, match="changed inside a loop"):
        next(left)
    loader.set_epoch(0)
    assert numbers(loader) == both[:37]


def test_a_state_of_numpy_iteration_resumes_in_the_loader(data):
    iterator, loader = data.iterator(**SEEDED, epochs=2), DataLoader(data, 6, **SEEDED)
    list(islice(iterator, 12))
    loader.load_state_dict(iterator.get_state())
    assert (loader.epoch, numbers(loader)) == (1, numbers(iterator))
    with pytest.raises(UsageError, match="shuffle_seed was 3 and is now 4"):
        DataLoader(data, shuffle_seed=4).load_state_dict(loader.state_dict())


@pytest.mark.parametrize(
    ("size", "drop_last", "lengths"),
    [
        (9, False, [[4, 1], [3, 1]]),
        (9, True, [[4], [4]]),
        (1, False, [[1], [0]]),
    ],
)
def test_ranks_from_the_environment_get_equally_many_batches(
    folder, monkeypatch, size, drop_last, lengths
):
    data, found = shardwright.load(folder, split=f"train[:{size}]"), []
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UsageError, match="do not tell which rank"):
        len(DataLoader(data))
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        found.append(listed(DataLoader(data, 4, drop_last=drop_last)))
    assert [list(map(len, batches)) for batches in found] == lengths
    assert len(set(chain(*chain(*found)))) == sum(map(sum, lengths))


@pytest.mark.parametrize(("inner", "outer"), [(2, 0), (0, 2)])
@pytest.mark.parametrize("steps", [3, None])
def test_under_a_stateful_data_loader(data, inner, outer, steps):
    def stateful():
        loader = DataLoader(data, **SEEDED, num_workers=inner)
        return StatefulDataLoader(loader, batch_size=None, num_workers=outer)

    first, second = stateful(), stateful()
    seen = listed(first) + listed(islice(first, steps))
    second.load_state_dict(first.state_dict())
    seen += listed(chain(second, second) if steps else second)
    assert seen == listed(data.iterator(**SEEDED, epochs=3))


def test_a_state_of_torchdatas_own_workers_needs_the_same_ranks(data):
    first, second = (
        StatefulDataLoader(DataLoader(data, shard=(0, ranks)), batch_size=None, num_workers=1)
        for ranks in (1, 2)
    )
    next(iter(first))
    second.load_state_dict(first.state_dict())
    with pytest.raises(UsageError, match="needs the same ranks"):
        next(iter(second))


def test_ragged_values_become_tensors_whose_padding_is_no_class(tmp_path):
    objects = f.Sequence({"label": f.ClassLabel(num_classes=2), "box": f.BBoxFeature()})
    features = {"image": f.Image(), "name": f.Text(), "objects": objects}
    examples = [
        {
            "image": np.ones((n + 1, 2, 3), np.uint8),
            "name": "ab"[n],
            "objects": [{"label": 0, "box": (0, 0, 1, 1)}] * n,
        }
        for n in range(2)
    ]
    folder = shelve(tmp_path, "scenes:1.0.0", features, {"train": examples})
    source = shardwright.data_source(folder, split="train")
    (batch,) = DataLoader(source, 2)
    assert batch["name"] == [b"a", b"b"]
    assert torch.equal(batch["objects"]["label"], torch.tensor([[-1], [0]]))
    assert (batch["image"].shape, batch["image"].dtype) == ((2, 2, 2, 3), torch.uint8)
    (examples,) = DataLoader(source, 2, collate_fn=list)
    assert [example["objects"]["box"].shape for example in examples] == [(0, 4), (1, 4)]


def test_the_habits_of_pytorchs_own_loader_are_answered(data):
    for habit in ({"shuffle": True}, {"seed": 0}):
        with pytest.raises(UsageError, match="Give shuffle_seed"):
            DataLoader(data, **habit)
    with pytest.raises(UsageError, match="split='train'"):
        DataLoader({"train": data})
    assert listed(DataLoader(data, shuffle=False, sampler=None)) == listed(data)


def test_windows_resume_on_other_ranks_and_workers(tmp_path):
    folder, episodes = shelve_episodes(tmp_path, [9, 1, 14, 6, 11])
    data = shardwright.load(folder, split="train", features=["id", "steps/observation"])
    expected = {(each["id"], each["step"]): each for each in windows_of(episodes, 3)}
    seen, state = [], None
    for ranks, workers, size, steps in [(2, 2, 3, 3), (3, 0, 2, 1), (1, 2, 4, None)]:
        for rank in range(ranks):
            loader = DataLoader(data.windows(3), size, shard=(rank, ranks), num_workers=workers)
            if state:
                loader.load_state_dict(state)
            for batch in islice(loader, steps):
                own = [expected[name]["steps"]["observation"]["image"] for name in names([batch])]
                assert torch.equal(
                    batch["steps"]["observation"]["image"], torch.tensor(np.array(own))
                )
                assert batch["mask"].dtype == torch.bool
                seen += names([batch])
        state = loader.state_dict()
    assert sorted(seen) == list(expected) != seen
    in_order = DataLoader(data.windows(3, seed=None), 4, num_workers=2)
    assert names(in_order) == list(expected)
