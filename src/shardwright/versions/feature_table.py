"""features.json as a flat table for people to read.

It is read as plain JSON, because `features` refuses the classes that only TFDS can decode.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from shardwright.formats import documents, names
from shardwright.formats.documents import Json
from shardwright.stores import read_if_exists


@dataclass(frozen=True)
class FeatureRow:
    """One feature that holds values, with the path and the sequences that lead to it."""

    #: Nested names are joined by slashes, as in the records.
    name: str
    kind: str
    dtype: str | None
    #: Enclosing sequences come first; None is a length that varies.
    shape: tuple[int | None, ...]
    in_sequence: bool
    classes: int | None

    def __str__(self) -> str:
        shape = f"({', '.join(map(str, self.shape))})" if self.shape else None
        classes = self.classes and f"{self.classes:,} classes"
        return ", ".join(part for part in (self.kind, self.dtype, shape, classes) if part)


def read_feature_table(folder: str) -> list[FeatureRow]:
    """Read a version's features as rows. A version without features.json has none."""
    location = f"{folder}/{names.FEATURES}"
    if (data := read_if_exists(location)) is None:
        return []
    with documents.parsing(data, location) as document:
        return list(_rows(document, "", ()))


def _rows(feature: Json, name: str, outer: tuple[int | None, ...]) -> Iterator[FeatureRow]:
    kind = (feature.get("pythonClassName") or feature["type"]).rpartition(".")[2]
    body = next((value for value in feature.values() if isinstance(value, dict)), {})
    # Older TFDS releases put a dict's members straight into its body.
    if "featuresDict" in feature or kind == "FeaturesDict":
        members = body.get("features", {}) if _wraps_members(body) else body
        for key, member in sorted(members.items()):
            yield from _rows(member, f"{name}/{key}" if name else key, outer)
    elif isinstance(body.get("feature"), dict):
        yield from _rows(body["feature"], name, (*outer, _length(body.get("length"))))
    else:
        shape = body.get("shape") or []
        dimensions = shape.get("dimensions", []) if isinstance(shape, dict) else shape
        classes = body.get("numClasses") or body.get("num_classes")
        shape = outer + tuple(map(_length, dimensions))
        yield FeatureRow(
            name, kind, body.get("dtype"), shape, bool(outer), classes and int(classes)
        )


def _wraps_members(body: Json) -> bool:
    return body.keys() == {"features"} and not isinstance(body["features"].get("type"), str)


def _length(stored: str | int | None) -> int | None:
    return None if stored is None or int(stored) < 0 else int(stored)
