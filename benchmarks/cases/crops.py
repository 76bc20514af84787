"""Real photos as batches for training. Each reader has them in its own usual form."""

import os
import subprocess

from benchmarks.bench import PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs.real_photos import class_folders
from benchmarks.measure import OFFLINE


def _run(*words: object) -> None:
    command = [str(word) for word in words]
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, **OFFLINE})


def _readers(bench: Bench, way: str) -> list[Contender]:
    count = bench.scaled(10_000)
    files, script, peer = class_folders(bench, count), PEERS / "read_crops.py", bench.peer_python()
    build = [SHARDWRIGHT, "build", files, "--as", "photos", "--option", "splits=train:1"]
    built = bench.input(f"built-real-photos-{count}", lambda to: _run(*build, "--data-dir", to))
    pack = [peer, PEERS / "pack_photos.py", "litdata", files]
    packed = bench.input(f"litdata-real-photos-{count}", lambda to: _run(*pack, to))
    return [
        Contender("shardwright", [PYTHON, script, "shardwright", way, built]),
        Contender("DataLoader with Pillow", [peer, script, "dataloader", way, files]),
        Contender("tf.data", [PYTHON, script, "tf", way, built]),
        Contender("litdata", [peer, script, "litdata", way, packed]),
    ]


def random_crops(bench: Bench) -> list[Contender]:
    """10,000 real photos as shuffled batches of random 224-pixel crops"""
    return _readers(bench, "random")


def center_crops(bench: Bench) -> list[Contender]:
    """10,000 real photos as shuffled batches of central 224-pixel crops"""
    return _readers(bench, "center")


CASES = {case.__name__: case for case in (random_crops, center_crops)}
