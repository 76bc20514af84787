"""The parsers written here, each with sound inputs to start from.

Whatever the bytes, a parser gives a result or one of the project's own errors.
"""

import gzip
import io
import json
import struct
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from fuzz import inputs

from shardwright import features
from shardwright.datasets.bigearthnet.tiff import read_band
from shardwright.datasets.dgs_corpus import openpose
from shardwright.errors import NotFoundError, ShardwrightError
from shardwright.features.decoder import Decoder
from shardwright.features.images import location, png, small_pngs
from shardwright.features.images.header import read_header
from shardwright.features.images.png_chunks import END as PNG_END
from shardwright.features.media import pose_files
from shardwright.features.media.content import UnreadableError
from shardwright.features.stored import dump_features, parse_features
from shardwright.formats import example, offsets, splits, tfrecord
from shardwright.formats.dataset_info import SplitInfo, StoredInfo
from shardwright.layouts import definition_for
from shardwright.quality.where import Condition
from shardwright.read.decoding.entries import Picker
from shardwright.sources.archives import members, stream
from shardwright.sources.idx import read_idx
from shardwright.sources.pins import read_pins
from shardwright.stores.hashing import FileRecord
from shardwright.versions.manifest import Manifest, SplitRecord
from support.encoding import encode
from support.packing import tar_bytes

SCRATCH = tempfile.TemporaryDirectory()
_PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
_FEATURES = {
    "image": features.Image(),
    "label": features.ClassLabel(num_classes=3),
    "packed": features.Tensor(shape=(None, None), dtype=np.float64, encoding="zlib"),
    "ragged": features.Sequence(features.Sequence(np.int64)),
    "text": features.Text(),
}
_EXAMPLE = {
    "image": _PIXELS,
    "label": 1,
    "packed": [[1.0]],
    "ragged": [[*range(99, 140)]],
    "text": "a",
}
_DECODER = Decoder(features.FeaturesDict(_FEATURES))


class Target(NamedTuple):
    parse: Callable[[bytes], object]
    seeds: list[bytes]
    #: What its docstring or its caller names as the answer to bad input.
    errors: tuple[type[Exception], ...] = (ShardwrightError,)


def _file(data):
    (path := Path(SCRATCH.name, "input")).unlink(missing_ok=True)  # Truncating is much slower.
    path.write_bytes(data)
    return str(path)


def _framed(record):
    writer = tfrecord.TFRecordWriter(out := io.BytesIO())
    writer.write([record], len(record))
    writer.close()
    return out.getvalue()


def _jpeg():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825).update({1: "N", 2: (1.0, 2.0, 3.0)})
    PIL.Image.fromarray(_PIXELS).save(out := io.BytesIO(), "JPEG", exif=exif)
    return out.getvalue()


def _tiff(**settings):
    PIL.Image.fromarray(_PIXELS[..., 0].astype(np.uint16)).save(
        out := io.BytesIO(), "TIFF", **settings
    )
    return out.getvalue()


def _poses():
    head = pose_files.header({"a": {"points": ["b", "c"], "limbs": [(0, 1)]}}, 2, 3, 4)[4:]
    values = np.ones(12, "<f4").tobytes()
    return [
        struct.pack("<f", 0.2) + head + pose_files.body_head(50, 2, 1) + values,
        struct.pack("<f", 0.1) + head + struct.pack("<3H", 50, 2, 1) + values,
        struct.pack("<f", 0) + head + struct.pack("<4H", 50, 2, 1, 0) + values[:24] + bytes(2),
    ]


def _tfrecord(data):
    """Also with a sound checksum on its first length, which no mutation would hit on."""
    with suppress(ShardwrightError):
        header = tfrecord.header_for(int.from_bytes(data[:8], "little"))
        list(tfrecord.read(io.BufferedReader(io.BytesIO(header + data[12:])), "here"))
    list(tfrecord.read(io.BytesIO(data), "here"))


def _tar(data):
    """Headers get their checksums back, so that mutations reach the fields behind them."""
    mended = bytearray(data)
    for at in range(0, len(data) - 511, 512):
        if data[at + 257 : at + 262] == b"ustar":
            total = sum(data[at : at + 148] + b" " * 8 + data[at + 156 : at + 512])
            mended[at + 148 : at + 156] = b"%06o\0 " % total
    location = _file(mended)
    with suppress(ShardwrightError):
        list(members(location))
    list(stream(location))


