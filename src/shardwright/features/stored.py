"""features.json and the label files beside it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from shardwright import features as public
from shardwright.errors import DamagedError, DefinitionError, NotFoundError, StorageError, brief
from shardwright.features.base import Feature
from shardwright.features.class_label import ClassLabel, parse_names
from shardwright.features.containers import FeaturesDict, Sequence
from shardwright.features.file import MARK, MARK_VERSION, File
from shardwright.features.labeled_image import LabeledImage
from shardwright.formats import documents, names
from shardwright.formats.documents import Json
from shardwright.stores import store_for


def dump_features(features: Feature) -> dict[str, bytes]:
    """The content of each file, by name."""
    files = {names.FEATURES: documents.dump(features.to_json())}
    for name, label in _label_files(features):
        if label.has_names:
            files[name] = "".join(f"{line}\n" for line in label.names).encode()
    return files


def read_features(folder: str) -> Feature:
    store = store_for(folder)
    return parse_features(lambda name: store.read(f"{folder}/{name}"), folder)


def parse_features(read: Callable[[str], bytes], where: str) -> Feature:
    """`read` gives a file's content by name, or raises NotFoundError."""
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
    """Classes are looked up in a fixed table: a file never decides what is imported."""
    exported = (getattr(public, name) for name in public.__all__)
    classes: list[type[Feature]] = [cls for cls in exported if issubclass(cls, Feature)]
    own = {cls.kind: cls for cls in classes if issubclass(cls, File)}
    if str(document.get("valueRange")).startswith(MARK):
        return _own_feature(document, own)
    classes = [cls for cls in classes if cls not in own.values()]
    class_path = document.get("pythonClassName") or document["type"]
    class_name = class_path.rpartition(".")[2]
    named = [cls for cls in classes if cls.tfds_class.endswith(f".{class_name}")]
    # A subclass of someone's own is read as the class whose entry it filled.
    by_entry = [
        cls for cls in classes if cls.json_key in document and cls.json_key != "jsonFeature"
    ]
    candidates = named or sorted(by_entry, key=lambda cls: len(cls.__mro__))
    if not candidates:
        raise StorageError(
            f"The feature type {class_path} is not supported. Read this dataset with TFDS."
        )
    cls = candidates[0]
    content = document.get(cls.json_key)
    feature = cls.from_json(
        _older_content(cls, document) if content is None else content, from_json
    )
    feature.doc = document.get("description", "")
    return feature


def _own_feature(document: Json, classes: Mapping[str, type[File]]) -> Feature:
    arguments = json.loads(document["valueRange"].removeprefix(MARK))
    kind = arguments.pop("type")
    if arguments.pop("format") > MARK_VERSION or kind not in classes:
        raise StorageError(
            f"The feature type {brief(kind)} is from a later Shardwright. Upgrade to read it."
        )
    return classes[kind](**arguments, doc=document.get("description", ""))


def _older_content(cls: type[Feature], document: Json) -> Json:
    """Releases before 4.5 wrote `type` and `content`, with Python's spelling of the keys."""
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
