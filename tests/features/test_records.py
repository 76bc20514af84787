import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright import features as sw
from shardwright.errors import DamagedError
from shardwright.features.base import Context, MisfitError
from shardwright.features.decoder import Decoder
from shardwright.features.encoder import Encoder, hashes
from shardwright.features.stored import dump_features, from_json, parse_features
from support.encoding import encode, no_assets
from support.oracle import plain


def zoo(f):
    return {
        "flag": np.bool_,
        "count": f.Scalar(np.int32),
        "big": np.uint64,
        "ratio": np.float32,
        "text": f.Text(),
        "label": f.ClassLabel(names=["a", "b"]),
        "rows": f.Tensor(shape=(None, 2), dtype=np.int64),
        "packed": f.Tensor(shape=(None, None), dtype=np.float64, encoding="zlib"),
        "nested": {"words": f.Sequence(f.Text()), "tags": f.Sequence(f.ClassLabel(names=["x"]))},
        "objects": f.Sequence({"box": f.Tensor(shape=(2,), dtype=np.float32), "id": np.int16}),
        "ragged": f.Sequence(f.Sequence(np.int64)),
    }


int64s = st.integers(-(2**63), 2**63 - 1)
floats = st.floats(width=32, allow_nan=False)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
examples = st.fixed_dictionaries(
    {
        "flag": st.booleans(),
        "count": st.integers(-(2**31), 2**31 - 1),
        "big": st.integers(0, 2**64 - 1),
        "ratio": floats,
        "text": texts,
        "label": st.sampled_from(["a", "b", 0, -1]),
        "rows": st.lists(st.tuples(int64s, int64s), min_size=1, max_size=40),
        "packed": st.lists(st.tuples(floats), min_size=1),
        "nested": st.fixed_dictionaries({"words": st.lists(texts), "tags": st.lists(st.just("x"))}),
        "objects": st.lists(
            st.fixed_dictionaries({"box": st.tuples(floats, floats), "id": st.integers(-9, 9)})
        ),
        "ragged": st.lists(st.lists(int64s)),
    }
)


@pytest.fixture(scope="module")
def stock():
    import tensorflow_datasets as tfds

    return tfds.features.FeaturesDict(zoo(tfds.features))


@pytest.mark.slow
@given(example=examples)
def test_records_are_those_of_tfds(stock, example):
    import tensorflow as tf

    ours, _, _ = encode(zoo(sw), example)
    theirs = stock.serialize_example(example)
    assert len(ours) == len(theirs)
    assert tf.train.Example.FromString(ours) == tf.train.Example.FromString(theirs)
    decoded = Decoder(sw.FeaturesDict(zoo(sw))).decode(theirs)
    assert plain(decoded) == plain(stock.deserialize_example(ours))


@given(example=examples)
def test_a_finished_record_measures_as_it_did_when_encoded(example):
    encoder = Encoder(sw.FeaturesDict(zoo(sw)))
    first = encoder.encode(example, Context(no_assets))
    joined = b"".join(first.parts)
    again = encoder.measure(joined, Context(no_assets))
    assert (again.row, hashes(again, joined)) == (first.row, hashes(first, joined))


def test_feature_files_are_those_of_tfds(stock, tmp_path):
    stock.save_config(tmp_path)
    ours = dump_features(sw.FeaturesDict(zoo(sw)))
    theirs = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert dump_features(parse_features(theirs.__getitem__, "here")) == ours
    assert json.loads(ours.pop("features.json")) == json.loads(theirs.pop("features.json"))
    assert ours == theirs


@pytest.mark.parametrize(
    "feature",
    [
        sw.Audio(file_format="wav", sample_rate=8000, lazy_decode=True, doc="speech"),
        sw.AudioFile(inline_limit=5, optional=True),
        sw.BBoxFeature(bbox_format=None),
        sw.Dataset(sw.Scalar(np.int8), length=0),
        sw.Image(shape=(4, None, 1), dtype=np.uint16, encoding_format="png", use_colormap=True),
        sw.LabeledImage(labels=3),
        sw.Pose(fps=5),
        sw.TranslationVariableLanguages(["de", "en"]),
        sw.Video(dtype=np.uint16, fps=10),
        sw.VideoFrames(encoding_format=None, ffmpeg_extra_args=["-r", "5"]),
    ],
    ids=lambda feature: type(feature).__name__,
)
def test_a_stored_feature_comes_back_with_its_arguments(feature):
    found = from_json(json.loads(json.dumps(feature.to_json())))
    assert (type(found), found.to_json()) == (type(feature), feature.to_json())


@pytest.mark.parametrize("lost", ["dtype", "shape"])
def test_an_image_entry_that_lost_a_setting_is_damaged(lost):
    document = sw.Image().to_json()
    del document["image"][lost]
    with pytest.raises(DamagedError, match=f"it lacks '{lost}'"):
        parse_features(lambda name: json.dumps(document).encode(), "here")


@pytest.mark.parametrize(
    ("feature", "value", "words"),
    [
        (np.int8, 300, "without loss"),
        (np.int64, 1.5, "without loss"),
        (np.int64, "7", "without loss"),
        (np.bool_, "False", "without loss"),
        (np.float32, 1e300, "without loss"),
        (np.int64, None, "not optional"),
        (sw.Text(), 7, "text or bytes"),
        (sw.ClassLabel(names=["a"]), "z", "none of the 1 classes"),
        (sw.ClassLabel(num_classes=2), 2, "none of the 2 classes"),
        (sw.Tensor(shape=(2,), dtype=np.int64), [1, 2, 3], r"\(3,\), not \(2,\)"),
        (sw.Sequence(np.int64, length=2), [1], "1 elements, not 2"),
        (sw.Sequence(sw.Text()), "word", "a list is needed"),
        ({"a": np.int64}, {}, "'a' is missing"),
        ({"a": np.int64}, {"a": 1, "b": 2}, "'b' is not among"),
        (sw.Image(), np.zeros((2, 2, 3)), "float64, not uint8"),
        pytest.param(np.int64, b"x" * 5_000_000, "5,000,000 bytes", id="megabytes"),
    ],
)
def test_a_misfit_names_its_feature_briefly(feature, value, words):
    with pytest.raises(MisfitError, match=words) as caught:
        encode({"thing": feature}, {"thing": value})
    assert "'thing'" in str(caught.value)
    assert len(str(caught.value)) < 300
