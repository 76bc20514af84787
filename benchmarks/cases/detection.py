"""Pictures with annotated objects."""

import subprocess
from pathlib import Path

from benchmarks.bench import OUT, PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs import scenes


def coco(bench: Bench) -> list[Contender]:
    """A COCO file of 118,000 small pictures and 860,000 objects, with --memory 1GB"""
    count = bench.scaled(118_000)
    folder = bench.input(f"coco-{count}", lambda to: scenes.write_coco(to, count))
    # Parsed annotations are cached, so each run gets a cache of its own.
    cache = f"XDG_CACHE_HOME={OUT}/../cache"
    build = ["env", cache, SHARDWRIGHT, "build", folder, "--memory", "1GB", "--data-dir", OUT]

    def built(out: Path) -> None:
        words = [str(word).replace(OUT, str(out)) for word in build]
        subprocess.run(words, check=True, capture_output=True)

    return [
        Contender("shardwright", build),
        Contender("shardwright, again", build, before=built, repeats=1),
        Contender("TFDS", [PYTHON, PEERS / "tfds_coco.py", folder, OUT], repeats=1),
    ]


CASES = {"coco": coco}
