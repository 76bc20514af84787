"""Each feature, written by one of Shardwright and TFDS and read by the other."""

import io
import json

import numpy as np
import pytest

from shardwright import features as ours
from shardwright.errors import DamagedError, SetAside, StorageError
from shardwright.features.base import MisfitError
from shardwright.features.decoder import Decoder
from shardwright.features.stored import from_json, read_features
from shardwright.stores.span import Span
from support.dgs_media import pose, video, wav
from support.oracle import plain

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
FRAMES = RANDOM.integers(0, 256, (3, 8, 6, 3), np.uint8)
CUBE = RANDOM.random((2, 3, 4))
SAMPLES = RANDOM.integers(-999, 999, (20, 2))
BOX = np.array([0.125, 0.25, 0.5, 1], np.float32)

CASES = {
    "audio": (lambda f: f.Audio(sample_rate=8000, file_format="wav"), SAMPLES[:, 0]),
    "stereo": (lambda f: f.Audio(shape=(None, 2), dtype=np.int16), SAMPLES.astype(np.int16)),
    "box": (lambda f: f.BBoxFeature(), BOX),
    "boxes": (lambda f: f.Sequence({"at": f.BBoxFeature(bbox_format="XYWH")}), [{"at": BOX * 8}]),
    "no boxes": (lambda f: f.Sequence(f.BBoxFeature()), []),
    "translation": (lambda f: f.Translation(["en", "de"]), {"en": "cat", "de": "Kätzchen"}),
    "variable": (
        lambda f: f.TranslationVariableLanguages(["fr", "en", "de"]),
        {"fr": ["le chat", "la chatte"], "en": "cat"},
    ),
    "any language": (lambda f: f.TranslationVariableLanguages(), {"fr": "chat"}),
    "mask": (lambda f: f.LabeledImage(labels=["sky", "cat"]), FRAMES[0, ..., :1] % 2),
    "unnamed mask": (lambda f: f.LabeledImage(labels=None), FRAMES[0, ..., :1]),
    "16 bits": (lambda f: f.Image(dtype=np.uint16), (CUBE[..., :3] * 65_535).astype(np.uint16)),
    "float": (
        lambda f: f.Image(shape=(None, None, 1), dtype=np.float32),
        CUBE[..., :1].astype(np.float32),
    ),
    "frames": (lambda f: getattr(f, "VideoFrames", f.Video)((None, 8, 6, 3)), FRAMES),
    "nested": (lambda f: f.Sequence(f.Sequence(np.int32)), [[1, 2], [], [3]]),
    "three deep": (
        lambda f: f.Sequence({"a": f.Sequence(f.Sequence(f.Text())), "b": np.int64}),
        [{"a": [["x"], ["y", "z"]], "b": 1}, {"a": [], "b": 2}],
    ),
    "nested arrays": (
        lambda f: f.Sequence(f.Sequence(f.Tensor(shape=(2,), dtype=np.int64))),
        [SAMPLES[:2], SAMPLES[:3]],
    ),
    "dataset": (
        lambda f: f.Dataset({"step": np.int64, "image": f.Image(shape=(8, 6, 3))}),
        [{"step": step, "image": frame} for step, frame in enumerate(FRAMES)],
    ),
    "dataset of lists": (
        lambda f: f.Dataset({"a": f.Sequence(np.int64)}),
        [{"a": [1, 2]}, {"a": [3]}],
    ),
    "optional": (lambda f: f.Scalar(np.int32, optional=True), 5),
    **{
        f"{encoding} {shape}": (
            lambda f, e=encoding, s=shape: f.Tensor(shape=s, dtype=np.float64, encoding=e),
            CUBE,
        )
        for encoding in ("bytes", "zlib")
        for shape in [(None, 3, 4), (None, None, 4), (None, None, None)]
    },
    "arrays of any size": (
        lambda f: f.Sequence(f.Tensor(shape=(None, None), dtype=np.float64, encoding="zlib")),
        list(CUBE),
    ),
}


@pytest.fixture(scope="module")
def tfds():
    import tensorflow_datasets

    return tensorflow_datasets


