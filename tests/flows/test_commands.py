"""`prepare`, `demo` and `serve` as a user runs them, and what happens when they are disturbed."""

import json
import os
import re
import signal
import socket
import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from shardwright.flows.server.process import start_server
from support.commands import shardwright
from support.prefect_servers import Server, running, serving, until
from support.processes import is_gone

pytestmark = pytest.mark.usefixtures("empty_import_log")

PROFILES = '# Mine.\nactive = "mine"\n[profiles.mine]\nPREFECT_CLIENT_MAX_RETRIES = "7"\n'


def held(strings, environment):
    """A `prepare` that stays in its generate task until `hold` is removed."""
    (strings / "hold").touch()
    command = ["shardwright", "prepare", "puppet", "--option", f"strings={strings}"]
    command += ["--manual-dir", str(strings)]  # To know the run by: an option's text is hidden.
    return running(command, environment, strings / "log")


def wait_until_held(process, strings):
    def is_held():
        assert process.poll() is None, (strings / "log").read_text()
        return (strings / "begun").exists() and "\n100 " in (strings / "begun").read_text()

    until(is_held, "the slow units")
    return psutil.Process(process.pid).children(recursive=True)


def assert_all_end(processes):
    until(lambda: all(is_gone(each.pid) for each in processes), "every process to end")


def states(home, table):
    with closing(sqlite3.connect(f"{home}/prefect.db")) as database:
        return dict(database.execute(f"SELECT name, state_type FROM {table}"))


@pytest.mark.slow
def test_a_first_start_that_is_killed_leaves_no_half_made_database(own_home, strings):
    home = Path(own_home["PREFECT_HOME"])
    (home / "prefect.db").unlink()
    with held(strings, own_home) as process:
        until(lambda: list(home.rglob("prefect.db-wal")), "the first migration")
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert_all_end(children)
    assert not (home / "prefect.db").exists()


@pytest.mark.slow
def test_a_run_starts_while_the_database_is_busy(prefect_server, tmp_path):
    database = prefect_server.home / "prefect.db"
    with closing(sqlite3.connect(database, timeout=60, check_same_thread=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        (release := threading.Timer(2, writer.rollback)).start()
        try:
            run = prefect_server.start("prepare/puppet", data_dir=tmp_path)
        finally:
            release.join()
    assert prefect_server.ended(run)["state_type"] == "COMPLETED"
    folders = [each["parameters"].get("data_dir") for each in prefect_server.flow_runs()]
    assert folders.count(str(tmp_path)) == 1


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_demo_runs_twice_and_serve_shows_both_runs(own_home, strings, tmp_path):
    environment = own_home | {"SHARDWRIGHT_BUCKET": str(tmp_path / "production")}
    first = shardwright("demo", env=environment).stdout

    assert "479 examples" in first
    assert "2 repaired, 1 set aside" in first
    assert "Published at" in first
    assert "image: uint8 (4, " in first
    assert Path(first.partition("The report: ")[2].splitlines()[0]).is_file()

    (schedule := tmp_path / "schedule.yaml").write_text('audit: "0 0 1 1 *"\ndatasets: [puppet]')
    (profiles := Path(own_home["PREFECT_HOME"], "profiles.toml")).write_text(PROFILES)
    with serving(profiles.parent, environment, "--schedule", schedule) as server:
        assert server.password in profiles.read_text()
        assert 'PREFECT_CLIENT_MAX_RETRIES = "7"' in profiles.read_text()
        assert profiles.stat().st_mode & 0o777 == 0o600
        second = shardwright("demo", env=environment)
        assert "Already published" in second.stdout
        assert f"In the Prefect UI: {server.address}" in second.stdout
        assert "Starting a Prefect server" not in second.stderr
        assert "http" not in first, "an embedded server has no UI to link to"
        (catalogue,) = re.findall("The catalogue: .*", (server.home / "serve.log").read_text())
        assert catalogue in second.stdout

        embedded, _ = server.flow_runs(flows={"name": {"any_": ["prepare"]}})
        assert (embedded["name"], embedded["state_type"]) == ("imagenet2012 as demo", "COMPLETED")
        assert len(server.task_runs(embedded["id"], last="publish")) == 9
        assert "Published at" in server.log(embedded["id"])
        assert "quality-demo" in {each["key"] for each in server.artifacts(embedded["id"])}
        scheduled = server.post("deployments/filter", {"deployments": {"name": {"like_": "sched"}}})
        assert sorted(len(each["schedules"]) for each in scheduled) == [0, 1]

        (strings / "hold").touch()
        server.start("prepare/puppet", option={"strings": strings}, publish=tmp_path / "bucket")
        until((strings / "begun").exists, "a run for Ctrl-C to cancel")
    assert profiles.read_text() == PROFILES
    assert states(server.home, "flow_run")["puppet"] == "CANCELLED"
    tracebacks = (server.home / "serve.log").read_text().split("Traceback")[1:]
    # Prefect's server logs one whenever its database is busy.
    assert [each for each in tracebacks if "sqlalchemy" not in each] == []
    assert not (tmp_path / "production").exists()
    assert "tensorflow" not in Path(own_home["PYTHONPATH"], "imports.log").read_text()


@pytest.mark.slow
def test_a_failed_gate_exits_with_3(prefect_server, tmp_path):
    (tmp_path / "suite.yaml").write_text(
        "expectations:\n"
        "- type: expect_column_values_to_be_between\n"
        "  kwargs: {column: 'number:value', max_value: 398}\n"
        # This one needs SciPy, and its Data Docs need Altair: the command defers both.
        "- type: expect_column_kl_divergence_to_be_less_than\n"
        "  kwargs: {column: 'number:value', threshold: 0.01,\n"
        "    partition_object: {bins: [0, 100, 400], weights: [0.5, 0.5]}}"
    )
    arguments = ["prepare", "puppet", "--expectations", "suite.yaml", "--data-docs", "docs"]
    result = shardwright(*arguments, env=prefect_server.environment, cwd=tmp_path, status=3)
    assert "399" in result.stderr
    assert "0.13" in result.stderr
    assert any("vega" in page.read_text() for page in (tmp_path / "docs").rglob("*.html"))


@pytest.mark.slow
def test_json_is_all_that_goes_to_stdout_and_a_profile_can_name_the_server(
    prefect_server, own_home
):
    url = prefect_server.environment["PREFECT_API_URL"]
    profiles = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{url}"\n'
    profiles += f'PREFECT_API_AUTH_STRING = "{prefect_server.password}"\n'
    Path(own_home["PREFECT_HOME"], "profiles.toml").write_text(profiles)

    result = shardwright("prepare", "puppet", "--split", "train[:5]", "--json", env=own_home)

    prepared = json.loads(result.stdout)
    assert (prepared["splits"]["train"]["num_examples"], prepared["published"]) == (5, None)
    reports = {
        each["key"]: each["id"] for each in prefect_server.artifacts(prepared["flow_run_id"])
    }
    assert prepared["report_url"].endswith(reports["quality-puppet-slice"])
    assert prefect_server.flow_run(prepared["flow_run_id"])["name"] == "puppet train[:5]"


@pytest.mark.slow
def test_an_absent_server_and_a_taken_port_are_explained(own_home):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        url = f"http://127.0.0.1:{port}/api"
        absent = shardwright("prepare", "puppet", env=own_home | {"PREFECT_API_URL": url}, status=1)
        refused = shardwright("serve", "--port", port, env=own_home, status=2)
    assert f"{url} does not answer" in absent.stderr
    assert f"Cannot listen on port {port}" in refused.stderr


@pytest.mark.slow
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL], ids=lambda sign: sign.name)
def test_no_process_outlives_prepare(own_home, strings, sign):
    with held(strings, own_home) as process:
        children = wait_until_held(process, strings)
        assert any("shardwright.flows.server" in each.cmdline() for each in children)
        os.killpg(process.pid, sign)
        status = process.wait()

    assert_all_end(children)
    assert "Traceback" not in (strings / "log").read_text()
    if sign == signal.SIGINT:
        assert status == 130
        assert states(own_home["PREFECT_HOME"], "flow_run") == {"puppet": "CANCELLED"}
        assert states(own_home["PREFECT_HOME"], "task_run")["generate"] == "CANCELLED"


