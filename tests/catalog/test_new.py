"""`shardwright new`, and the helper that its test calls."""

import runpy

import pytest

from shardwright import catalog
from shardwright.errors import DefinitionError
from shardwright.testing import check_definition
from support.commands import shardwright

DEFINITION = """
import random
import numpy as np
import shardwright

class Toy(shardwright.Dataset):
    name = "toy"

    def features(self):
        return {{"x": {feature}}}

    def examples(self, split, files):
        return {examples}
"""


@pytest.mark.slow
def test_new_writes_a_definition_whose_own_test_passes(tmp_path):
    shardwright("new", "moods", cwd=tmp_path)
    runpy.run_path(str(tmp_path / "moods/test_moods.py"))["test_moods"]()
    dataset = catalog.resolve(str(tmp_path / "moods"))
    assert dataset.expectations == str(tmp_path / "moods/expectations.yaml")
    assert "is there already" in shardwright("new", "moods", cwd=tmp_path, status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("feature", "examples", "message"),
    [
        ("str", "enumerate({'x': x} for x in set('abcdefghijkl'))", "not deterministic"),
        ("int", "[(1, {'x': 1}), (1, {'x': 2})]", "key"),
        ("np.float64", "[(1, {'x': 0.1})]", "given as 0.1 and reads back as"),
    ],
)
def test_the_check_finds_faults(tmp_path, feature, examples, message):
    (tmp_path / "toy.py").write_text(DEFINITION.format(feature=feature, examples=examples))
    with pytest.raises(DefinitionError, match=message):
        check_definition(tmp_path / "toy.py")
