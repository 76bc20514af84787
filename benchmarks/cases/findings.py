"""How many planted faults are found, and how many clean photos are flagged."""

from pathlib import Path

from benchmarks.bench import OUT, PEERS, PYTHON, Bench, Contender
from benchmarks.inputs import planted, real_photos


def findings(bench: Bench) -> list[Contender]:
    """Planted faults in real photos: the percentage of each kind that is found"""
    each = bench.scaled(25)

    def write(folder: Path) -> None:
        held_out = real_photos.originals(bench)[1::2]  # The limits were set on the others.
        for key, data in planted.with_planted(held_out, each).items():
            (folder / key).parent.mkdir(exist_ok=True)
            (folder / f"{key}.jpg").write_bytes(data)

    photos = bench.input(f"planted-{bench.photos.name}-{each}", write)
    script = PEERS / "find_faults.py"
    return [
        Contender("shardwright", [PYTHON, script, "shardwright", photos, OUT], repeats=1),
        Contender(
            "cleanvision",
            lambda: [bench.peer_python(), script, "cleanvision", photos, OUT],
            repeats=1,
        ),
    ]


CASES = {"findings": findings}