def stock_read(features, record):
    value = features.deserialize_example(record)["x"]
    return plain(list(value) if hasattr(value, "element_spec") else value)


@pytest.mark.parametrize("case", CASES)
def test_both_ways(case, shelf, tfds, tmp_path):
    make, value = CASES[case]
    stock = tfds.features.FeaturesDict({"x": make(tfds.features)})
    stock_record = stock.serialize_example({"x": value})
    expected = stock_read(stock, stock_record)
    stock.save_config(tmp_path)
    assert plain(Decoder(read_features(str(tmp_path))).decode(stock_record)["x"]) == expected

    assert plain(shelf.put(make(ours), value)) == expected
    reopened = tfds.features.FeatureConnector.from_config(shelf.folder)
    assert stock_read(reopened, shelf.record) == expected
    assert reopened.to_json() == stock.to_json()
    assert {path.name: path.read_text() for path in shelf.folder.glob("*.txt")} == {
        path.name: path.read_text() for path in tmp_path.glob("*.txt")
    }


def test_lazy_audio_both_ways(shelf, tfds, tmp_path):
    data = wav(SAMPLES[:, 0].astype(np.int16))
    stock = tfds.features.FeaturesDict({"x": tfds.features.Audio(lazy_decode=True)})
    stock.save_config(tmp_path)
    record = stock.serialize_example({"x": io.BytesIO(data)})
    found = Decoder(read_features(str(tmp_path))).decode(record)["x"]
    np.testing.assert_array_equal(found, SAMPLES[:, 0])
    shelf.put(ours.Audio(lazy_decode=True), data)
    assert shelf.record == record
    assert tfds.features.FeatureConnector.from_config(shelf.folder).to_json() == stock.to_json()


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (ours.Video, video(10)),
        (ours.AudioFile, wav(np.zeros(1600, np.int16))),
        (ours.Pose, pose(10, points=2)[0]),
    ],
    ids=["video", "audio", "pose"],
)
def test_tfds_gets_the_bytes_or_the_reference(kind, data, shelf, tfds):
    def stock(value):
        shelf.put(kind(optional=True, doc="A take."), value)
        features = tfds.features.FeatureConnector.from_config(shelf.folder)
        features.save_config(shelf.folder)
        again = read_features(str(shelf.folder))["x"]
        assert (type(again), again.doc) == (kind, "A take.")
        return stock_read(features, shelf.record)

    assert stock(data)["data"] == data
    clip = stock(ours.Clip(data, 0.1))
    assert (shelf.folder / clip["file"].decode()).read_bytes() == data
    assert (clip["data"], clip["start_us"], clip["end_us"]) == (b"", 100_000, 200_000)
    assert stock(None)["file"] == b""
    assert shelf.put(kind(optional=True), None) is None


def test_a_later_form_is_refused():
    document = json.loads(json.dumps(ours.File().to_json()).replace('format\\": 1', 'format\\": 2'))
    with pytest.raises(StorageError, match="Upgrade"):
        from_json(document)


def test_a_record_cannot_name_a_file_outside_its_folder(shelf):
    shelf.put(ours.File(inline_limit=0), b"content")
    with pytest.raises(DamagedError, match="not the name of a side file"):
        Decoder(shelf.features).decode(shelf.record.replace(b"assets/", b"../../x"))


def test_a_record_past_2_gb_is_refused_unread(shelf):
    with pytest.raises(MisfitError, match=r"in 'x'.*past the 2 GB.*beside the shards"):
        shelf.put(ours.Text(), Span("/no/such/file", 0, 2**31))


@pytest.mark.parametrize(
    ("box", "reason"),
    [((0, 0, 2, 1), "between 0 and 1"), ((0.5, 0, 0.2, 1), "ends before"), ((np.nan,) * 4, "nan")],
)
def test_an_impossible_box_is_set_aside(shelf, box, reason):
    with pytest.raises(SetAside, match=reason):
        shelf.put(ours.Sequence(ours.BBoxFeature()), [BOX, ours.BBox(*box)])


def test_an_unknown_language_is_named(shelf):
    with pytest.raises(MisfitError, match="'it' is none of"):
        shelf.put(ours.TranslationVariableLanguages(["en"]), {"it": "gatto"})
