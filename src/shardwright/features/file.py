"""Files kept as they came: small ones in the record, large ones beside the shards."""

import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO, ClassVar

import numpy as np

from shardwright.errors import DamagedError, DefinitionError, SetAside, UsageError, brief
from shardwright.features import dtypes
from shardwright.features.base import Context, Encoded, Field, Leaf, MisfitError
from shardwright.features.containers import FeaturesDict
from shardwright.features.media.content import (
    Content,
    UnreadableError,
    file_bytes,
    read_all,
    size_of,
)
from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json
from shardwright.stores import is_remote, store_for
from shardwright.stores.span import Span

INLINE_LIMIT = 8 << 20
#: Starts the `valueRange` of an entry in features.json. TFDS keeps that text and never reads it.
MARK = "shardwright:"
MARK_VERSION = 1

_SUFFIX = re.compile(r"(\.[A-Za-z0-9]{1,8}){0,2}")
_SIDE_FILE = re.compile(r"assets/[\w-]+(\.\w+)*")
_DTYPES = {"bytes": str, "float": np.float32, "int64": np.int64}


class StoredFile:
    """A stored file. Nothing is fetched until it is opened, and it can be pickled."""

    def __init__(self, entries: Mapping[str, Any], feature: "File") -> None:
        self._data: bytes = entries["data"]
        self._name: str = entries["file"].decode()
        self._folder = feature._folder
        self.size = int(entries["size"])
        if self._name and not _SIDE_FILE.fullmatch(self._name):
            raise ValueError(f"{brief(self._name)} is not the name of a side file")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._name or 'in its record'}, {self.size:,} bytes>"

    @property
    def path(self) -> str | None:
        """The side file's path or gs:// URL. None when the bytes are in the record."""
        if self._name and self._folder is None:
            raise UsageError(
                f"It is not known which dataset {self._name} belongs to. Read the dataset with "
                "shardwright.load or shardwright.data_source."
            )
        return f"{self._folder}/{self._name}" if self._name else None

    def open(self) -> BinaryIO:
        """Open the whole file as a seekable stream."""
        content = self._content()
        if isinstance(content, Span):
            return store_for(content.location).open(content.location)
        return io.BytesIO(content)

    def read_bytes(self) -> bytes:
        """Read the whole file into memory."""
        return read_all(self._content())

    def _content(self) -> Content:
        if (path := self.path) is None:
            return self._data
        found = store_for(path).stat(path)
        if found is None or found.size != self.size:
            raise self._damage(f"it has {found.size:,} bytes" if found else "it is missing")
        return Span(path, 0, self.size)

    @contextmanager
    def _reading(self) -> Iterator[Content]:
        try:
            yield self._content()
        except UnreadableError as error:
            raise self._damage(str(error)) from None

    def _damage(self, cause: str) -> DamagedError:
        return DamagedError(
            f"{self.path or 'A file in a record'} is not the {self.size:,} bytes that were "
            f"stored: {cause}. Run `shardwright verify`, and fetch or build the dataset again."
        )


class File(Leaf):
    """Any file, as a path, bytes or a Span. Past `inline_limit` bytes it becomes a side file.

    TFDS sees a dict of the `fields`, of which either `data` or `file` is filled.
    """

    tfds_class = FeaturesDict.tfds_class
    json_key = FeaturesDict.json_key
    #: The name under which features.json knows it.
    kind: ClassVar[str] = "File"
    #: The constructor's arguments that features.json keeps, besides `inline_limit` and `optional`.
    arguments: ClassVar[tuple[str, ...]] = ("suffix",)
    read_as: ClassVar[type[StoredFile]] = StoredFile
    dtype: np.dtype[Any] = dtypes.STRING
    is_payload = True
    fields: Mapping[str, Field] = {
        "data": Field("bytes"),
        "file": Field("bytes"),
        "size": Field("int64"),
    }
    measures: Mapping[str, str] = {"bytes": "int64"}
    _folder: str | None = None

    def __init__(
        self,
        *,
        suffix: str = "",
        inline_limit: int = INLINE_LIMIT,
        optional: bool = False,
        doc: str = "",
    ) -> None:
        if not _SUFFIX.fullmatch(suffix):
            raise DefinitionError(f"suffix={brief(suffix)} is not a file ending, such as '.pdf'.")
        if not isinstance(inline_limit, int) or inline_limit < 0:
            raise DefinitionError(f"inline_limit={brief(inline_limit)} is not a number of bytes.")
        self.suffix = suffix
        self.inline_limit = inline_limit
        self.optional = optional
        self.doc = doc

    def __repr__(self) -> str:
        stated = {name: getattr(self, name) for name in (*self.arguments, "optional")}
        return f"{self.kind}({', '.join(f'{k}={v!r}' for k, v in stated.items() if v)})"

    def bind(self, folder: str) -> None:
        self._folder = folder.rstrip("/") if is_remote(folder) else os.path.abspath(folder)

    def encode(self, value: Any, context: Context) -> Encoded:
        try:
            entries = value if context.as_stored else self._entries(value, context)
        except UnreadableError as error:
            raise SetAside(str(error)) from None
        return tuple(entries[name] for name in self.fields), self._measure(entries)

    def decode(self, *stored: Any) -> Any:
        return self.read_as(self.undecoded(*stored), self)

    def decode_many(self, *stored: Any) -> Any:
        return [self.decode(*element) for element in zip(*stored, strict=True)]

    def undecoded(self, *stored: Any) -> Any:
        return {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in zip(self.fields, stored, strict=True)
        }

    def to_json(self) -> Json:
        stated = {name: getattr(self, name) for name in (*self.arguments, "inline_limit")}
        stated |= {"format": MARK_VERSION, "type": self.kind, "optional": self.optional}
        mark = json.dumps(stated, sort_keys=True, default=str)  # A dtype is written by name.
        return {**super().to_json(), "valueRange": MARK + mark}

    def json_content(self) -> Json:
        entries = {
            name: Tensor(shape=(), dtype=_DTYPES[field.kind], optional=self.optional)
            for name, field in self.fields.items()
        }
        return FeaturesDict(entries).json_content()

    def _entries(self, value: Any, context: Context) -> dict[str, Any]:
        return self._store(content_of(value), self.suffix, context)

    def _measure(self, entries: Mapping[str, Any]) -> tuple[Any, ...]:
        return (entries["size"],)

    def _store(
        self, content: Content, suffix: str, context: Context, *, shared: bool = False
    ) -> dict[str, Any]:
        size = size_of(content)
        if size <= self.inline_limit and not shared:
            return {"data": content, "file": b"", "size": size}
        return {"data": b"", "file": context.store_asset(content, suffix).encode(), "size": size}


def content_of(value: Any) -> Content:
    """Give the bytes or the span of a value that should be a file, or raise MisfitError."""
    content = value._content() if isinstance(value, StoredFile) else file_bytes(value)
    if content is None:
        raise MisfitError(f"a path, bytes or a Span are needed, not {brief(value)}")
    return content
