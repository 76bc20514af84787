"""Dataset features under framework="tf", against stock TFDS."""

import numpy as np
import pytest

import shardwright
from shardwright import features as f
from support.oracle import plain, stock_builder
from support.shelves import shelve
from support.step_data import shelve_episodes

pytestmark = pytest.mark.slow


def listed(value):
    import tensorflow as tf

    if isinstance(value, tf.data.Dataset):
        return value.element_spec, int(value.cardinality()), [listed(each) for each in value]
    return {k: listed(v) for k, v in value.items()} if isinstance(value, dict) else plain(value)


def assert_as_in_tfds(folder, split="train", **how):
    ours = shardwright.load(folder, split=split, framework="tf", **how)
    assert listed(ours) == listed(stock_builder(folder).as_dataset(split=split, **how))


@pytest.mark.parametrize("way", ["decoded", "skipped", "a leaf skipped", "a decoder"])
def test_steps_are_as_in_tfds(tmp_path, way):
    import tensorflow_datasets as tfds

    skip = tfds.decode.SkipDecoding()
    halved = tfds.decode.make_decoder()(lambda data, feature: feature.decode_example(data) // 2)
    decoders = {
        "skipped": {"steps": skip},
        "a leaf skipped": {"steps": {"observation": {"image": skip}}},
        "a decoder": {"steps": {"observation": {"image": halved()}}},
    }
    assert_as_in_tfds(shelve_episodes(tmp_path, [3, 0, 1])[0], decoders=decoders.get(way))


def test_any_dataset_feature_is_nested(tmp_path):
    views = f.Dataset(
        {"views": f.Sequence(f.Image(shape=(2, 2, 1))), "label": f.ClassLabel(num_classes=3)}
    )
    features = {"inner": {"numbers": f.Dataset(np.int32), "views": views}}
    seen = [{"views": np.full((n, 2, 2, 1), n, np.uint8), "label": n} for n in (1, 2)]
    examples = [{"inner": {"numbers": [4, 5, 6], "views": seen}}]
    assert_as_in_tfds(shelve(tmp_path, "inner:1.0.0", features, {"train": examples}))


def test_a_dataset_that_tfds_built(shared_data):
    import tensorflow_datasets as tfds

    folder = shared_data / "rlds/bridge_dataset/1.0.0"
    assert_as_in_tfds(folder, "val[:2]", decoders={"steps": tfds.decode.SkipDecoding()})
    ours = shardwright.load(folder, split="val", framework="tf")
    assert ours.element_spec == stock_builder(folder).as_dataset(split="val").element_spec


def test_steps_can_be_chosen_from_and_batched_unlike_in_tfds(tmp_path):
    folder, _ = shelve_episodes(tmp_path, [1, 2], first=1)
    how = {"split": "train", "features": ["steps/code"], "framework": "tf"}
    codes = [[plain(step) for step in each["steps"]] for each in shardwright.load(folder, **how)]
    assert codes == [[{"code": 1000}], [{"code": 2000}, {"code": 2001}]]
    (batch,) = shardwright.load(folder, batch_size=2, **how)
    assert plain(batch) == {"steps": {"code": [[1000, 0], [2000, 2001]]}}
