"""Copying the records that stay into the new shards of a mended split."""

from array import array
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass

import numpy as np

from shardwright.builds.pull import ASSET, records_between
from shardwright.engine import checkpoints
from shardwright.engine.assets import Assets
from shardwright.features.base import Context
from shardwright.features.encoder import Encoder
from shardwright.features.summary import Histograms
from shardwright.formats import names, offsets, sharding
from shardwright.formats.documents import Json
from shardwright.formats.shards import shard_writer
from shardwright.progress import Advance
from shardwright.stores import store_for
from shardwright.stores.cluster import cluster_for
from shardwright.stores.hashing import HashingWriter
from shardwright.stores.transfer import in_parallel
from shardwright.versions.version import Version


@dataclass(frozen=True)
class ShardCopy:
    """One new shard, and the old rows that it is made of."""

    draft: str
    split: str
    target: str
    index: int
    count: int
    #: The first old row, and from there a byte for each: 0 if it stays.
    start: int
    marks: bytes
    checkpoint: str
    has_histograms: bool
    has_assets: bool

    def run(self, advance: Advance = lambda amount: None) -> Json:
        """Write the shard, unless an earlier run did, and give its checkpoint."""
        if found := checkpoints.load(self.checkpoint):
            advance(len(self.marks))
            return found[0]
        made = self._write(Version(self.draft), advance)
        files = [f"{self.target}/{name}" for name in made["files"]]
        checkpoints.save(self.checkpoint, made, files=files)
        return made

    def _write(self, version: Version, advance: Advance) -> Json:
        """Copy the records that stay, and measure those that go."""
        name, file_format, split = version.info.name, version.info.file_format, self.split
        encoder = Encoder(version.features) if self.has_histograms else None
        histograms, assets = Histograms(), set[bytes]()
        outputs: dict[str, HashingWriter] = {}
        with ExitStack() as stack:

            def output(name: str) -> HashingWriter:
                file = store_for(self.target).writer(f"{self.target}/{name}")
                return outputs.setdefault(name, HashingWriter(stack.enter_context(file)))

            shard = output(names.shard_name(name, split, file_format, self.index, self.count))
            writer, sizes = shard_writer(file_format, shard), array("q", [0])
            records = records_between(version, split, self.start, self.start + len(self.marks))
            for record, mark in zip(records, self.marks, strict=True):
                if not mark:
                    writer.write((record,), len(record))
                    sizes.append(len(record) + sharding.RECORD_FRAMING)
                    if self.has_assets:
                        assets.update(ASSET.findall(record))
                elif encoder:
                    _measure(encoder, record, histograms)
                advance(1)
            writer.close()
            if file_format == "tfrecord":
                starts = np.cumsum(sizes).astype(offsets.DTYPE).tobytes()
                index = output(names.offsets_name(name, split, self.index, self.count))
                index.write(offsets.MAGIC + starts)
        return {
            "files": {name: astuple(hashing.record()) for name, hashing in outputs.items()},
            "assets": sorted(stem.decode() for stem in assets),
            "histograms": histograms.packed(),
        }


def copy_all(copies: Sequence[ShardCopy], advance: Advance) -> list[Json]:
    """Write the shards: on the cluster if there is one, or else in threads."""
    if not (cluster := cluster_for(copies[0].target)):
        return in_parallel(ShardCopy.run, copies, advance)
    made = list(cluster.map("mending a shard", [copy.run for copy in copies], advance))
    advance(sum(len(copy.marks) for copy in copies))
    return made


def _measure(encoder: Encoder, record: bytes, histograms: Histograms) -> None:
    context = Context(Assets(None).store)
    encoder.measure(record, context)
    for feature, values in context.arrays:
        histograms.add(feature, values)
