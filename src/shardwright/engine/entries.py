"""From items to spill entries: checking, repairing and encoding each example."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from typing import Any

from shardwright.engine.assets import Assets
from shardwright.engine.items import LEFT_OUT, Item
from shardwright.engine.memo import Memo
from shardwright.engine.spill import Entry, SpillWriter, make_entry
from shardwright.engine.split_config import Depth, SplitConfig
from shardwright.engine.user_errors import explain
from shardwright.errors import DefinitionError, SetAside, Skip, brief
from shardwright.features.base import Context, MisfitError
from shardwright.features.columns import ColumnEncoder, Columns, Values
from shardwright.features.encoder import Encoder, Serialized
from shardwright.features.summary import Histograms
from shardwright.formats.profile import Note
from shardwright.formats.sharding import Key, key_text, key_texts, ranks_of
from shardwright.stores.span import Span

_NO_ENTRY = Entry(b"", b"", 0)
_ROWS_AT_ONCE = 512


class EntryMaker:
    """Fills one spill. Its public attributes are what it found on the way."""

    def __init__(
        self,
        work: SplitConfig,
        depth: Depth,
        example: Callable[[Any], Any] | None,
        memo: Memo | None,
        spill: SpillWriter,
    ) -> None:
        self._work, self._example, self._memo, self._spill = work, example, memo, spill
        self._only_lists, self._only_surveys = depth is Depth.LIST, depth is Depth.SURVEY
        self._encoder = Encoder(work.features, work.supervised_keys)
        self._by_column = ColumnEncoder.of(work.features, work.supervised_keys)
        self._waiting: list[tuple[bytes, Key, Values]] = []
        self._store = Assets(work.staged if depth is Depth.ENCODE else None)
        self._context = Context(self._store.store)
        self.histograms = Histograms()
        self.notes: list[Note] = []
        self.assets: dict[str, Any] = {}
        self.lost: list[str] = []
        self.span_files: set[str] = set()

    def add_items(self, items: Iterable[Item]) -> None:
        for rank, key, item in items:
            if entry := self._entry(rank, key, item):
                self._spill.add(rank, entry)
            elif len(self._waiting) >= _ROWS_AT_ONCE:
                self._add_waiting()
        self._add_waiting()

    def add_columns(self, columns: Columns) -> None:
        work = self._work
        for start in range(0, len(columns.keys), _ROWS_AT_ONCE):
            batch = columns[start : start + _ROWS_AT_ONCE]
            self._add_batch(batch, ranks_of(batch.keys, work.split, shuffled=work.shuffled))

    def _add_waiting(self) -> None:
        if self._by_column and self._waiting:
            ranks, keys, rows = zip(*self._waiting, strict=True)
            self._waiting.clear()
            self._add_batch(self._by_column.gathered(keys, rows), ranks)

    def _add_batch(self, columns: Columns, ranks: Sequence[bytes]) -> None:
        if self._by_column and (made := self._by_column.encode(columns)):
            self._spill.add_many(ranks, key_texts(columns.keys), made)
            return
        for rank, (key, example) in zip(ranks, columns, strict=True):
            if entry := self._entry(rank, key, example, is_made=True):
                self._spill.add(rank, entry)

    def _entry(self, rank: bytes, key: Key, item: Any, *, is_made: bool = False) -> Entry | None:
        """None for an example that is left out, or that waits to be encoded with others."""
        if isinstance(item, LEFT_OUT):
            self._leave_out(key_text(key), item)
            return None
        if self._only_lists:
            return _NO_ENTRY
        context = self._context
        try:
            if self._memo and (known := self._memo.recall((key, item))):
                entry, context.notes[:] = known
            else:
                example = self._example(item) if self._example and not is_made else item
                if self._by_column and not is_made and (row := self._by_column.values_of(example)):
                    self._waiting.append((rank, key, row))
                    return None
                # The fixed sample: one example in 256.
                context.decode_fully = self._work.deep or not rank[-1]
                entry = self._encode(key_text(key), example)
                if self._memo and not context.arrays and not self._store.used:
                    self._memo.keep((key, item), entry, context.notes)
        except LEFT_OUT as verdict:
            self._leave_out(key_text(key), verdict)
            self.lost.append(rank.hex())
            self._clear()
            return None
        except MisfitError as error:
            raise DefinitionError(
                f"The example {brief(key)} of {self._work.split} does not fit its features: "
                f"{error}. Mend the example or the feature."
            ) from None
        except Exception as error:
            raise explain(error, f"making the example {brief(key)}") from None
        if context.notes or context.arrays or self._store.used:
            self._keep_findings(key_text(key))
        return entry

    def _encode(self, name: str, example: Any) -> Entry:
        if type(example) is not dict:
            if isinstance(example, LEFT_OUT):
                raise example
            if isinstance(example, Serialized):
                record = self._encoder.measure(example.record, self._context)
                return make_entry(name, record, example.record)
        record = self._encoder.encode(example, self._context)
        if self._only_surveys:
            return Entry(b"", b"", record.size)
        if self._work.spill_all:
            record.parts[:] = [p.read() if isinstance(p, Span) else p for p in record.parts]
        entry = make_entry(name, record)
        if not entry.record:
            self.span_files.update(p.location for p in record.parts if isinstance(p, Span))
        return entry

    def _leave_out(self, name: str, verdict: SetAside | Skip) -> None:
        kind = "skipped" if isinstance(verdict, Skip) else "set_aside"
        self.notes.append(Note(kind, name, "", str(verdict)[:500]))

    def _keep_findings(self, name: str) -> None:
        self.notes += [Note(kind, name, *rest) for kind, *rest in self._context.notes]
        for feature, values in self._context.arrays:
            self.histograms.add(feature, values)
        self.assets.update({asset: astuple(r) for asset, r in self._store.used.items()})
        self._clear()

    def _clear(self) -> None:
        self._context.notes.clear()
        self._context.arrays.clear()
        self._store.used.clear()
