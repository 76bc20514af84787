"""Versions written straight to a folder, in shards of any lengths: for testing readers alone."""

import io
from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from shardwright import features as f
from shardwright.features.stored import dump_features
from shardwright.formats import names, offsets, shards
from shardwright.formats.dataset_info import SplitInfo, StoredInfo
from shardwright.stores import store_for
from support.encoding import encode


def shelve(parent, reference, features, splits, *, lengths=None, indexed=True, **info):
    """`splits` holds each split's examples, and `lengths` how many go in each of its shards."""
    reference = names.Reference.parse(reference)
    folder = f"{parent}/{reference.path}"
    files, stated = dump_features(f.FeaturesDict(features)), {}
    file_format = info.get("file_format", "tfrecord")
    for split, examples in splits.items():
        records = [encode(features, example)[0] for example in examples]
        sizes = (lengths or {}).get(split, [len(records)])
        stated[split] = SplitInfo(split, tuple(sizes), sum(map(len, records)))
        rest = iter(records)
        for number, size in enumerate(sizes):
            own, place = list(islice(rest, size)), (number, len(sizes))
            files[names.shard_name(reference.name, split, file_format, *place)] = packed(
                file_format, own
            )
            if indexed and file_format == "tfrecord":
                starts = list(accumulate((len(record) + 16 for record in own), initial=0))
                index = offsets.MAGIC + np.array(starts, offsets.DTYPE).tobytes()
                files[names.offsets_name(reference.name, split, *place)] = index
    stored = StoredInfo(reference.name, reference.version, stated, reference.config, **info)
    for name, data in {**files, names.DATASET_INFO: stored.dump()}.items():
        store_for(folder).write(f"{folder}/{name}", data, durable=False)
    return folder


def packed(file_format, records):
    out = io.BytesIO()
    writer = shards.shard_writer(file_format, out)
    for record in records:
        writer.write([record], len(record))
    writer.close()
    return out.getvalue()


def shelve_numbers(parent, lengths, reference="numbers:1.0.0", padding=0, **info):
    """Each example is its own number: train counts from 0, the next split from 100,000."""
    splits = {
        split: [{"n": 100_000 * place + n, "pad": bytes(padding)} for n in range(sum(sizes))]
        for place, (split, sizes) in enumerate(lengths.items())
    }
    features = {"n": np.int64, "pad": f.Text()}
    return shelve(parent, reference, features, splits, lengths=lengths, **info)


def numbers(examples):
    return [int(n) for example in examples for n in np.ravel(example["n"])]


def flip_byte(path, position):
    data = bytearray(Path(path).read_bytes())
    data[position] ^= 0xFF
    Path(path).write_bytes(data)
