"""A dataset that stock TFDS built, with every feature and dtype that it can write."""

import io

import numpy as np
import pytest

import shardwright
from shardwright import features as ours
from shardwright import quality
from shardwright.errors import DefinitionError, StorageError
from shardwright.features.containers import as_feature
from shardwright.features.stored import from_json
from shardwright.progress import silent
from support.dgs_media import wav
from support.oracle import plain

NUMBERS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"
ONLY_AS_BYTES = ("complex64", "complex128", "bfloat16")
#: TFDS's own tf.data cannot decode uint32 from bytes.
ENCODINGS = {"uint32": ("none",), **dict.fromkeys(ONLY_AS_BYTES, ("zlib",))}


def values_of(dtype):
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.array([0, 0.1 - 2j if dtype.kind == "c" else -0.1], dtype)


def cases(tfds, number):
    """Each feature with its value in one example."""
    f, frames = tfds.features, np.arange(96, dtype=np.uint8).reshape(2, 4, 4, 3) + number
    encoder = tfds.deprecated.text.ByteTextEncoder()
    samples = np.arange(20, dtype=np.int16) * number * 100
    found = {
        "empty": ({}, {}),
        "steps": (f.Sequence({"info": {}, "n": np.int32}), [{"info": {}, "n": number}]),
        "tokens": (f.Text(encoder=encoder), "hi" * number),
        "optional_text": (f.Text(optional=True), "here" if number else None),
        "rows": (f.Sequence(f.Tensor(shape=(None,), dtype=np.int32), 2), [range(number)] * 2),
        "takes": (f.Sequence(f.Audio(), 2), [samples.tolist()] * 2),
        "sample": (f.Audio(shape=()), np.array(number)),
        "lazy": (f.Audio(lazy_decode=True, file_format="wav"), io.BytesIO(wav(samples))),
        "texts": (f.Tensor(shape=(None, 2), dtype=np.str_), [["a", b"\xff\0"]]),
        "label": (f.ClassLabel(names=["a", "b"]), number % 2),
        "image": (f.Image(), frames[0]),
        "mask": (f.LabeledImage(labels=3), frames[0, ..., :1] % 3),
        "video": (f.Video(), frames),
        "box": (f.BBoxFeature(), f.BBox(0.0, 0.0, 0.5, 1.0)),
        "pair": (f.Translation(["de", "en"]), {"de": "ja", "en": "yes"}),
        "any": (f.TranslationVariableLanguages(), {"de": ["ja", "doch"]}),
        "bounded": (f.Tensor(shape=(), dtype=np.int32, minimum=0, maximum=9), number),
    }
    for name in (*NUMBERS.split(), *ONLY_AS_BYTES):
        values = values_of(np.dtype(name))
        for encoding in ENCODINGS.get(name, ("none", "zlib")):
            one, many = (
                f.Tensor(shape=shape, dtype=values.dtype.type, encoding=encoding)
                for shape in [(), (None,)]
            )
            found[f"{name}_{encoding}"] = (
                {"one": one, "many": many, "sequence": f.Sequence(one)},
                {"one": values[1], "many": values, "sequence": list(values)},
            )
    return found


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """The dataset's folder, and its examples as TFDS reads them."""
    import tensorflow as tf  # noqa: F401  # It teaches NumPy the name bfloat16.
    import tensorflow_datasets as tfds

    class Everything(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = "1.0.0"

        def _info(self):
            stated = {name: feature for name, (feature, _) in cases(tfds, 0).items()}
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(stated))

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            for number in range(3):
                yield number, {name: value for name, (_, value) in cases(tfds, number).items()}

    builder = Everything(data_dir=tmp_path_factory.mktemp("stock"))
    config = tfds.download.DownloadConfig(try_download_gcs=False)
    builder.download_and_prepare(download_config=config)
    return str(builder.data_dir), [plain(example) for example in builder.as_dataset(split="train")]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Couldn't find ffmpeg")
@pytest.mark.parametrize("framework", ["numpy", "tf"])
def test_load_gives_the_values_of_tfds(stock, framework):
    folder, expected = stock
    examples = shardwright.load(folder, split="train", download=False, framework=framework)
    assert [plain(example) for example in examples] == expected


@pytest.mark.slow
def test_validate_passes_it(stock):
    assert quality.validate(stock[0], None, progress=silent).passed


def test_a_translation_with_an_encoder_is_refused_by_name():
    path = "tensorflow_datasets.core.features.translation_feature.Translation"
    with pytest.raises(StorageError, match="text encoder"):
        from_json({"type": path, "content": {"use_encoder": True}})


def test_a_subclass_is_not_taken_for_the_class_whose_name_it_has():
    document = ours.Scalar(np.int32).to_json() | {"pythonClassName": "mine.Image"}
    assert type(from_json(document)) is ours.Tensor


def test_only_an_inner_dict_may_be_empty(shelf):
    value = {"info": {}, "n": [1, 2]}
    assert plain(shelf.put(ours.Sequence({"info": {}, "n": np.int32}), value)) == value
    for stated in ({}, {"info": {}}):
        with pytest.raises(DefinitionError, match="at least one"):
            as_feature(stated)
