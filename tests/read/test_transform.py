"""`transform`, its random generator, and the padding of batches."""

import numpy as np
import pytest

import shardwright
from shardwright import features as f
from shardwright.errors import UsageError
from support.shelves import shelve, shelve_numbers

SCENE = {
    "mask": f.LabeledImage(labels=["sky", "road"]),
    "objects": f.Sequence({"label": f.ClassLabel(names=["cat", "dog"]), "box": f.BBoxFeature()}),
    "tokens": f.Sequence(np.int64),
}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    examples = [
        {
            "mask": np.zeros((1, n + 1, 1), np.uint8),
            "objects": [{"label": 0, "box": (0, 0, 1, 1)}] * n,
            "tokens": [5] * n,
        }
        for n in range(3)
    ]
    return shelve(tmp_path_factory.mktemp("scenes"), "scenes:1.0.0", SCENE, {"train": examples})


def noise(data, **arguments):
    pairs = data.iterator(transform=lambda e, generator: (e["n"], generator.random()), **arguments)
    return [pair for n, x in pairs for pair in zip(np.ravel(n), np.ravel(x), strict=True)]


def test_the_generator_depends_on_seed_epoch_and_example_alone(tmp_path):
    folder = shelve_numbers(tmp_path / "a", {"train": [9, 11]})
    data = shardwright.load(folder, split="train")
    both = noise(data, shuffle_seed=1, epochs=2)
    assert len({value for _, value in both + noise(data, shuffle_seed=2)}) == 60
    first = set(both[:20])
    copy = shelve_numbers(tmp_path / "b", {"train": [9, 11]}, file_format="parquet")
    threads = {"num_parallel_calls_for_decode": 2}
    batched = shardwright.load(copy, split="train", batch_size=3, read_config=threads)
    assert set(noise(batched, shuffle_seed=1, block_shuffle=True)) == first
    sliced = shardwright.data_source(folder, split="train[5:]")
    assert set(noise(sliced, shuffle_seed=1, shard=(1, 2))) < first
    assert noise(data) == noise(data)


@pytest.mark.parametrize("transform", [None, lambda example, generator: example])
def test_padding_is_no_class(scenes, transform):
    (batch,) = shardwright.load(scenes, split="train", batch_size=3).iterator(transform=transform)
    assert batch["objects"]["label"].tolist() == [[-1, -1], [0, -1], [0, 0]]
    assert batch["mask"][:, 0, :, 0].tolist() == [[0, 255, 255], [0, 0, 255], [0, 0, 0]]
    assert batch["objects"]["box"][1].tolist() == [[0, 0, 1, 1], [0, 0, 0, 0]]
    assert batch["tokens"].tolist() == [[0, 0], [5, 0], [5, 5]]


def test_labels_that_a_transform_moves_are_still_padded_as_labels(scenes):
    def moved(example, generator):
        return "name", {"classes": example["objects"]["label"]}

    data = shardwright.load(scenes, split="train", batch_size=3)
    ((names, targets),) = data.iterator(transform=moved)
    assert names == ["name"] * 3
    assert targets["classes"].tolist() == [[-1, -1], [0, -1], [0, 0]]


def test_labels_that_a_decoder_numbers_anew_are_padded_as_labels(scenes):
    decoders = {"objects/label": [1, 0].__getitem__}
    (batch,) = shardwright.load(scenes, split="train", batch_size=3, decoders=decoders)
    assert batch["objects"]["label"].tolist() == [[-1, -1], [1, -1], [1, 1]]


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda example, generator: None, "must return the example"),
        (lambda example, generator: {len(example["tokens"]): 1}, "the same keys"),
        ("flip", "transform is a function"),
    ],
)
def test_a_wrong_transform_is_explained(scenes, transform, message):
    with pytest.raises(UsageError, match=message):
        list(shardwright.load(scenes, split="train", batch_size=3).iterator(transform=transform))
