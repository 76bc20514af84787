"""Users' own data: a large manifest, and a second version of a folder of photos."""

import csv
import os
import random
import shutil
import subprocess
from pathlib import Path

from benchmarks.bench import OUT, PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs import photos, tokens


def _write_rows(folder: Path, count: int) -> None:
    draw = random.Random(0)
    words = [f"word{number}" for number in range(5000)]
    with (folder / "rows.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("id", "text", "count", "score", "label"))
        for number in range(count):
            text = " ".join(draw.choices(words, k=6)) + ", and more" * (number % 10 == 0)
            score = round(draw.random() * 100, 4)
            writer.writerow((number, text, draw.randrange(1000), score, draw.choice("abcde")))


def manifest(bench: Bench) -> list[Contender]:
    """A CSV manifest of a million rows and five columns"""
    count = bench.scaled(1_000_000)
    rows = bench.input(f"rows-{count}", lambda folder: _write_rows(folder, count)) / "rows.csv"
    return [
        Contender("shardwright", [SHARDWRIGHT, "build", rows, "--data-dir", OUT]),
        Contender("TFDS", [PYTHON, PEERS / "tfds_rows.py", rows, OUT], repeats=1),
    ]


def small_arrays(bench: Bench) -> list[Contender]:
    """500,000 rows of 50 tokens, as arrays and as the same values in a text"""
    count = bench.scaled(500_000)
    folder = bench.input(f"tokens-{count}", lambda to: tokens.write_tables(to, count))
    return [
        Contender(f"{source}, {name}", [SHARDWRIGHT, "build", *words, "--data-dir", OUT])
        for name in ("arrays", "text")
        for source, words in {
            "JSON Lines": [folder / f"{name}.jsonl"],
            "Parquet": [folder / f"{name}.parquet"],
            "Python": [PEERS / "token_examples.py", "--option", f"file={folder}/{name}.npy"],
        }.items()
    ]


def validate_rows(bench: Bench) -> list[Contender]:
    """Validating a million rows of text, whose copies are sought without ids, case and spacing"""
    count = bench.scaled(1_000_000)
    rows = bench.input(f"rows-{count}", lambda folder: _write_rows(folder, count)) / "rows.csv"

    def build(out: Path) -> None:
        command = [SHARDWRIGHT, "build", rows, "--data-dir", out]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)

    command = [SHARDWRIGHT, "validate", "rows", "--data-dir", OUT]
    return [Contender("shardwright", command, before=build)]


def new_version(bench: Bench) -> list[Contender]:
    """40,000 JPEGs in class folders with --deep, and again with 1% of them changed"""
    count = bench.scaled(40_000)
    source = bench.input(f"photos-{count}", lambda to: photos.write_class_folders(to, count))
    linked = bench.work / "changing-photos"

    def build(version: str, out: object = OUT) -> list[object]:
        name = f"photos:{version}"
        return [SHARDWRIGHT, "build", linked, "--deep", "--as", name, "--data-dir", out]

    def link(out: Path) -> None:
        shutil.rmtree(linked, ignore_errors=True)
        shutil.copytree(source, linked, copy_function=os.link)

    def first_version(out: Path) -> None:
        link(out)
        subprocess.run(list(map(str, build("1.0.0", out))), check=True, capture_output=True)

    def changed(out: Path) -> None:
        first_version(out)
        files = sorted(linked.glob("*/*"))
        for file, other in zip(files[::100], files[1::100], strict=False):
            file.unlink()  # It is a link to the shared input, which must stay as it is.
            shutil.copy(other, file)

    return [
        Contender("first version", build("1.0.0"), before=link, repeats=1),
        Contender("nothing changed", build("1.0.0"), before=first_version, repeats=1),
        Contender("1% changed", build("1.1.0"), before=changed, repeats=1),
    ]


CASES = {
    "manifest": manifest,
    "small_arrays": small_arrays,
    "validate-rows": validate_rows,
    "new_version": new_version,
}
