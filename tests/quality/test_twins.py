"""Leaks, duplicates and conflicts name every example, and say which of them stay."""

import shlex
from collections import defaultdict

import numpy as np
import pytest

from shardwright.progress import silent
from shardwright.quality import hash_sort, twins
from shardwright.quality.adoption import open_profile
from shardwright.quality.findings import duplicates
from shardwright.quality.findings.base import Inputs
from shardwright.quality.mend_command import mending_command
from shardwright.versions.version import Version
from support.pets import Pets
from support.quality_data import built, patches
from support.toys import make


def groups_by_fault(folder):
    """For each fault its groups, each as the keys that stay and the keys that go."""
    profile = open_profile(Version(folder), silent)
    keys = [profile.keys(split, range(size)) for split, size in profile.sizes.items()]
    found = {}
    for fault in duplicates.find(Inputs(profile, {}, None, None, False, silent)).faults:
        assert (np.diff(fault.examples["group"]) >= 0).all()
        groups = defaultdict(lambda: ([], []))
        for split, row, group, drop in fault.examples.tolist():
            groups[group][drop].append(keys[split][row])
        found[fault.name] = sorted((sorted(stay), sorted(go)) for stay, go in groups.values())
    return found


@pytest.mark.slow
@pytest.mark.parametrize("is_small", [False, True])
def test_every_twin_is_named_once_and_the_right_one_stays(tmp_path, monkeypatch, is_small):
    if is_small:
        monkeypatch.setattr(hash_sort, "ROWS_IN_MEMORY", 50)
        monkeypatch.setattr(twins, "_BYTES_IN_MEMORY", 100)
    examples = patches(200, 100)
    train, test = examples["train"], examples["test"]
    examples["validation"] = {"val-0": dict(test["test-99"]), "val-1": dict(train["train-199"])}
    for number in range(60):
        train[f"train-{number}"] = dict(test[f"test-{number}"])
    for key in ("train-100", "train-104"):  # These outvote train-101's label.
        train[key]["band"] = train["train-101"]["band"]
    found = groups_by_fault(built(tmp_path, examples))

    leaks = [([f"test-{number}"], [f"train-{number}"]) for number in range(60)]
    assert found["leaks"] == sorted([*leaks, (["test-99"], ["val-0"]), (["val-1"], ["train-199"])])
    assert found["conflicts"] == found["duplicates"]
    [(stay, go)] = found["conflicts"]
    assert stay in (["train-100"], ["train-104"])
    assert sorted(stay + go) == ["train-100", "train-101", "train-104"]


def test_the_mending_command_repeats_the_build_and_its_public_form_names_no_path(tmp_path):
    folder = Pets(tmp_path / "my pets").photos
    version = make(
        str(folder), tmp_path / "data", as_name="pets", option={"classes": ["dog", "cat"]}
    )
    command = mending_command(version, ["leaks", "blank"], passed=False)
    assert shlex.split(command) == [
        *("shardwright", "prepare", str(folder), "--data-dir", str(tmp_path / "data")),
        *("--option", "classes=dog,cat", "--workers", "1"),
        *("--as", "pets", "--drop", "leaks,blank"),
    ]
    public = mending_command(version, ["leaks"], passed=True, public=True)
    assert public == "shardwright prepare DATA --as pets --drop leaks"
