"""Real JPEG photos, repeated under new names until there are enough."""

import sys
import tarfile
from pathlib import Path

from benchmarks.bench import Bench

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


def class_folders(bench: Bench, count: int) -> Path:
    """Give a folder of class folders. A comment segment makes every file distinct."""

    def write(folder: Path) -> None:
        photos = originals(bench)
        for number in range(count):
            photo = photos[number % len(photos)]
            after_first_segment = 4 + int.from_bytes(photo[4:6])
            comment = b"\xff\xfe\x00\x0c%010d" % number
            file = folder / f"class{number % _CLASSES}" / f"{number}.jpg"
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(photo[:after_first_segment] + comment + photo[after_first_segment:])

    return bench.input(f"real-photos-{count}", write)
