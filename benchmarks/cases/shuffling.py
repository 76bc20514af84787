"""Shuffled epochs from an emulated bucket that is 30 ms away, beside a local disk."""

import subprocess
from pathlib import Path

from benchmarks.bench import PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs.real_photos import class_folders


def _photos(bench: Bench) -> Path:
    count = bench.scaled(5_000)

    def build(folder: Path) -> None:
        photos = class_folders(bench, count)
        bench.used.pop()  # The readers never open the folders.
        words = [photos, "--as", "photos", "--offline", "--data-dir", folder]
        subprocess.run([SHARDWRIGHT, "build", *words], check=True, capture_output=True)

    return bench.input(f"built-for-shuffling-{count}", build)


def _readers(bench: Bench, ways: list[str], decoder: str, epochs: int) -> list[Contender]:
    command = [PYTHON, PEERS / "read_shuffled.py", _photos(bench), decoder, epochs]
    return [Contender(way, [*command, way]) for way in ways]


def shuffle_bucket(bench: Bench) -> list[Contender]:
    """Two shuffled epochs of 5,000 real photos as 224-pixel batches; read `examples/s`"""
    return _readers(bench, ["local", "bucket", "by record from the bucket"], "crop", 2)


def shuffle_memory(bench: Bench) -> list[Contender]:
    """Ten shuffled epochs of 5,000 real photos from the bucket, undecoded; read the two peaks"""
    return _readers(bench, ["bucket"], "skip", 10)


def shuffle_mixing(bench: Bench) -> list[Contender]:
    """How well each shuffle mixes batches of 256, at the size of ImageNet; no data is read"""
    command = [PYTHON, PEERS / "shuffle_mixing.py", bench.scaled(1_281_167)]
    return [
        Contender(f"{way}, records of {size} kB", [*command, way, size * 1000], repeats=1)
        for way, size in (("full", 110), ("blocks", 110), ("blocks", 1))
    ]


CASES = {case.__name__: case for case in (shuffle_bucket, shuffle_memory, shuffle_mixing)}
