"""Robot episodes."""

import subprocess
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


def _rlds(bench: Bench, count: int) -> Path:
    def build(folder: Path) -> None:
        words = [lerobot_input(bench, count), "--as", "episodes", "--offline", "--data-dir", folder]
        bench.used.pop()  # The readers never open the videos.
        subprocess.run([SHARDWRIGHT, "build", *words], check=True, capture_output=True)

    return bench.input(f"rlds-{count}", build) / "episodes/1.0.0"


def windows(bench: Bench) -> list[Contender]:
    """Two shuffled epochs of those episodes, as windows of 2 steps in batches of 64"""
    count = bench.scaled(200)
    script, words = [PYTHON, PEERS / "read_windows.py"], [_rlds(bench, count), 2, 2]
    # Up to 65,536 steps, Shardwright shuffles all windows together. Octo's buffer holds 100,000.
    alike = min(count * _STEPS, 1 << 16)
    return [
        Contender("shardwright", [*script, "shardwright", *words]),
        Contender("tf.data, mixing as well", [*script, "tf", *words, alike]),
        Contender("tf.data, a buffer of 1,000", [*script, "tf", *words, 1000]),
    ]


def window_mixing(bench: Bench) -> list[Contender]:
    """Different episodes in a batch of 256 windows, out of 10,000; no data is read"""
    script = [PYTHON, PEERS / "window_mixing.py"]
    return [
        Contender(f"{steps} steps of {size} kB", [*script, steps, size * 1000], repeats=1)
        for steps, size in ((40, 100), (200, 30), (400, 200))
    ]


CASES = {"lerobot": lerobot, "windows": windows, "window_mixing": window_mixing}
