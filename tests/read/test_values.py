"""Decoded values, batches and tf.data, with stock TFDS as the judge."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import shardwright
from shardwright import features as f
from shardwright import resources
from shardwright.errors import DamagedError, UsageError
from shardwright.features.images import small_pngs
from shardwright.formats import example
from shardwright.read.decoding.entries import Picker
from support.encoding import encode
from support.oracle import plain, stock_builder
from support.shelves import shelve

SINGLE = {
    "digit": f.Image(shape=(5, 4, 1)),
    "photo": f.Image(encoding_format="jpeg"),
    "label": f.ClassLabel(names=["cat", "dog"]),
    "name": f.Text(),
    "meta": {"small": np.int8, "weight": np.float32, "seen": np.bool_},
}
PADDED = {
    **SINGLE,
    "depth": f.Image(shape=(None, 3, 1), dtype=np.float32),
    "points": f.Tensor(shape=(None, 2), dtype=np.int32),
    "grid": f.Tensor(shape=(None, None), dtype=np.float64, encoding="zlib"),
    "wide": f.Tensor(shape=(2,), dtype=np.uint64, encoding="bytes"),
    "objects": f.Sequence({"tag": f.Text(), "box": f.BBoxFeature(), "size": np.int16}),
    "frames": f.Sequence(f.Image(shape=(2, 2, 3))),
    "pair": f.Sequence(np.int64, length=2),
}
RAGGED = {"words": f.Sequence(f.Sequence(f.Text())), "rows": f.Sequence(f.Sequence(np.int32))}


def drawn(n):
    random = np.random.default_rng(n)

    def pixels(*shape):
        return random.integers(256, size=shape, dtype=np.uint8)

    return {
        "digit": pixels(5, 4, 1),
        "photo": pixels(8 + n, 20 - n, 3),
        "label": n % 2,
        "name": "é" * n + "\0",
        "meta": {"small": -n, "weight": n / 4, "seen": n > 3},
        "depth": random.random((n + 1, 3, 1), np.float32),
        "points": pixels(n % 3, 2).astype(np.int32),
        "grid": random.random((n % 2 + 1, n + 1)),
        "wide": np.array([n, 2**64 - 1], np.uint64),
        "objects": [{"tag": "ab"[k], "box": (0, 0, 0.5, 1), "size": k} for k in range(n % 3)],
        "frames": list(pixels(n % 3, 2, 2, 3)),
        "pair": [n, -n],
        "words": [["a"] * k for k in range(n % 4)],
        "rows": [[n] * k for k in range(n % 3)],
    }


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    parent = tmp_path_factory.mktemp("values")
    return {
        name: shelve(
            parent,
            f"{name}:1.0.0",
            features,
            {"train": [{key: drawn(n)[key] for key in features} for n in range(9)]},
            lengths={"train": [5, 4]},
            supervised_keys=("photo", "label") if "label" in features else None,
        )
        for name, features in {"single": SINGLE, "padded": PADDED, "ragged": RAGGED}.items()
    }


def described(tree):
    """Values, with the dtype and shape of each."""
    import tensorflow as tf

    def one(value):
        value = value.numpy() if hasattr(value, "numpy") else value
        return plain(value), getattr(value, "dtype", None), getattr(value, "shape", None)

    return tf.nest.map_structure(one, tree)


def arguments_of(case):
    import tensorflow_datasets as tfds

    skip = tfds.decode.SkipDecoding
    partial = {"photo": True, "objects": {"tag"}, "meta": {"seen": True, "small": False}}
    return {
        "plain": {},
        "batched": {"batch_size": 4},
        "supervised": {"batch_size": 4, "as_supervised": True},
        "skipped": {"decoders": {"photo": skip(), "frames": skip(), "wide": skip()}},
        "partial": {"decoders": tfds.decode.PartialDecoding(partial, {"photo": skip()})},
        "ids": {"read_config": tfds.ReadConfig(add_tfds_id=True), "split": "train[2:7]"},
    }[case]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "case"),
    [("single", case) for case in ("plain", "batched", "supervised", "ids")]
    + [("padded", case) for case in ("plain", "batched", "skipped", "partial")],
)
def test_values_are_those_of_tfds(folders, name, case):
    arguments = {"split": "train", **arguments_of(case)}
    stock = stock_builder(folders[name]).as_dataset(**arguments)
    expected = described(list(stock))
    data = shardwright.load(folders[name], **arguments)
    assert described(list(data)) == expected
    assert len(data) == len(expected)
    tensors = shardwright.load(folders[name], framework="tf", **arguments)
    assert tensors.element_spec == stock.element_spec
    assert tensors.cardinality() == len(expected)
    assert described(list(tensors)) == expected


@pytest.mark.slow
def test_nested_sequences(folders):
    stock = stock_builder(folders["ragged"]).as_dataset(split="train")
    expected = plain(list(stock))
    tensors = shardwright.load(folders["ragged"], split="train", framework="tf")
    assert tensors.element_spec == stock.element_spec
    assert plain(list(tensors)) == plain(list(shardwright.load(folders["ragged"])["train"]))
    assert plain(list(tensors)) == expected
    for framework in ("numpy", "tf"):
        whole = shardwright.load(folders["ragged"], batch_size=-1, framework=framework)["train"]
        assert plain(whole["rows"]) == [one["rows"] for one in expected]


def test_absent_values(tmp_path):
    features = {"n": f.Scalar(np.int32, optional=True), "text": f.Text(optional=True)}
    folder = shelve(tmp_path, "gaps:1.0.0", features, {"train": [{"n": 1}, {"text": "a"}]})
    whole = shardwright.load(folder, split="train", batch_size=-1)
    assert whole == {"n": [1, None], "text": [None, b"a"]}
    stock = stock_builder(folder).as_dataset(split="train")
    assert plain(list(shardwright.load(folder, split="train", framework="tf"))) == plain([*stock])


def test_files_stay_lazy_for_numpy_and_are_references_for_tf(tmp_path):
    features = {"file": f.File(), "steps": f.Dataset({"n": np.int64})}
    examples = [{"file": b"x" * n, "steps": [{"n": n}] * n} for n in (1, 2)]
    folder = shelve(tmp_path, "files:1.0.0", features, {"train": examples})
    assert next(iter(shardwright.load(folder, split="train[1:]")))["steps"] == [{"n": 2}] * 2
    whole = shardwright.load(folder, split="train", batch_size=-1)
    assert [file.read_bytes() for file in whole["file"]] == [b"x", b"xx"]
    assert plain(whole["steps"]) == {"n": [[1, 0], [2, 2]]}
    tensors = shardwright.load(folder, split="train", batch_size=-1, framework="tf")
    assert plain(tensors["file"]) == {"data": [b"x", b"xx"], "file": [b"", b""], "size": [1, 2]}


def test_own_spellings_for_choosing_and_decoding(folders):
    batch = shardwright.load(
        folders["padded"],
        split="train[:3]",
        batch_size=-1,
        features=["meta/small", "photo", "frames", "digit"],
        decoders={"photo": "skip", "frames": lambda data: data[1:4], "digit": lambda _: np.ones(2)},
    )
    assert plain(batch["meta"]) == {"small": [0, -1, -2]}
    assert [photo[:2] for photo in batch["photo"]] == [b"\xff\xd8"] * 3
    assert plain(batch["frames"]) == [[b"", b""], [b"PNG", b""], [b"PNG", b"PNG"]]
    assert batch["digit"].shape == (3, 2)


@pytest.mark.slow
def test_a_tfds_decoder_runs_in_tf_data_only(folders):
    import tensorflow_datasets as tfds

    @tfds.decode.make_decoder()
    def corner(data, feature):
        return feature.decode_example(data)[:2, :2]

    arguments = {"split": "train[:1]", "decoders": {"digit": corner()}}
    (found,) = shardwright.load(folders["single"], framework="tf", **arguments)
    np.testing.assert_equal(found["digit"].numpy(), drawn(0)["digit"][:2, :2])
    with pytest.raises(UsageError, match="framework='tf'"):
        shardwright.load(folders["single"], **arguments)


def test_seeded_shuffle_files_in_tf_data_is_that_of_tfds(tmp_path):
    import tensorflow_datasets as tfds

    examples = [{"n": n} for n in range(12)]
    folder = shelve(
        tmp_path, "n:1.0.0", {"n": np.int64}, {"train": examples}, lengths={"train": [2] * 6}
    )
    config = tfds.ReadConfig(shuffle_seed=4)
    arguments = {"split": "train", "shuffle_files": True, "read_config": config}
    ours = plain(list(shardwright.load(folder, framework="tf", **arguments)))
    assert ours == plain(list(stock_builder(folder).as_dataset(**arguments))) != examples


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_small_pngs_with_any_filter(channels):
    random = np.random.default_rng(0)
    images = random.integers(9, size=(20, 12, 7, channels)).cumsum(1).cumsum(2).astype(np.uint8)
    files = []
    for image in images:
        Image.fromarray(image.squeeze()).save(out := io.BytesIO(), "png")
        files.append(out.getvalue())
    np.testing.assert_equal(small_pngs.decode(files, (12, 7, channels)), images)
    assert small_pngs.decode(files, (7, 12, channels)) is None
    assert small_pngs.decode([*files, files[0][:-3]], (12, 7, channels)) is None


@given(st.binary(max_size=300), st.integers(0, 400), st.integers(0, 255))
def test_the_quick_parser_agrees_with_the_general_one_or_declines(text, position, byte):
    record = encode({"a.": f.Text(), "b": f.Text(), "n": np.int64}, {"a.": text, "b": "", "n": 7})[
        0
    ]
    picker = Picker([("a.", "bytes"), ("n", "int64")])
    assert picker.pick([record] * 2) == [[text] * 2, [b"\x07"] * 2]
    assert Picker([("n", "int64")]).pick([record] * 2) == [[b"\x07"] * 2]
    changed = bytearray(record)
    changed[position % len(record)] = byte
    if picked := picker.pick([bytes(changed)]):
        try:
            parsed = example.parse(bytes(changed))
        except DamagedError:
            return  # The damage is in a part that was not asked for.
        assert parsed["a."] == picked[0]


def test_a_batch_of_more_than_memory_is_refused_before_reading(tmp_path, monkeypatch):
    features = {"image": f.Image(shape=(100, 100, 3))}
    examples = [{"image": np.zeros((100, 100, 3), np.uint8)}] * 40
    folder = shelve(tmp_path, "big:1.0.0", features, {"a": examples, "b": examples})
    monkeypatch.setattr(resources, "free_memory", lambda: 2_000_000)
    assert shardwright.load(folder, split="a", batch_size=-1)["image"].nbytes == 1_200_000
    for shard in tmp_path.rglob("*.tfrecord-*"):
        shard.write_bytes(bytes(shard.stat().st_size))
    for framework in ("numpy", "tf"):
        with pytest.raises(UsageError, match=r"about 2\.4 MB of memory, and 2\.0 MB is free"):
            shardwright.load(folder, batch_size=-1, framework=framework)


def test_the_estimate_counts_padding(tmp_path, monkeypatch):
    examples = [{"image": np.zeros((*size, 3), np.uint8)} for size in [(100, 1), (1, 100)] * 20]
    folder = shelve(tmp_path, "thin:1.0.0", {"image": f.Image()}, {"train": examples})
    monkeypatch.setattr(resources, "free_memory", lambda: 1_000_000)
    with pytest.raises(UsageError, match=r"about 1\.2 MB"):
        shardwright.load(folder, batch_size=-1)
    assert shardwright.load(folder, batch_size=-1, decoders="skip")["train"]["image"].size == 40
