"""The flow, called in this process and recorded by a real server."""

import asyncio
import inspect
import json
import os
import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import shardwright
from shardwright import api
from shardwright.errors import GateError, TransientError, UsageError
from shardwright.options import Options
from support.file_server import Fault
from support.pets import Pets

pytestmark = pytest.mark.slow

STEPS = [
    "plan",
    "download",
    "verify checksums",
    "check manual files",
    "generate",
    "statistics",
    "validate",
    "fashion_mnist:3.0.1 passed",
    "publish",
]
SMALL_NUMBERS = """
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: "number:value", max_value: 397}
"""


@pytest.fixture
def prepare(in_prefect, tmp_path):
    """Gives the run's id, and its result or its error."""
    from shardwright.flows.prepare import prepare

    def run(dataset, **parameters):
        state = prepare(dataset, data_dir=str(tmp_path / "data"), **parameters, return_state=True)
        return str(state.state_details.flow_run_id), state.result(raise_on_failure=False)

    return run


def test_every_option_is_a_documented_parameter_with_the_same_default():
    from shardwright.flows.prepare import prepare

    parameters = inspect.signature(prepare.fn).parameters
    assert {field.name for field in fields(Options)} <= parameters.keys()
    defaults = {name: each.default for name, each in parameters.items()}
    assert Options.from_parameters(defaults) == Options()
    assert all(each.get("description") for each in prepare.parameters.properties.values())


def test_fashion_mnist_is_published_by_these_tasks(prepare, in_prefect, fashion_mirror, tmp_path):
    run, prepared = prepare("fashion_mnist", mirror=str(fashion_mirror), offline=True)

    tasks = in_prefect.task_runs(run, last="publish")
    assert list(tasks) == STEPS
    assert {each["state_type"] for each in tasks.values()} == {"COMPLETED"}
    assert in_prefect.flow_run(run)["name"] == "fashion_mnist"
    assert "Writing train: 60,000 examples" in in_prefect.log(run)
    reports = {each["key"]: each["data"] for each in in_prefect.artifacts(run)}
    assert "passed" in reports["quality-fashion-mnist"].splitlines()[0].lower()
    provenance = json.loads(Path(prepared.published, "provenance.json").read_text())
    assert provenance["flow_run"]["id"] == run
    assert len([each["sha256"] for each in provenance["sources"]]) == 4

    from support.oracle import stock_builder

    splits = stock_builder(prepared.published).info.splits
    assert {name: each.num_examples for name, each in splits.items()} == {
        "train": 60_000,
        "test": 10_000,
    }


def test_one_split_of_mnist_is_validated_and_not_published(prepare, shared_data, tmp_path):
    _, prepared = prepare("mnist", split="test", mirror=str(shared_data / "mnist"), offline=True)

    assert prepared.published is None
    assert "required split train" in prepared.message
    assert Path(prepared.report).is_file()
    assert not (tmp_path / "data/.bucket/datasets").exists()
    batch = shardwright.load("mnist", split="test", data_dir=tmp_path / "data", batch_size=-1)
    assert batch["image"].shape == (10_000, 28, 28, 1)


def test_a_failed_gate_leaves_a_report_and_publishes_nothing(prepare, in_prefect, tmp_path):
    (suite := tmp_path / "suite.yaml").write_text(SMALL_NUMBERS)

    run, error = prepare("puppet", expectations=str(suite))

    assert isinstance(error, GateError)
    tasks = in_prefect.task_runs(run, last="validate")
    assert (tasks["validate"]["state_type"], tasks["validate"]["run_count"]) == ("FAILED", 1)
    assert "publish" not in tasks
    reports = {each["key"]: each["data"] for each in in_prefect.artifacts(run)}
    assert "399" in reports["quality-puppet"]
    assert "Traceback" not in in_prefect.log(run)
    assert (tmp_path / "data/puppet/1.0.0/dataset_info.json").exists()
    assert not (tmp_path / "data/.bucket/datasets").exists()


def test_inside_an_event_loop_it_returns_and_raises_as_in_a_script(in_prefect, tmp_path):
    from shardwright.flows.prepare import prepare

    (suite := tmp_path / "suite.yaml").write_text(SMALL_NUMBERS)

    async def notebook_cell(folder, **parameters):
        return prepare("puppet", data_dir=str(tmp_path / folder), **parameters)

    with pytest.raises(GateError):
        asyncio.run(notebook_cell("refused", expectations=str(suite)))
    assert Path(asyncio.run(notebook_cell("passed")).published).is_dir()


