"""Real JPEG photos, repeated under new names until there are enough."""

import sys
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.inputs.photos import write_tars
from shardwright.datasets.imagenet2012.labels import synsets

_CLASSES = 10


def originals(bench: Bench) -> list[bytes]:
    """Read the JPEGs of `--photos`, which is a folder or a tar."""
    if bench.photos.is_dir():
        return [file.read_bytes() for file in sorted(bench.photos.rglob("*.jpg"))]
    if not bench.photos.is_file():
        sys.exit("This case needs real photos. Give --photos a folder or a tar of .jpg files.")
    with tarfile.open(bench.photos) as tar:
        found = {m.name: tar.extractfile(m).read() for m in tar if m.name.endswith(".jpg")}
    return [found[name] for name in sorted(found)]


def repeated(bench: Bench, numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Yield the photos of these numbers. A comment segment makes every file distinct."""
    found = originals(bench)
    for number in numbers:
        photo = found[number % len(found)]
        after_first_segment = 4 + int.from_bytes(photo[4:6])
        comment = b"\xff\xfe\x00\x0c%010d" % number
        yield number, photo[:after_first_segment] + comment + photo[after_first_segment:]


def class_folders(bench: Bench, count: int, trailer: bytes = b"") -> Path:
    """Give a folder of class folders. `trailer` follows each file's end marker."""

    def write(folder: Path) -> None:
        for number, photo in repeated(bench, range(count)):
            file = folder / f"class{number % _CLASSES}" / f"{number}.jpg"
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(photo + trailer)

    return bench.input(f"real-photos-{count}{'-trailer' * bool(trailer)}", write)


def imagenet_tars(bench: Bench, count: int) -> Path:
    """Give a folder with the same photos in a tar of tars, as ImageNet comes."""

    def members() -> Iterator[tuple[str, str, bytes]]:
        for first, synset in zip(range(_CLASSES), synsets(), strict=False):
            for number, photo in repeated(bench, range(first, count, _CLASSES)):
                yield synset, f"{synset}_{number}.JPEG", photo

    return bench.input(f"real-tars-{count}", lambda folder: write_tars(folder, members()))
