"""Datasets made from other datasets."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import OUT, PEERS, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs import real_photos
from benchmarks.measure import warm

_SIDE = 224


def resized_copy(bench: Bench) -> list[Contender]:
    """A copy of 40,000 real photos with a shorter side of 224"""
    count, script = bench.scaled(40_000), PEERS / "resize_photos.py"

    def made_by(name: str, command: Callable[[Path, Path], list[object]]) -> Path:
        """Give the photos in a contender's own format, and in the page cache."""

        def make(folder: Path) -> None:
            words = command(real_photos.class_folders(bench, count), folder)
            subprocess.run(list(map(str, words)), check=True, capture_output=True)

        warm(folder := bench.input(f"real-photos-{name}-{count}", make))
        bench.used.clear()  # Both copies and the photos may not fit in memory together.
        return folder

    def ours() -> list[object]:
        build = [SHARDWRIGHT, "build", "--as", "photos"]
        data_dir = made_by("built", lambda photos, to: [*build, photos, "--data-dir", to])
        options = ["--as", "small", "--option", f"resize={_SIDE}", "--data-dir", OUT]
        return [SHARDWRIGHT, "build", f"from:{data_dir}/photos", *options]

    def theirs() -> list[object]:
        python = bench.peer_python()
        source = made_by("arrow", lambda photos, to: [python, script, "pack", photos, to])
        return [python, script, _SIDE, source, OUT]

    return [Contender("shardwright", ours), Contender("Hugging Face datasets", theirs)]


CASES = {"resized_copy": resized_copy}