def test_a_wrong_suite_is_refused_before_any_work(prepare, strings, tmp_path):
    (suite := tmp_path / "suite.yaml").write_text(SMALL_NUMBERS.replace("between", "betwixt"))

    _, error = prepare("puppet", expectations=[str(suite)], option={"strings": str(strings)})

    assert isinstance(error, UsageError)
    assert "betwixt" in str(error)
    assert not (strings / "begun").exists()


def test_a_name_that_is_not_utf8_reaches_the_server_escaped(prepare, in_prefect, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")

    run, error = prepare("imagenet2012", manual_dir=str(folder))

    assert "ILSVRC2012_img_train.tar" in str(error)
    recorded = in_prefect.flow_run(run)
    assert recorded["state_type"] == "FAILED"
    for text in (recorded["parameters"]["manual_dir"], recorded["state"]["message"]):
        assert "caf\\udce9" in text
    assert "caf\\udce9" in in_prefect.log(run)


def test_a_fault_that_lasts_fails_after_the_retries(prepare, in_prefect, file_server):
    url = file_server.add("lines.txt", b"a\nb\n", *[Fault(status=503)] * 100)

    run, error = prepare("fetched", option={"url": url})

    assert isinstance(error, TransientError)
    assert in_prefect.task_runs(run, last="download")["download"]["run_count"] == 3


def test_a_mirrors_credentials_reach_only_the_mirror(
    prepare, in_prefect, file_server, gcs, tmp_path
):
    file_server.add("lines.txt", b"a\nb\nc\n", Fault(status=503))
    mirror = file_server.url.replace("//", "//ada:hunter2@") + "?token=hunter3"

    run, prepared = prepare("fetched", mirror=[mirror], publish=gcs.root)

    assert "authorization" in file_server.requests[-1].headers
    assert "hunter3" in file_server.requests[-1].target
    recorded = [
        in_prefect.flow_run(run),
        in_prefect.task_runs(run, last="publish"),
        in_prefect.log(run),
        in_prefect.artifacts(run),
        in_prefect.post("events/filter"),
    ]
    assert file_server.url in json.dumps(recorded[0])
    assert not re.search("hunter[23]", json.dumps(recorded))
    assert prepared.published == f"{gcs.root}/datasets/fetched/1.0.0"

    shutil.rmtree(tmp_path / "data")
    _, again = prepare("fetched", publish=gcs.root)
    assert (again.outcome, again.message.split()[0]) == ("pulled", "Already")


def test_the_loser_of_a_race_for_a_number_takes_the_next(in_prefect, tmp_path, monkeypatch):
    from shardwright.flows.prepare import prepare

    pets = Pets(tmp_path)
    pets.publish()
    rival = pets.on_another_machine()
    pets.add("train/cat/early.jpg")
    winner = rival.passed()
    pets.add("train/dog/late.jpg")
    publish = api.publish

    def just_too_late(*args, **kwargs):
        publish(winner.folder, pets.root)
        return publish(*args, **kwargs)

    monkeypatch.setattr(api, "publish", just_too_late)
    prepared = prepare(str(pets.photos), data_dir=str(pets.data), **pets.options)

    assert prepared.published == f"{pets.root}/datasets/pets/1.2.0"
    for number, size in (("1.1.0", 9), ("1.2.0", 10)):
        info = shardwright.dataset_info(f"pets:{number}", data_dir=f"{pets.root}/datasets")
        assert info.splits["train"].num_examples == size


def test_only_a_whole_build_needs_to_write_to_the_bucket(prepare, tmp_path):
    (bucket := tmp_path / "bucket").mkdir()
    (bucket / "staging").touch()  # Permissions would not stop root.

    for part in ({"split": "train[:5]"}, {"max_examples_per_split": 5}):
        _, prepared = prepare("puppet", publish=str(bucket), **part)
        assert prepared.message.startswith("Nothing was published")
    assert "Cannot publish to" in str(prepare("puppet", publish=str(bucket))[1])


def test_the_flow_runs_on_beam(prepare, in_prefect):
    run, prepared = prepare("puppet", executor="beam", beam_pipeline_options=["runner=FnApiRunner"])

    assert prepared.published
    assert "Beam workers that took part" in in_prefect.log(run)
