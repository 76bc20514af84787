"""features.json and the label files beside it."""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from shardwright import features as public
from shardwright.errors import DamagedError, DefinitionError, NotFoundError, StorageError, brief
from shardwright.features.base import Feature, Shape
from shardwright.features.class_label import ClassLabel, parse_names
from shardwright.features.containers import FeaturesDict, Sequence
from shardwright.features.file import MARK, MARK_VERSION, File
from shardwright.features.labeled_image import LabeledImage
from shardwright.features.packed_tensor import PACKED_DTYPES, PackedTensor
from shardwright.formats import documents, names
from shardwright.formats.documents import Json
from shardwright.stores import store_for

_EXPORTED = [getattr(public, name) for name in public.__all__]
#: A file can only name one of these classes, so it never decides what is imported.
_FILE_CLASSES = {cls.kind: cls for cls in _EXPORTED if issubclass(cls, File)}
_TFDS_CLASSES = [cls for cls in _EXPORTED if issubclass(cls, Feature) and not issubclass(cls, File)]

#: How each constructor argument is read from a feature's entry. TFDS leaves out empty values.
_ARGUMENTS: dict[str, Callable[[Json], Any]] = {
    "bbox_format": lambda entry: entry.get("bboxFormat") or None,
    "dtype": lambda entry: entry["dtype"],
    "encoding": lambda entry: entry.get("encoding") or "none",
    "encoding_format": lambda entry: entry.get("encodingFormat") or None,
    "feature": lambda entry: from_json(entry["feature"]),
    "feature_dict": lambda entry: {k: from_json(v) for k, v in entry["features"].items()},
    "ffmpeg_extra_args": lambda entry: entry.get("ffmpegExtraArgs", ()),
    "file_format": lambda entry: entry.get("fileFormat") or None,
    "labels": lambda entry: int(entry.get("label", {}).get("numClasses", entry.get("labels")) or 0),
    "languages": lambda entry: entry.get("languages"),
    "lazy_decode": lambda entry: entry.get("lazyDecode", False),
    "length": lambda entry: _size(entry.get("length", 0)),
    "num_classes": lambda entry: int(entry.get("numClasses") or 0),
    "optional": lambda entry: entry.get("optional", False),
    "sample_rate": lambda entry: int(entry.get("sampleRate") or 0) or None,
    "shape": lambda entry: _shape(entry["shape"]),
    "use_colormap": lambda entry: entry.get("useColormap", False),
}
#: TFDS's defaults for entries that every other class must state.
_DEFAULTS: dict[type, Json] = {
    FeaturesDict: {"features": {}},
    public.Tensor: {"shape": {}},
    public.VideoFrames: {"dtype": "uint8"},
}


def dump_features(features: Feature) -> dict[str, bytes]:
    """Give the content of features.json and of each label file, by file name."""
    files = {names.FEATURES: documents.dump(features.to_json())}
    for name, label in _label_files(features):
        if label.has_names:
            files[name] = "".join(f"{line}\n" for line in label.names).encode()
    return files


def read_features(folder: str) -> Feature:
    """Read the features stored in a version's folder."""
    store = store_for(folder)
    return parse_features(lambda name: store.read(f"{folder}/{name}"), folder)


def parse_features(read: Callable[[str], bytes], where: str) -> Feature:
    """Parse stored features. `read` gives a file's content by name, or raises NotFoundError."""
    try:
        with documents.parsing(read(names.FEATURES), f"{where}/{names.FEATURES}") as document:
            features = from_json(document)
            for name, label in _label_files(features):
                with suppress(NotFoundError):
                    label.set_names(parse_names(read(name).decode()))
    except DefinitionError as error:
        raise DamagedError(f"The features stored in {where} cannot be used: {error}") from None
    return features


def from_json(document: Json) -> Feature:
    """Make the feature that an entry of features.json describes."""
    if str(document.get("valueRange")).startswith(MARK):
        cls, arguments = _file_feature(document["valueRange"])
    else:
        cls = _tfds_class(document)
        entry = document[cls.json_key] if cls.json_key in document else _older_entry(cls, document)
        cls, entry = _special_case(cls, _DEFAULTS.get(cls, {}) | entry)
        wanted = inspect.signature(cls).parameters
        arguments = {name: read(entry) for name, read in _ARGUMENTS.items() if name in wanted}
    feature: Feature = cls(**arguments, doc=document.get("description", ""))
    return feature


def _special_case(cls: Any, entry: Json) -> tuple[Any, Json]:
    """Give the class and entry that read a feature which TFDS's class of that name also covers."""
    if entry.get("useEncoder"):  # The records hold token numbers in place of text.
        if cls is not public.Text:
            raise StorageError(
                f"A {cls.__name__} feature with a text encoder is not supported, nor does TFDS "
                "read one. Use the dataset's plain text config."
            )
        return public.Tensor, {"shape": [None], "dtype": "int64"}
    if entry.get("dtype") in PACKED_DTYPES:
        return PackedTensor, entry
    if cls is public.Audio and not entry["shape"] and not entry.get("lazyDecode"):
        return public.Tensor, entry
    return cls, entry


def _file_feature(mark: str) -> tuple[Any, Json]:
    arguments = json.loads(mark.removeprefix(MARK))
    kind = arguments.pop("type")
    if arguments.pop("format") > MARK_VERSION or kind not in _FILE_CLASSES:
        raise StorageError(
            f"The feature type {brief(kind)} is from a later Shardwright. Upgrade to read it."
        )
    return _FILE_CLASSES[kind], arguments


def _tfds_class(document: Json) -> Any:
    path = document.get("pythonClassName") or document["type"]
    bases = [cls for cls in _TFDS_CLASSES if cls.json_key in document]
    for cls in bases or _TFDS_CLASSES:
        if cls.tfds_class.endswith("." + path.rpartition(".")[2]):
            return cls
    # A user's own subclass is read as the most general class that fills the same entry.
    if bases:
        return min(bases, key=lambda cls: len(cls.__mro__))
    raise StorageError(f"The feature type {path} is not supported. Read this dataset with TFDS.")


def _size(stated: Any) -> int | None:
    return None if stated is None or int(stated) < 0 else int(stated)


def _shape(stated: Json | list[Any]) -> Shape:
    return tuple(map(_size, stated if isinstance(stated, list) else stated.get("dimensions", [])))


def _older_entry(cls: type[Feature], document: Json) -> Json:
    """Convert the entry of a TFDS before 4.5, which has `content` with keys in snake case."""
    content = document["content"] if "content" in document else document["jsonFeature"]["json"]
    if isinstance(content, str):
        content = json.loads(content)
    if cls is FeaturesDict:
        return dict(content) if document.get("proto_cls") else {"features": content}
    return {re.sub("_(.)", lambda m: m[1].upper(), key): item for key, item in content.items()}


def _label_files(feature: Feature, stem: str | None = None) -> Iterator[tuple[str, ClassLabel]]:
    if isinstance(feature, ClassLabel):
        yield f"{stem}.labels.txt", feature
    elif isinstance(feature, LabeledImage):
        yield f"{stem}.labels.txt", feature.label
    elif isinstance(feature, Sequence):
        yield from _label_files(feature.feature, stem)
    elif isinstance(feature, FeaturesDict):
        for name, child in feature.items():
            part = name.replace("/", ".")
            yield from _label_files(child, part if stem is None else f"{stem}-{part}")