def _tar_seed(kind):
    files = {"a/b": b"c", "d" * 120: b"e", "f": {"type": b"2", "linkname": "a/b"}}
    whole = tar_bytes(files, kind)
    return whole[: (len(whole.rstrip(b"\0")) // 512 + 3) * 512]


def _small_records(data):
    """The second time round, the picker knows the layout."""
    Picker([("image", "bytes"), ("label", "int64")]).pick([_SMALL_RECORD, data, data])


def _png(data):
    """As a file, and as the lines within a file whose compression is sound."""
    packed = zlib.compress(data[:52].ljust(52, b"\0"))
    whole = _PNG[:33] + len(packed).to_bytes(4) + b"IDAT" + packed + bytes(4) + PNG_END
    for file in (data, whole):
        png.decode_simple(file)
        with suppress(OSError):  # Its caller then decodes one at a time.
            small_pngs.decode([_PNG, file], _PIXELS.shape)


def _pose(data):
    layout = pose_files.read_layout(data)
    if not layout.version:
        layout = pose_files.read_layout(data := pose_files.upgraded(data, layout))
    pose_files.read_frames(data, layout, 0, layout.shape[0])


def _manifest(data):
    manifest = Manifest.parse(data, "here")
    return manifest.fingerprint(), manifest.reference.path, manifest.dump()


def _table(suffix):
    """Read every example of a manifest whose name has this ending."""

    def parse(data):
        path = Path(_file(data)).replace(Path(SCRATCH.name, f"rows.{suffix}"))
        dataset = definition_for(path)()
        return [list(unit.items()) for name in dataset.splits for unit in dataset.units(name, {})]

    return parse


def _example(data):
    example.parse(data)
    _DECODER.decode(data)


def _image(data):
    read_header(lambda start, length: data[start : start + length], len(data))


def _features(data):
    def read(name):
        if name != "features.json":
            raise NotFoundError(name)
        return data

    Decoder(parse_features(read, "here"))


def _info(data):
    info = StoredInfo.parse(data, "here")
    for split in info.splits:
        info.shard_names(split)
    return str(info.reference), info.reference.path, info.dump()


_RECORD = encode(_FEATURES, _EXAMPLE)[0]
_SMALL_RECORD = encode(
    {name: _FEATURES[name] for name in ("image", "label")}, {"image": _PIXELS, "label": 1}
)[0]
_PNG = png.encode(_PIXELS)
_FRAMES = {"1": {"people": [{"pose_keypoints_2d": [1] * 75}]}}
_VIEWS = json.dumps([{"camera": "a1", "width": 3, "height": 4, "frames": _FRAMES}]).encode()
_INFO = StoredInfo(
    "a", "1.0.0", {"b": SplitInfo("b", (1, 2), 9)}, supervised_keys=("x", {"y": "z"})
)
_FILES = {"f": FileRecord(1, "00")}
_MANIFEST = Manifest("a", None, "1.0.0", "a", True, ["b"], {"b": SplitRecord(_FILES)}, _FILES)

TARGETS = {
    "tfrecord": Target(_tfrecord, [_framed(b"abc") * 2]),
    "offsets": Target(
        lambda data: offsets.parse(data, len(data) // 8 - 2 if len(data) > 16 else 0),
        [offsets.MAGIC + struct.pack("<3Q", 0, 19, 38)],
    ),
    "example": Target(_example, [_RECORD]),
    "small_records": Target(_small_records, [_SMALL_RECORD]),
    "tar": Target(_tar, [_tar_seed(kind) for kind in (1, 2)]),
    "image_header": Target(_image, [_jpeg(), _PNG]),
    "png": Target(_png, [_PNG, b"\4" * 52]),
    "tiff": Target(
        lambda data: read_band(data, 4), [_tiff(), _tiff(tiffinfo={278: 2})], (ValueError,)
    ),
    "pose": Target(_pose, _poses(), (UnreadableError,)),
    "openpose": Target(lambda data: openpose.convert(_file(gzip.compress(data, 1))), [_VIEWS]),
    "idx": Target(
        lambda data: read_idx(_file(data), (2,)), [b"\0\0\x08\x02\0\0\0\x01\0\0\0\x02ab"]
    ),
    "split": Target(
        lambda data: splits.resolve(data.decode("latin-1"), {"train": [5, 5], "test": [3]}),
        [b"train[1.5%:-10%]+train[:1_0]+train[-1shard]+all"],
    ),
    "checksums": Target(lambda data: read_pins(_file(data)), [b"a/b\t1\t" + b"0" * 64 + b"\tb\n"]),
    "features": Target(
        _features, [dump_features(features.FeaturesDict(_FEATURES))["features.json"]]
    ),
    "csv": Target(_table("csv"), [b'Pets\n\nid;w;label\n1; "a\n""b";x\n-;-;-\n2;1.200,5;y;\n']),
    "tsv": Target(_table("tsv"), [b'n\tok\tv\n-1e3\ttrue\t"1,200"\n0.5\tNA\t7\n']),
    "jsonl": Target(_table("jsonl"), [b'{"id": 1, "a": [{"b": 1.5}]}\n{"id": 2, "a": []}\n']),
    "dataset_info": Target(_info, [_INFO.dump()]),
    "manifest": Target(_manifest, [_MANIFEST.dump()]),
    "position": Target(location.without_position, [_jpeg(), _PNG]),
    "condition": Target(
        lambda data: Condition.parse(data.decode("latin-1")),
        [b"not (a/b in (c, \"d e\") or count(f) >= 2.5) and key contains 'g'"],
    ),
    **{
        name: Target(inputs.reader_of(name), [files[replaced]])
        for name, (files, replaced) in inputs.DATASETS.items()
    },
}


def feed(target, data):
    with suppress(*target.errors):
        target.parse(data)
