"""Turn what a layout has collected into a dataset's features, splits and units."""

import marshal
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shardwright.definition import Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, Skip
from shardwright.features import ClassLabel, Image
from shardwright.features.containers import as_feature
from shardwright.layouts import image_features
from shardwright.layouts.base import Contents, some
from shardwright.layouts.detection.collector import Collector, Index
from shardwright.layouts.detection.examples import Schema
from shardwright.layouts.detection.files import Input, is_outside, span_of
from shardwright.layouts.detection.mask_files import CLASS_MASK, MaskKind
from shardwright.layouts.detection.spool import Groups, Place, Spool, cached, values_in
from shardwright.layouts.earlier_splits import with_kept_splits
from shardwright.layouts.listing import File, location_of
from shardwright.layouts.options import Options
from shardwright.layouts.prefetch import prefetched
from shardwright.sources import archives

#: Raise this when the same input would be collected differently, so that caches are renewed.
_REVISION = 1


def read_with(
    collect: Callable[[Collector], None], layout: str, files: Input, options: Options
) -> Contents:
    """Have `collect` read the annotations, unless they are cached, and describe the dataset."""
    location = files.listing.location
    outside = files.chosen([name for name in options.annotations or () if is_outside(name)])
    stated = (options.splits, options.classes, options.layout, options.annotations)
    stamp = digest(_REVISION, files.stamp, outside, stated, options.drawn_on, options.encoding)

    def fill(spool: Spool) -> tuple[Any, ...]:
        collect(collector := Collector(layout, files, options, spool))
        return tuple(collector.finish())

    is_costly = files.is_costly or any(file.size > 8 << 20 for file in outside)
    spool, found = cached((layout, location, options.annotations), stamp, fill, is_costly)
    fractions = options.splits if isinstance(options.splits, Mapping) else None
    pictures = _Pictures(spool, Index(*found), stamp)
    return with_kept_splits(pictures, fractions, partial(_contents, files, outside))


@dataclass(frozen=True)
class _Pictures:
    """The collected pictures."""

    spool: Spool
    index: Index
    stamp: str

    @property
    def counts(self) -> dict[str, int]:
        return {split: count for split, (count, _) in self.index.splits.items()}

    def keys(self) -> Iterator[tuple[str, str]]:
        """Give the key and the split of each picture."""
        return ((record[0], split) for split, _, record in self._records() if _is_picture(record))

    def moved(self, moves: Mapping[str, str]) -> "_Pictures":
        """Give a copy in which some keys are in other splits."""
        groups = Groups(spool := Spool())
        splits = dict.fromkeys(self.index.splits, (0, 0))
        for split, unit, record in self._records():
            if _is_picture(record):
                split = moves.get(record[0], split)
                splits[split] = splits[split][0] + 1, splits[split][1] + record[1][1]
            groups.add((split, unit), record)
        index = self.index._replace(splits=splits, places=groups.finish())
        return _Pictures(spool, index, digest(self.stamp, sorted(moves.items())))

    def _records(self) -> Iterator[tuple[str, int, Any]]:
        for (split, unit), places in self.index.places.items():
            for record in values_in(_Blocks(self.spool, places)):
                yield split, unit, record


def _contents(files: Input, outside: list[File], pictures: _Pictures) -> Contents:
    location, form, index = files.listing.location, files.listing.form, pictures.index
    masks = {name: MaskKind(*kind) for name, kind in index.schema["masks"].items()}
    schema = replace(Schema(**index.schema), masks=masks)
    is_stream = form == "stream"
    units: dict[str, list[Unit]] = {split: [] for split in index.splits}
    for (split, number), places in sorted(index.places.items()):
        blocks = _Blocks(pictures.spool, places)
        if is_stream:
            name, items = os.path.basename(location), partial(_streamed_items, location, blocks)
        else:
            name, items = f"files-{number:02d}", partial(_listed_items, location, form, blocks)
        unit = Unit(name, items, schema.example, sequential=is_stream, stamp=pictures.stamp)
        units[split].append(unit)
    features = schema.features(Image(shape=index.image[0], dtype=np.dtype(index.image[1])))
    return Contents(
        features=features,
        splits={
            split: Split(count, None if is_stream else size)
            for split, (count, size) in index.splits.items()
        },
        units=units,
        settings=None,
        revisions=partial(_revisions, files, outside, index.skipped),
        supervised_keys=("image", CLASS_MASK) if schema.layout == "masks" else None,
        uses_spans=not is_stream,
        summary=_summary(features, schema.layout, index),
        notes=index.notes,
    )


