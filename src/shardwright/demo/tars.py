"""ImageNet's two tars in small, with the oddities of the real ones and a cut file."""

import io
import tarfile
from collections.abc import Iterable, Iterator
from itertools import islice

from shardwright.datasets.imagenet2012.labels import label_of, synsets
from shardwright.demo.pictures import SUBJECTS, draw
from shardwright.stores import store_for

_TRAIN_COUNTS = (72, 64, 52, 60, 48, 56, 68, 60)
_VALIDATION_COUNT = 10

_Files = Iterator[tuple[str, bytes]]


def write_tars(folder: str) -> None:
    """Write the tars that are missing. Another Pillow might draw others, so none is replaced."""
    store = store_for(folder)
    for name, files in (("train", _train), ("val", _validation)):
        location = f"{folder}/ILSVRC2012_img_{name}.tar"
        if store.stat(location) is None:
            store.write(location, _tar(files()))


def _train() -> _Files:
    for index, (synset, count) in enumerate(zip(SUBJECTS, _TRAIN_COUNTS, strict=True)):
        names = [f"{synset}_{number}.JPEG" for number in range(1, count + 1)]
        files = {name: _encoded(synset, name) for name in names}
        odd = names[7]
        if index == 0:
            files[odd] = _encoded(synset, odd, mode="CMYK")
        elif index == 1:
            files[odd] = _encoded(synset, odd, file_format="PNG")
        elif index == 2:
            files[odd] = files[odd][: len(files[odd]) // 2]
        yield f"{synset}.tar", _tar(files.items())


def _validation() -> _Files:
    """Name each picture with a number that has its label in the official table."""
    for synset in SUBJECTS:
        names = (f"ILSVRC2012_val_{number:08d}.JPEG" for number in range(1, 50_001))
        fitting = (name for name in names if label_of("validation", name) == synsets()[synset])
        for name in islice(fitting, _VALIDATION_COUNT):
            yield name, _encoded(synset, name)


def _encoded(synset: str, name: str, mode: str = "RGB", file_format: str = "JPEG") -> bytes:
    buffer = io.BytesIO()
    draw(synset, name).convert(mode).save(buffer, file_format, quality=88)
    return buffer.getvalue()


def _tar(files: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
