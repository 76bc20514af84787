"""The fuzz targets' short form: seeded mutations of their sound inputs."""

import json
import random

import pytest
from fuzz.targets import TARGETS, feed

from shardwright.errors import DamagedError


def mutated(seed, dice):
    data = bytearray(seed)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data) + 1)
        other = dice.choice([b"", b"\xff" * 4, b"\0", b"-", b"9" * 30, dice.randbytes(1)])
        data[at : at + dice.choice([0, 1, len(other), 8])] = other
    return bytes(data)


def retyped(value):
    """The document with one value replaced, in every way; mutations of bytes seldom do this."""
    yield from (None, True, -1, 10**30, 1e999, "", "\ud800", [], [[]], {}, {"a": 1})
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: other} for other in retyped(item))
    elif isinstance(value, list):
        for at, item in enumerate(value[:2]):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in retyped(item))


def strays(target, inputs):
    found = {}
    for data in inputs:
        try:
            feed(target, data)
        except Exception as error:
            found[repr(error)] = data
    return found


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("name", TARGETS)
def test_any_bytes_give_a_result_or_an_error_of_our_own(name):
    target, dice = TARGETS[name], random.Random(name)
    for seed in target.seeds:
        target.parse(seed)
        assert not strays(target, (mutated(seed, dice) for _ in range(300)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["features", "dataset_info", "manifest", "openpose", "coco", "lerobot_info"]
)
def test_so_does_json_with_a_value_of_another_type(name):
    target = TARGETS[name]
    documents = retyped(json.loads(target.seeds[0]))
    assert not strays(target, (json.dumps(document).encode() for document in documents))


def test_a_shard_template_cannot_multiply_the_names_in_it():
    split = {"name": "b", "shardLengths": [1], "filepathTemplate": "{DATASET}" * 1000}
    document = {"name": "{SPLIT}" * 1000, "version": "1.0.0", "splits": [split]}
    with pytest.raises(DamagedError, match="name is longer"):
        TARGETS["dataset_info"].parse(json.dumps(document).encode())