class _Blocks:
    """A unit's part of the spool. It is read as the unit is sent: a worker may be remote."""

    def __init__(self, spool: Spool, places: list[Place]) -> None:
        self._spool, self._places = spool, places

    def __iter__(self) -> Iterator[bytes]:
        return map(self._spool.read, self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _is_picture(record: tuple[Any, ...]) -> bool:
    """Tell a key, file, masks and annotation from the key, kind and reason of what is left out."""
    return len(record) == 4


def _left_out(key: str, kind: str, reason: str) -> tuple[str, Exception]:
    return key, Skip(reason) if kind == "skipped" else SetAside(reason)


def _listed_items(location: str, form: str, blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    items = _span_items(location, form, blocks)
    return prefetched(items, lambda item: (item[0], *item[1].values()))


def _span_items(location: str, form: str, blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    for record in values_in(blocks):
        if not _is_picture(record):
            yield _left_out(*record)
            continue
        key, file, masks, annotation = record
        spans = {name: span_of(location, form, mask) for name, mask in masks.items()}
        yield key, (span_of(location, form, file), spans, annotation)


def _streamed_items(location: str, blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    """Read an archive in order. Masks may lie anywhere in it, so a first pass spools them."""
    spool, by_picture, wanted = Spool(), {}, set[str]()
    for record in values_in(blocks):
        if not _is_picture(record):
            yield _left_out(*record)
        else:
            by_picture[record[1][0]] = spool.add(marshal.dumps(record))
            wanted.update(mask[0] for mask in record[2].values())
    members = archives.stream(location) if wanted else ()
    by_mask = {name: spool.add(data) for name, data in members if name in wanted}
    for name, data in archives.stream(location):
        if place := by_picture.pop(name, None):
            key, _, masks, annotation = marshal.loads(spool.read(place))
            contents = {feature: spool.read(by_mask[mask[0]]) for feature, mask in masks.items()}
            yield key, (data, contents, annotation)


def _revisions(files: Input, outside: list[File], skipped: set[str]) -> Iterator[tuple[str, int]]:
    listing = files.listing
    yield from ((file.name, file.revision) for file in outside)
    if listing.form != "folder":
        yield listing.location, listing.files[0].revision
        return
    for file in listing.files:
        if file.size and file.name not in skipped:
            yield location_of(listing.location, file.name), file.revision


def _summary(features: dict[str, Any], layout: str, index: Index) -> list[tuple[str, str, str]]:
    rows = []
    for path, leaf, _ in as_feature(features).slots():
        kind = "image" if isinstance(leaf, Image) else leaf.dtype.name.replace("object", "text")
        names = getattr(leaf, "names", ())
        detail = f"{len(names):,}: {some(names)}" if names else ""
        if isinstance(leaf, Image) and not detail:
            detail = image_features.describe(leaf)
        if path == "objects/bbox":
            kind, detail = "box", f"{index.objects:,}"
        rows.append((path, "label" if isinstance(leaf, ClassLabel) else kind, detail))
    sizes = ", ".join(f"{split} {count:,}" for split, (count, _) in index.splits.items())
    return [*rows, ("(layout)", "", layout), ("(splits)", "", sizes)]
