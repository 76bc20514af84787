"""Robot episodes."""

from pathlib import Path

from benchmarks.bench import OUT, PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs import episodes

_STEPS = 200


def lerobot_input(bench: Bench, count: int) -> Path:
    return bench.input(f"lerobot-{count}", lambda to: episodes.write_lerobot(to, count, _STEPS))


def lerobot(bench: Bench) -> list[Contender]:
    """200 LeRobot episodes of 200 steps, with a camera of 256 x 256, to RLDS"""
    folder = lerobot_input(bench, bench.scaled(200))
    return [
        Contender("shardwright", [SHARDWRIGHT, "build", folder, "--data-dir", OUT]),
        Contender("TFDS", [PYTHON, PEERS / "tfds_episodes.py", folder, OUT], repeats=1),
    ]


CASES = {"lerobot": lerobot}
