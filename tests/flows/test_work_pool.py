"""infra/prefect.yaml, with a real process worker."""

import json
import shutil
from pathlib import Path

import pytest

from shardwright import catalog
from shardwright.flows.server.process import start_server
from support.prefect_servers import Server, running, until, wait_for_text

pytestmark = pytest.mark.slow

INFRA = Path(__file__).parents[2] / "infra"


@pytest.mark.timeout(900)
def test_a_schedule_publishes_despite_a_fault_and_then_rests(
    own_home, strings, tmp_path, monkeypatch
):
    (strings / "fault").touch()
    (infra := tmp_path / "infra").mkdir()
    shutil.copy(INFRA / "prefect.yaml", infra)
    schedule = {
        "refresh": "* * * * * */10",
        "datasets": [{"dataset": "puppet", "publish": "out", "option": {"strings": str(strings)}}],
    }
    (infra / "schedule.yaml").write_text(json.dumps(schedule))
    for name, value in own_home.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PREFECT_SERVER_UI_ENABLED", "false")
    monkeypatch.setenv("PREFECT_WORKER_QUERY_SECONDS", "1")

    with start_server(embedded=False) as address:
        server = Server(
            address, Path(own_home["PREFECT_HOME"]), {"PREFECT_API_URL": f"{address}/api"}
        )
        server.environment["PREFECT_API_AUTH_STRING"] = server.password
        start = ["prefect", "worker", "start", "--pool", "shardwright", "--type", "process"]
        log = tmp_path / "worker.log"
        with running([*start, "--limit", 1], server.environment, log, tmp_path) as worker:
            wait_for_text(worker, log, "started")
            until(lambda: server.post("work_pools/filter"), "the pool")
            server.prefect("deploy", "--all", "--prefect-file", "infra/prefect.yaml", cwd=tmp_path)

            def two_runs():
                runs = server.flow_runs(flows={"name": {"any_": ["refresh"]}})
                ended = [each for each in runs if each["end_time"]]
                return len(ended) >= 2 and sorted(ended, key=lambda each: each["end_time"])

            first, second, *_ = until(two_runs, "two scheduled runs", seconds=500)

        for run, result in ((first, "published"), (second, "up to date")):
            assert (run["state_type"], run["auto_scheduled"]) == ("COMPLETED", True), (
                log.read_text()
            )
            (report,) = server.artifacts(run["id"])
            assert f"| puppet | {result} |" in report["data"]
        (prepare,) = server.flow_runs(flows={"name": {"any_": ["prepare"]}})
        assert server.task_runs(prepare["id"], last="publish")["generate"]["run_count"] == 2
        assert (infra / "out/datasets/puppet/1.0.0/dataset_info.json").exists()

        deployed = server.post("deployments/filter")
        monkeypatch.delenv("SHARDWRIGHT_DEFINITIONS")
        assert {each["work_pool_name"] for each in deployed} == {"shardwright"}
        names = sorted(each["name"] for each in deployed)
        assert names == sorted([*catalog.available(), "any", "scheduled", "scheduled"])
        active = [one["slug"] for each in deployed for one in each["schedules"] if one["active"]]
        assert active == ["refresh"]
