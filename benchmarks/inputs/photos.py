"""JPEGs of ImageNet's sizes: about 110 kB on average, with a long tail."""

import io
import tarfile
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from shardwright.datasets.imagenet2012.labels import synsets

_DISTINCT = 256
_PER_CLASS = 1250


@cache
def _pictures() -> list[bytes]:
    random = np.random.default_rng(0)
    pictures = []
    for _ in range(_DISTINCT):
        zoom = random.lognormal(-0.04, 0.25)
        size = (int(500 * zoom), int(375 * zoom))
        coarse = Image.fromarray(random.integers(256, size=(12, 16, 3), dtype=np.uint8))
        pixels = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC), np.float32)
        pixels += random.normal(0, 16, (size[1], size[0], 1))
        out = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(out, "JPEG", quality=93)
        pictures.append(out.getvalue())
    return pictures


def photos(count: int) -> Iterator[tuple[str, str, bytes]]:
    """The class, file name and bytes of each. A comment segment makes every file distinct."""
    pictures, names = _pictures(), list(synsets())
    per_class = min(_PER_CLASS, -(-count // 4))
    for number in range(count):
        synset, picture = names[number // per_class], pictures[number % _DISTINCT]
        comment = b"\xff\xfe\x00\x0c%010d" % number
        yield synset, f"{synset}_{number}.JPEG", picture[:20] + comment + picture[20:]


def add_member(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(data)
    tar.addfile(member, io.BytesIO(data))


def write_train_tar(folder: Path, count: int) -> None:
    write_tars(folder, photos(count))


def write_tars(folder: Path, files: Iterator[tuple[str, str, bytes]]) -> None:
    # TFDS's builder fails without a validation tar.
    with tarfile.open(folder / "ILSVRC2012_img_val.tar", "w") as validation:
        add_member(validation, "ILSVRC2012_val_00000001.JPEG", _pictures()[0])
    with tarfile.open(folder / "ILSVRC2012_img_train.tar", "w") as outer:
        for synset, members in groupby(files, lambda photo: photo[0]):
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w") as inner:
                for _, name, data in members:
                    add_member(inner, name, data)
            add_member(outer, f"{synset}.tar", packed.getvalue())


def write_class_folders(folder: Path, count: int) -> None:
    for synset, name, data in photos(count):
        (folder / synset).mkdir(exist_ok=True)
        (folder / synset / name).write_bytes(data)
