"""Checking, repairing and encoding the examples of one chunk."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from typing import Any

from shardwright.engine.assets import Assets
from shardwright.engine.check_cache import CheckCache
from shardwright.engine.items import LEFT_OUT, Item
from shardwright.engine.packed_rows import RowPacker
from shardwright.engine.spill import SpillEntry, SpillWriter, make_entry
from shardwright.engine.split_config import ScanMode, SplitConfig
from shardwright.engine.user_errors import translate_error
from shardwright.errors import DefinitionError, SetAside, Skip, brief
from shardwright.features.base import Context, MisfitError
from shardwright.features.columns import ColumnEncoder, Columns, Values
from shardwright.features.encoder import Encoder, Leaves, Noted, Record, Serialized
from shardwright.features.media.content import read_all
from shardwright.features.summary import Histograms
from shardwright.formats.profile import Note
from shardwright.formats.sharding import Key, key_text, key_texts, ranks_of
from shardwright.stores import is_remote
from shardwright.stores.joined_reads import SMALL_SPAN
from shardwright.stores.span import Span

_NO_ENTRY = SpillEntry(b"", b"", 0)
_ROWS_AT_ONCE = 512
_CELLS_AT_ONCE = 1 << 17


class ChunkEncoder:
    """Encodes examples into one spill. Its public attributes collect what it finds."""

    def __init__(
        self,
        config: SplitConfig,
        mode: ScanMode,
        example: Callable[[Any], Any] | None,
        cache: CheckCache | None,
        spill: SpillWriter,
    ) -> None:
        self._config, self._example, self._cache, self._spill = config, example, cache, spill
        self._only_lists, self._only_checks = mode is ScanMode.LIST, mode is ScanMode.CHECK
        self._encoder = Encoder(config.features, config.supervised_keys)
        self._by_column = ColumnEncoder.of(config.features, config.supervised_keys)
        self._packer = RowPacker(self._encoder.columns)
        self._pending: list[tuple[bytes, Key, Values]] = []
        self._asset_store = Assets(config.staged if mode is ScanMode.ENCODE else None)
        self._context = Context(self._asset_store.store)
        self.histograms = Histograms()
        self.notes: list[Note] = []
        self.assets: dict[str, Any] = {}
        self.dropped: list[str] = []
        self.span_files: set[str] = set()

    def add_items(self, items: Iterable[Item]) -> None:
        """Encode items one by one, or in batches where they hold only plain values."""
        for rank, key, item in items:
            if entry := self._entry(rank, key, item):
                self._spill.add(rank, entry)
            elif len(self._pending) >= _ROWS_AT_ONCE:
                self._add_pending()
        self._add_pending()

    def add_columns(self, columns: Columns) -> None:
        """Encode examples that a unit gave as whole columns."""
        config = self._config
        size = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(columns.values), 1)))
        for start in range(0, len(columns.keys), size):
            batch = columns[start : start + size]
            self._add_batch(batch, ranks_of(batch.keys, config.split, shuffled=config.shuffled))

    def _add_pending(self) -> None:
        if self._by_column and self._pending:
            ranks, keys, rows = zip(*self._pending, strict=True)
            self._pending.clear()
            self._add_batch(self._by_column.gathered(keys, rows), ranks)

    def _add_batch(self, columns: Columns, ranks: Sequence[bytes]) -> None:
        if self._by_column and (records := self._by_column.encode(columns, self._context)):
            self._spill.add_many(ranks, key_texts(columns.keys), records, self._packer)
            self._keep_findings("")
            return
        self._clear()
        for rank, (key, example) in zip(ranks, columns, strict=True):
            if entry := self._entry(rank, key, example, is_example=True):
                self._spill.add(rank, entry)

    def _entry(
        self, rank: bytes, key: Key, item: Any, *, is_example: bool = False
    ) -> SpillEntry | None:
        """Encode one item. Give None if it is left out, or is queued for a batch."""
        if isinstance(item, LEFT_OUT):
            self._leave_out(key_text(key), item)
            return None
        if self._only_lists:
            return _NO_ENTRY
        context = self._context
        try:
            if self._cache and (cached := self._cache.get((key, item))):
                entry, context.notes[:] = cached
            else:
                example = self._example(item) if self._example and not is_example else item
                by_column = None if is_example else self._by_column
                if by_column and (row := by_column.values_of(example)):
                    self._pending.append((rank, key, row))
                    return None
                # Without --deep, one example in 256 is decoded, always the same ones.
                context.decode_fully = self._config.deep or not rank[-1]
                entry = self._encode(key_text(key), example)
                if self._cache and not context.arrays and not self._asset_store.used:
                    self._cache.put((key, item), entry, context.notes)
        except LEFT_OUT as reason:
            self._leave_out(key_text(key), reason)
            self.dropped.append(rank.hex())
            self._clear()
            return None
        except MisfitError as error:
            raise DefinitionError(
                f"The example {brief(key)} of {self._config.split} does not fit its features: "
                f"{error}. Mend the example or the feature."
            ) from None
        except Exception as error:
            raise translate_error(error, f"making the example {brief(key)}") from None
        if context.notes or context.arrays or self._asset_store.used:
            self._keep_findings(key_text(key))
        return entry

    def _encode(self, name: str, example: Any) -> SpillEntry:
        if type(example) is not dict:
            if isinstance(example, LEFT_OUT):
                raise example
            if isinstance(example, Noted):
                self._context.notes += example.notes
            if isinstance(example, Serialized):
                record = self._encoder.measure(example.record, self._context)
                return make_entry(name, record, example.record)
        if type(example) is Leaves:
            record = self._encoder.encode_leaves(example, self._context)
        else:
            record = self._encoder.encode(example, self._context)
        if self._only_checks:
            return SpillEntry(b"", b"", record.size)
        if self._config.spill_all or (self._config.in_bucket and _is_fetched_whole(record)):
            record.parts[:] = map(read_all, record.parts)
        entry = make_entry(name, record)
        if not entry.record:
            self.span_files.update(p.location for p in record.parts if isinstance(p, Span))
        return entry

    def _leave_out(self, name: str, reason: SetAside | Skip) -> None:
        kind = "skipped" if isinstance(reason, Skip) else "set_aside"
        self.notes.append(Note(kind, name, "", str(reason)[:500]))

    def _keep_findings(self, name: str) -> None:
        self.notes += [Note(kind, name, *rest) for kind, *rest in self._context.notes]
        for feature, values in self._context.arrays:
            self.histograms.add(feature, values)
        self.assets.update({asset: astuple(r) for asset, r in self._asset_store.used.items()})
        self._clear()

    def _clear(self) -> None:
        self._context.notes.clear()
        self._context.arrays.clear()
        self._asset_store.used.clear()


def _is_fetched_whole(record: Record) -> bool:
    """Tell a small record with spans in a bucket, which the write would fetch again one by one."""
    spans = (part for part in record.parts if isinstance(part, Span))
    return record.size <= SMALL_SPAN and any(is_remote(span.location) for span in spans)