@pytest.mark.slow
def test_a_run_without_a_worker_can_be_cancelled_in_the_ui(prefect_server, strings):
    with held(strings, prefect_server.environment) as process:
        children = wait_until_held(process, strings)
        runs = prefect_server.flow_runs(flow_runs={"state": {"type": {"any_": ["RUNNING"]}}})
        (run,) = (each["id"] for each in runs if str(strings) in str(each["parameters"]))
        prefect_server.cancel(run)
        assert process.wait() == 1

    assert_all_end(children)
    assert (strings / "log").read_text().endswith("cancelled. Finished work is kept.\n")
    assert prefect_server.flow_run(run)["state_type"] == "CANCELLED"
    assert prefect_server.task_runs(run, last="generate")["generate"]["state_type"] == "CANCELLED"


@pytest.mark.slow
def test_a_run_survives_a_restart_of_the_server(own_home, strings, monkeypatch):
    for name, value in own_home.items():
        monkeypatch.setenv(name, value)
    version = Path(os.environ["SHARDWRIGHT_DATA_DIR"], "puppet/1.0.0")

    with ExitStack() as stack:
        with start_server(embedded=True) as address:
            server = Server(address, Path(own_home["PREFECT_HOME"]), {})
            client = {
                "PREFECT_API_URL": f"{address}/api",
                "PREFECT_API_AUTH_STRING": server.password,
            }
            process = stack.enter_context(held(strings, client))
            wait_until_held(process, strings)
        (strings / "hold").unlink()
        until(version.exists, "the build to end while there is no server")
        with start_server(embedded=True, port=int(address.rpartition(":")[2])):
            assert process.wait() == 0, (strings / "log").read_text()

            (run,) = server.flow_runs()
            assert run["state_type"] == "COMPLETED"
            assert "quality-puppet" in {each["key"] for each in server.artifacts(run["id"])}
    assert "Published at" in (strings / "log").read_text()
    assert "Traceback" not in (strings / "log").read_text()
