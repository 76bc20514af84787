"""A dataset's files are data: whatever they name, nothing is imported or unpickled."""

import json
import pickle
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shardwright
from shardwright.errors import UsageError
from shardwright.progress import silent
from shardwright.quality import own_suite
from shardwright.versions.verify import verify
from support.quality_data import validated
from support.toys import Numbers, make

NAMED = "named_by_the_dataset"


def rewrite(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Each place that can name code names a module that is there to be imported."""
    (tmp_path / f"{NAMED}.py").write_text("class Own: ...")
    monkeypatch.syspath_prepend(tmp_path)
    folder = Path(make(Numbers(), tmp_path / "data").folder)
    rewrite(folder / "dataset_info.json", moduleName=NAMED)
    rewrite(folder / "shardwright.json", definition=NAMED)
    features = folder / "features.json"
    features.write_text(features.read_text().replace("tensorflow_datasets.core.features", NAMED))
    assert NAMED in features.read_text()

    # Some releases of PyArrow unpickle a column's type from this entry.
    pickled = f"c{NAMED}\nOwn\n."
    marks = {"ARROW:extension:name": "arrow.py_extension_type", "ARROW:extension:metadata": pickled}
    table = pq.read_table(profile := folder / "quality/profile-train.parquet")
    fields = [field.with_metadata(marks) for field in table.schema]
    pq.write_table(table.cast(pa.schema(fields, table.schema.metadata)), profile)
    yield folder
    pickle.loads(pickled.encode())  # The bait is sound.
    del sys.modules[NAMED]


@pytest.mark.slow
def test_loading_verifying_and_validating_run_nothing_that_the_files_name(folder):
    assert len(list(shardwright.load(folder, split="train"))) == 60
    assert shardwright.data_source(folder, split="test")[0]["text"]
    assert len(verify(str(folder), silent)) == 2  # The two files that were changed.
    assert validated(str(folder)).sections

    (folder / "shardwright.json").unlink()  # As if TFDS had built it.
    assert validated(str(folder)).passed
    assert NAMED not in sys.modules


@pytest.mark.slow
def test_a_suite_that_came_with_a_version_may_compare_but_not_call(folder):
    def validated_with(condition):
        kwargs = {"column": "key", "row_condition": condition}
        entry = {"type": "expect_column_values_to_not_be_null", "kwargs": kwargs}
        suite.write_text(json.dumps([entry]))
        return validated(str(folder))

    (folder / "shardwright.json").unlink()
    (suite := folder / own_suite.FOLDER / "own.yaml").parent.mkdir()
    call = f"@pd.compat._optional.importlib.import_module('{NAMED}')"
    for condition in (call, f'""" " """ == {call} #"', "key.__class__", {"$PARAMETER": repr(call)}):
        with pytest.raises(UsageError, match="more than compare"):
            validated_with(condition)
    assert NAMED not in sys.modules
    assert validated_with('`label:name` == "odd" and record_bytes > 0.5 or key.isna()').passed
