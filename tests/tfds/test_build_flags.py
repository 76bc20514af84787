"""The flags of `tfds build`, called in this process on a definition of Shardwright's own."""

import dataclasses
import json

import pytest
from typer.testing import CliRunner

from shardwright.cli import tfds_flags
from shardwright.cli.main import make_app
from shardwright.errors import GateError, StorageError, UsageError

pytestmark = pytest.mark.slow

DEFINITION = """
import shardwright

class Words(shardwright.Dataset):
    name = {name!r}
    configs = {{"plain": "", "loud": ""}}
    expectations = {suite!r}

    def features(self):
        return {{"word": shardwright.features.Text()}}

    def sources(self, split):
        return {{"words": shardwright.Download({url!r})}}

    def examples(self, split, files):
        for word in open(files["words"]).read().split():
            yield word, {{"word": word.upper() if self.config == "loud" else word}}
"""
TOO_STRICT = """
expectations:
  - {table: splits, split: train, type: expect_column_values_to_be_between,
     kwargs: {column: examples, min_value: 100}}
"""


@pytest.fixture
def define(tmp_path, file_server):
    url = file_server.add("words.txt", b"one two three four")

    def write(name, suite=None):
        (tmp_path / f"{name}.py").write_text(DEFINITION.format(name=name, url=url, suite=suite))
        return tmp_path / f"{name}.py"

    return write


def run(*arguments):
    line = ["build", *map(str, arguments), "--workers=1", "--json"]
    result = CliRunner().invoke(make_app(), line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_several_datasets_with_a_config(define):
    results = run("--datasets", define("first"), f"{define('second')}:1.0.0", "-c", "loud")
    assert {each["dataset"] for each in results} == {"first/loud:1.0.0", "second/loud:1.0.0"}


def test_download_only_then_fail_if_exists(define, file_server, tmp_path):
    words, place = define("words"), f"--data_dir={tmp_path}/data"
    assert [each["name"] for each in run(words, place, "--download_only")["sources"]] == [
        "words.txt"
    ]
    assert not (tmp_path / "data/words").exists()
    assert run(words, place, "--offline", "--fail_if_exists")["outcome"] == "built"
    with pytest.raises(StorageError, match="already built"):
        run(words, place, "--fail_if_exists", "--overwrite")
    assert run(words, place, "--download_only")["outcome"] == "downloaded"
    assert run(words, place)["outcome"] == "reused"
    assert len(file_server.requests) == 1


def test_publish_dir_then_skip_if_published(define, tmp_path):
    words, flags = define("words"), [f"--publish_dir={tmp_path}/root", "--skip_if_published"]
    assert run(words, *flags, "--max_examples_per_split=2")["published"] is None
    assert run(words, *flags)["published"] == f"{tmp_path}/root/datasets/words/plain/1.0.0"
    assert run(words, *flags, "--data_dir", tmp_path / "other")["outcome"] == "skipped"
    assert not (tmp_path / "other").exists()


def test_publish_dir_passes_the_gate_first(define, tmp_path):
    (tmp_path / "suite.yaml").write_text(TOO_STRICT)
    with pytest.raises(GateError):
        run(define("words", "suite.yaml"), "--publish_dir", tmp_path / "root")
    assert not (tmp_path / "root/datasets").exists()


def test_beam_options_as_tfds_spells_them(define):
    result = run(define("words"), "--beam_pipeline_options=runner=FnApiRunner", "--num_shards=2")
    assert result["splits"]["train"]["num_shards"] == 2


def test_every_flag_of_tfds_is_known():
    from tensorflow_datasets.scripts.cli import cli_utils
    from typer.main import get_command

    groups = [group for name, group in vars(cli_utils).items() if name.endswith("Options")]
    theirs = {field.name for group in groups for field in dataclasses.fields(group)}
    ours = {parameter.name for parameter in get_command(make_app()).commands["build"].params}
    assert len(theirs) > 20
    assert theirs <= ours


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "--extract_dir=x"], "--extract_dir of `tfds build` is not supported.*download-dir"),
        (["a", "--config_idx", "0"], "not supported. Name the config"),
        (["a", "--nondeterministic_order"], "not supported"),
        (["a", "--num-processes=4"], "--workers"),
        (["a", '--config={"name": "x"}'], "as JSON is not supported"),
        (["a/b", "--config=c"], "names a config already"),
        (["a", "b", "--as=c"], "--as names one dataset"),
        (["a", "--skip_if_published"], "needs --publish-dir"),
        (["a", "--publish=x", "--publish_dir=y"], "different roots"),
        ([], "Name a dataset"),
    ],
)
def test_what_cannot_be_done_says_so(arguments, message):
    with pytest.raises(UsageError, match=message):
        run(*arguments)


def test_datasets_are_spelled_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/mine_dataset_builder.py").touch()
    given = ["tfds:voc:5.0.0", "mine", "other.py"]
    assert tfds_flags.spelled_out(given, "a", has_imports=False) == [
        "tfds:voc/a:5.0.0",
        "mine/mine_dataset_builder.py/a",
        "other.py/a",
    ]
    assert tfds_flags.spelled_out(["mine/a", "tfds:b"], None, has_imports=True) == [
        "tfds:mine/a",
        "tfds:b",
    ]
