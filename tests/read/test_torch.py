"""`shardwright.torch`. PyTorch runs in other processes, since this one may hold TensorFlow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import shardwright
from shardwright.stores import store_for
from support.shelves import shelve_numbers

HERE = Path(__file__).parent


def python(*words, **options):
    command = [sys.executable, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-3000:]
    return result.stdout


def test_without_pytorch_it_says_what_to_install():
    code = """
import sys, shardwright
sys.modules["torch"] = None
try:
    shardwright.torch
except ImportError as error:
    print(error)
"""
    assert "pip install torch" in python("-c", code)


@pytest.mark.slow
def test_the_data_loader(needs_torch, tmp_path):
    # Spawned workers import the transform's module by its name.
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["-q", "--noconftest", "--import-mode=prepend", "-p", "no:cacheprovider"]
    options.append(f"--basetemp={tmp_path / 'inner'}")
    python("-m", "pytest", *options, HERE / "in_torch.py", env=environment)


@pytest.mark.slow
def test_two_ranks_are_killed_and_resume_as_three(needs_torch, gcs, tmp_path):
    folder = shelve_numbers(gcs.root, {"train": [400, 301]})
    python(HERE / "train_and_resume.py", folder, tmp_path)
    # Three epochs were begun. Two of the four half-read windows are shared by two new ranks.
    # If every worker fetched everything, this would be 10.
    fetched = sum(request.downloaded for request in gcs.requests if ".tfrecord-" in request.path)
    size = sum(found.size for name, found in store_for(folder).walk(folder) if ".tfrecord-" in name)
    assert 2 * size < fetched <= 3.5 * size

    def log(name):
        return [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]

    saved = json.loads((tmp_path / "checkpoint.json").read_text())["steps"]
    killed = [log(f"{rank}-of-2.jsonl") for rank in range(2)]
    resumed = [log(f"{rank}-of-3.jsonl") for rank in range(3)]
    assert all(saved < len(steps) < 701 / 2 / 16 for steps in killed)
    # Only ranks that all took part in each step end with one model.
    assert len({(len(steps), steps[-1]["weight"]) for steps in resumed}) == 1
    assert resumed[0][-1]["weight"] != resumed[0][0]["weight"]
    kept = [step for steps in killed for step in steps[:saved]]
    kept += [step for steps in resumed for step in steps]
    seen = [(step["epoch"], *pair) for step in kept for pair in step["examples"]]
    undisturbed = shardwright.load(folder, split="train").iterator(
        shuffle_seed=7, epochs=2, transform=lambda example, rng: (example["n"], rng.random())
    )
    assert sorted(seen) == sorted((at // 701, *pair) for at, pair in enumerate(undisturbed))
