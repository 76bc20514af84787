"""From a name, or from what `load` gives, to a page of examples."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np

from shardwright import settings
from shardwright.catalog.lookup import find_built, find_published
from shardwright.errors import NotFoundError, UsageError, brief
from shardwright.formats import splits
from shardwright.formats.splits import Range
from shardwright.progress import console
from shardwright.quality.preview.cards import CardMaker, Style
from shardwright.quality.report.blocks import Gallery, Group, Section, Text
from shardwright.quality.report.page import ExamplePage
from shardwright.quality.selection import Selection, make_page
from shardwright.read.data_source import DataSource
from shardwright.read.info import DatasetInfo
from shardwright.read.iterator import IterableSplit
from shardwright.read.numpy import Examples
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

_SIDE = 320


class Choice(NamedTuple):
    """The arguments of `show_examples` that say what to show."""

    limit: int
    image_key: str | None
    split: str | None
    classes: Any
    keys: Any
    finding: str | None
    where: str | None

    @property
    def style(self) -> Style:
        return Style(_SIDE, with_sound=True, image_key=self.image_key)

    def page(self, version: Version, ranges: Sequence[Range]) -> ExamplePage:
        """Show those that are chosen of these stored examples."""
        chosen = Selection(
            ranges, _texts(self.classes), _texts(self.keys), self.where, self.finding
        )
        return make_page(version, chosen, self.limit, self.style, console)


def of_name(dataset: str, choice: Choice, data_dir: str, *, try_gcs: bool) -> ExamplePage:
    """Show examples of the version that a name or a folder stands for."""
    version = _find(dataset, data_dir, try_gcs=try_gcs)
    lengths = {name: split.shard_lengths for name, split in version.info.splits.items()}
    return choice.page(version, splits.resolve(choice.split or splits.ALL, lengths))


def of_loaded(ds: Any, info: Any, choice: Choice, *, is_batched: bool) -> ExamplePage:
    """Show what `load` gave from its records if that can be done, and otherwise as it comes."""
    if isinstance(ds, tuple) and len(ds) == 2 and isinstance(ds[1], DatasetInfo):
        ds, info = ds
    parts = list(ds.values()) if isinstance(ds, Mapping) else ds if type(ds) is list else [ds]
    if choice.split is None and (stored := _stored(parts)):
        return choice.page(*stored)
    if (
        choice.split
        or choice.finding
        or choice.where
        or _texts(choice.classes) + _texts(choice.keys)
    ):
        raise UsageError("To choose examples in this way, give show_examples the dataset's name.")
    is_batched |= isinstance(ds, IterableSplit) and bool(ds._pipeline.batch_size)
    return _page_of(ds, info, choice.limit, choice.style, is_batched=is_batched)


def _find(dataset: str, data_dir: str, *, try_gcs: bool) -> Version:
    """Look in the data dir and then in the bucket, or with `try_gcs` the other way round."""
    bucket = Bucket(settings.bucket(data_dir))
    finders = [partial(find_built, dataset, data_dir), partial(find_published, dataset, bucket)]
    first, second = reversed(finders) if try_gcs else finders
    try:
        return first()
    except NotFoundError as error:
        try:
            return second()
        except (NotFoundError, UsageError):
            raise error from None


def _texts(given: Any) -> list[str]:
    given = () if given is None else given
    values = given if isinstance(given, list | tuple | set | np.ndarray) else [given]
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values
    ]


def _stored(parts: Sequence[Any]) -> tuple[Version, list[Range]] | None:
    """Find which stored examples these are, if all were loaded from one version."""
    if not parts or not all(isinstance(part, Examples | DataSource) for part in parts):
        return None
    pieces = [piece for part in parts for piece in part._pipeline.records.pieces]
    folders = {piece.shard.location.rpartition("/")[0] for piece in pieces}
    if len(folders) > 1:
        raise UsageError("show_examples takes the splits of one dataset at a time.")
    version = Version(folders.pop())
    starts: dict[str, int] = {}
    for name, split in version.info.splits.items():
        firsts = accumulate(split.shard_lengths, initial=0)
        starts |= dict(zip(version.info.shard_names(name), firsts, strict=False))
    ranges = []
    for shard, start, stop in pieces:
        first = starts[shard.location.rpartition("/")[2]]
        ranges.append(Range(shard.split, first + start, first + stop))
    return version, ranges


def _page_of(ds: Any, info: Any, limit: int, style: Style, *, is_batched: bool) -> ExamplePage:
    """Show the first elements of any iterable of examples, or of each in a dict of splits."""
    if not isinstance(ds, Iterable):
        raise UsageError(f"show_examples takes a name, or what `load` gives; not {brief(ds)}.")
    # Stock TFDS's info has the same folder.
    version = Version.at(os.fspath(info.data_dir)) if hasattr(info, "data_dir") else None
    leaves = {slot.path: slot.leaf for slot in version.features.slots()} if version else {}
    maker, sections = CardMaker(leaves, style), []
    names = getattr(info, "supervised_keys", None)
    for split, part in ds.items() if isinstance(ds, Mapping) and not _is_batch(ds) else [("", ds)]:
        elements = (dict(_flattened(each, names)) for each in ([part] if _is_batch(part) else part))
        examples = _unbatched(elements) if is_batched or _is_batch(part) else elements
        cards = [maker.card(split, str(n), each) for n, each in enumerate(islice(examples, limit))]
        block = Gallery([Group([card]) for card in cards]) if cards else Text("It is empty.")
        sections.append(Section(split, [block]))
    return ExamplePage(str(version.reference) if version else "", "", sections)


def _is_batch(value: Any) -> bool:
    """Tell whether a value holds arrays of all examples, as `batch_size=-1` gives them."""
    inner = value.values() if isinstance(value, Mapping) else value if type(value) is tuple else ()
    return any(hasattr(each, "shape") for each in inner)


def _unbatched(batches: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        if not all(isinstance(column, list) or np.ndim(column) for column in batch.values()):
            raise UsageError("That is one example, not a batch. Give a list of examples.")
        yield from (
            dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=False)
        )


def _flattened(value: Any, names: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield an example's values by path, as NumPy. `names` are those of a supervised pair."""
    if isinstance(value, tuple):
        are_given = names and len(names) == len(value) and all(isinstance(n, str) for n in names)
        value = dict(zip(names if are_given else map(str, range(len(value))), value, strict=True))
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _flattened(inner, None, f"{path}/{name}" if path else str(name))
    else:
        yield path or "value", value.numpy() if hasattr(value, "numpy") else value
