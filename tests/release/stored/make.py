"""Store what this release writes, in an archive named for it.

Run this file once, with each change to a stored format. A stored archive is never changed.
"""

import hashlib
import json
import shutil
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

import shardwright  # noqa: E402
from support import commands, dgs_media, robots  # noqa: E402
from support.file_server import FileServer  # noqa: E402
from support.own_data import jpeg  # noqa: E402
from support.packing import pack, put  # noqa: E402


def serve_sources(server, scratch):
    """One is pinned and one is not, since the cache files them differently."""
    media = {
        "film.mp4": dgs_media.video(10, fps=10, size=(16, 16)),
        "tone.wav": dgs_media.wav(np.arange(80, dtype=np.int16) * 256),
        "wave.pose": dgs_media.pose(3, points=2)[0],
    }
    tar = Path(pack(scratch / "media.tar", media, "tar")).read_bytes()
    return {
        "media": {"url": server.add("media.tar", tar), "sha256": hashlib.sha256(tar).hexdigest()},
        "note": {"url": server.add("note.txt", b"A note.")},
    }


OWN_FILES = {
    "pets.yaml": (
        "data: pets.csv\nsplits: {train: 0.7, test: 0.3}\nclasses: [dog, cat]\n"
        "columns: {weight: float32}\nexpectations: suite.yaml\n"
    ),
    "pets.csv": "Name;Weight;Label\n"
    + "".join(f"pet {n % 19};{n % 19},5;{('dog', 'cat')[n % 19 % 2]}\n" for n in range(20)),
    "suite.yaml": (
        "expectations:\n- {name: set_aside_limit, kwargs: {max_value: 10%}}\n"
        "- description: Pets should have names\n  type: expect_column_values_to_be_between\n"
        "  kwargs: {column: 'name:length', min_value: 1}\n"
    ),
    "schedule.yaml": (
        'timezone: Europe/Berlin\nrefresh: "0 3 * * *"\ndefaults: {publish: ../bucket}\n'
        "datasets: [mnist, {dataset: ./photos, as: photos}]\n"
    ),
}


def make_own_data(release):
    """A manifest with no key, a folder of photos, a slice, and the YAML that users write."""
    for name, text in OWN_FILES.items():
        put(release / "own" / name, text.encode())
    pack(release / "own/photos", {f"{'ab'[n % 2]}/{n}.jpg": jpeg(n) for n in range(8)}, "folder")
    build = partial(commands.shardwright, "build", "--data-dir", "data", cwd=release)
    build("own/pets.yaml", "--publish-dir", "bucket")
    build("own/photos", "--split", "train[:2]")
    build("own/photos", "--as", "photos:2.0.0", "--option", "splits=train:0.5,test:0.5")
    build("own/photos", "--as", "taken_back", "--publish-dir", "bucket")
    places = ["--data-dir", "data", "--bucket", "bucket"]
    commands.shardwright("withdraw", "taken_back:1.0.0", "--reason", "why", *places, cwd=release)


def make_later_kinds(release):
    """A mended version, one derived from it, and robot episodes."""
    build = partial(commands.shardwright, "build", "--data-dir", "data", cwd=release)
    put(release / "own/unwanted.txt", b"b/1.jpg\n")
    mending = ["--drop", "leaks", "--exclude", "own/unwanted.txt"]
    build("own/photos", "--as", "mended", *mending, "--publish-dir", "bucket")
    put(release / "own/small.yaml", b"from: mended\nresize: 8\n")
    build("own/small.yaml", "--publish-dir", "bucket")
    robots.write_v3(release / "own/robot", [robots.episode(number) for number in range(2)])
    build("own/robot", "--publish-dir", "bucket")


def make(release):
    definition, data = shutil.copy(HERE / "specimens.py", release), release / "data"
    with FileServer() as server, tempfile.TemporaryDirectory() as scratch:
        sources = serve_sources(server, Path(scratch))
        (release / "sources.json").write_text(json.dumps(sources, indent=2) + "\n")
        build = ["build", definition, "--data-dir", data]
        commands.shardwright(*build, "--publish-dir", release / "bucket")
        for name in ("parquet", "array_record"):
            commands.shardwright(
                *build, "--config", name, "--file-format", name, "--split", "train"
            )

    make_own_data(release)
    make_later_kinds(release)

    examples = shardwright.load("specimens", split="train", data_dir=data, features=["n"])
    iterator = examples.iterator(shuffle_seed=7, epochs=2)
    next(iterator)
    saved = {"state": iterator.get_state(), "rest": [int(example["n"]) for example in iterator]}
    (release / "iterator.json").write_text(json.dumps(saved, indent=2) + "\n")

    # These hold only for one place on one disk.
    shutil.rmtree(data / "downloads/.shardwright/hashes")
    shutil.rmtree(data / ".shardwright/memo")
    for lock in release.rglob("*.lock"):
        lock.unlink()
    for report in data.rglob("report.html"):
        report.write_text(report.read_text().replace(f"{release}/", ""))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
        name = HERE / f"{shardwright.__version__}.tar.xz"
        with tarfile.open(name, "x:xz", dereference=True) as archive:
            archive.add(folder, ".")
