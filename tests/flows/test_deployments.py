"""The deployments of `shardwright serve`, driven with Prefect's own command."""

import json
import re
from pathlib import Path

import pytest

import shardwright
from shardwright import catalog
from support.prefect_servers import until
from support.processes import is_gone

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_import_log")]


def run_imagenet(server, status, **parameters):
    command = ["deployment", "run", "prepare/imagenet2012", "--watch", "--watch-timeout", 400]
    output = server.prefect(
        *command, "--params", json.dumps(parameters, default=str), status=status
    )
    return re.search(r"UUID: (\S+)", output)[1], output


@pytest.fixture(scope="module")
def small_imagenet(prefect_server, demo_tars, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imagenet")
    run, output = run_imagenet(
        prefect_server,
        0,
        manual_dir=demo_tars,
        as_name="small",
        data_dir=folder / "data",
        publish=folder / "bucket",
    )
    return run, output, folder / "bucket"


def test_every_definition_has_a_deployment(prefect_server):
    names = {each["name"] for each in prefect_server.post("deployments/filter")}
    assert names >= {*catalog.available(), "imagenet2012", "puppet", "fetched", "any"}


def test_imagenet_is_published_and_loads_with_try_gcs(small_imagenet, prefect_server, monkeypatch):
    run, output, bucket = small_imagenet
    assert "finished successfully in 'Completed'" in output
    assert prefect_server.flow_run(run)["name"] == "imagenet2012 as small"

    monkeypatch.setenv("SHARDWRIGHT_BUCKET", str(bucket))
    examples = list(shardwright.load("small", split="train", try_gcs=True))
    assert len(examples) == 479
    assert {each["image"].shape[2] for each in examples} == {3}


def test_no_process_imported_tensorflow(small_imagenet, prefect_server):
    imports = Path(prefect_server.environment["PYTHONPATH"], "imports.log").read_text()
    watched = {line.split()[0] for line in imports.splitlines() if "executors" in line}
    assert len(watched) >= 2, "the flow's process and its workers are watched"
    assert "tensorflow" not in imports


def test_missing_tars_fail_at_once_and_say_what_to_do(prefect_server, tmp_path):
    run, _ = run_imagenet(prefect_server, 1, data_dir=tmp_path)

    message = prefect_server.flow_run(run)["state"]["message"]
    for wanted in ("ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar", "image-net.org"):
        assert wanted in message
    assert f"{tmp_path}/downloads/manual" in message
    tasks = prefect_server.task_runs(run, last="plan")
    assert [(name, each["run_count"]) for name, each in tasks.items()] == [("plan", 1)]
    assert "Traceback" not in prefect_server.log(run)


def test_a_cancelled_run_stops_its_workers_and_two_more_finish_it_once(
    prefect_server, strings, tmp_path
):
    (strings / "hold").touch()
    parameters = {"data_dir": tmp_path / "data", "option": {"strings": strings}}
    run = prefect_server.start("prepare/puppet", **parameters)

    def shows_progress():
        bars = [each for each in prefect_server.artifacts(run) if each["type"] == "progress"]
        return any(10 < each["data"] < 100 for each in bars)

    until(shows_progress, "live progress")
    prefect_server.cancel(run)

    # A run that takes over a second to answer its runner is Crashed for a moment first.
    until(lambda: prefect_server.flow_run(run)["state_type"] == "CANCELLED", "the cancelled state")
    workers = {int(line.split()[1]) for line in (strings / "begun").read_text().splitlines()}
    until(lambda: all(map(is_gone, workers)), "the workers' end")

    (strings / "hold").unlink()
    (strings / "begun").unlink()
    runs = [prefect_server.start("prepare/puppet", **parameters) for _ in range(2)]
    assert [prefect_server.ended(each)["state_type"] for each in runs] == ["COMPLETED"] * 2
    units = [int(line.split()[0]) for line in (strings / "begun").read_text().splitlines()]
    assert len(units) == len(set(units)) < 200
    published = tmp_path / "data/.bucket/datasets"
    loaded = shardwright.load("puppet", split="train", data_dir=published, batch_size=-1)
    assert sorted(loaded["number"]) == list(range(400))


def test_a_browser_shows_the_verdict_and_the_charts(small_imagenet, prefect_server, page):
    from playwright.sync_api import expect

    artifacts = prefect_server.artifacts(small_imagenet[0])
    (report,) = (each for each in artifacts if each["key"] == "quality-small")
    page.goto(re.search(r"The report: (\S+)", prefect_server.log(small_imagenet[0]))[1])

    verdict = page.get_by_role("heading", name=re.compile("passed", re.IGNORECASE))
    expect(verdict.first).to_be_visible(timeout=120_000)
    pictures = page.locator("img[src^='data:image']")
    pictures.evaluate_all("all => Promise.all(all.map(each => each.decode()))")
    widths = pictures.evaluate_all("all => all.map(each => each.naturalWidth)")
    assert len(widths) == report["data"].count('src="data:image') >= 3
    assert min(widths) > 0
