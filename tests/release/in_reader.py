"""What test_reader.py runs in the reader's environment, in the folder of a stored release."""

import importlib
import json
import runpy
import sys
from importlib.util import find_spec

import numpy as np
from seeded import seeded_values

import shardwright
from shardwright import ShardwrightError


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except ShardwrightError as error:
        return str(error)
    raise AssertionError(f"{call} did not refuse")


has_extras = bool(sys.argv[1])
assert np.__version__.startswith("1.26.")
assert not any(map(find_spec, ["prefect", "great_expectations", "pandas"]))
assert [bool(find_spec(name)) for name in ("av", "pyarrow")] == [has_extras] * 2

given = runpy.run_path("specimens.py")
examples = list(shardwright.load("specimens", split="train", try_gcs=True))
assert sorted(example["n"] for example in examples) == [0, 1, 2, 3]
for example in examples:
    plain = given["plain_values"](int(example["n"]))
    np.testing.assert_equal({name: example[name] for name in plain}, plain)
    assert example["pose"].read()["data"].shape == (3, 1, 2, 3)
    assert example["file"].read_bytes() == b"A note."
assert shardwright.data_source("specimens", split="train", try_gcs=True)[2]["n"] == examples[2]["n"]
assert shardwright.dataset_info("specimens", try_gcs=True).data_dir.startswith("gs://")

assert seeded_values(try_gcs=True) == json.loads(sys.stdin.read())

parquet = {"name": "specimens/parquet", "split": "train", "data_dir": "data"}
if has_extras:
    assert examples[0]["video"].read().shape == (2, 16, 16, 3)
    assert (examples[0]["sound"].read()[:, 0] * 128).tolist() == [*range(80)]
    assert sorted(example["n"] for example in shardwright.load(**parquet)) == [0, 1, 2, 3]
else:
    for name in ("video", "sound"):
        assert "pip install './packaging/reader[video]'" in refusal(examples[0][name].read)
    assert "reader[parquet]'" in refusal(shardwright.load, **parquet)
assert "reader[tensorflow]'" in refusal(shardwright.load, "specimens", try_gcs=True, framework="tf")
assert "pip install torch" in refusal(getattr, shardwright, "torch")
assert "reader[tfds]'" in refusal(shardwright.enable_tfds_try_gcs)

assert "pip install pandas" in refusal(shardwright.as_dataframe, examples)

# Every public name is there, and what needs the build side says so.
assert all(hasattr(shardwright, name) for name in shardwright.__all__)
assert not any(name.startswith("shardwright.builds") for name in sys.modules)
for message in (
    refusal(shardwright.load, "mnist"),
    refusal(shardwright.build, "mnist"),
    refusal(shardwright.load, "./own/photos", download=False),
    refusal(shardwright.load, "specimens", data_dir="data", builder_kwargs={"salt": "a"}),
    refusal(importlib.import_module, "shardwright.testing"),
    refusal(importlib.import_module, "shardwright.flows.prepare"),
):
    assert "`pip install .`" in message, message
