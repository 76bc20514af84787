"""refresh and audit."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from shardwright.errors import ShardwrightError

pytestmark = pytest.mark.slow


@pytest.fixture
def run(in_prefect, tmp_path):
    """Gives the flow's outcomes or its error, and the names of the runs that it started."""

    def run(name, datasets, **top):
        from shardwright.flows.audit import audit
        from shardwright.flows.refresh import refresh

        defaults = {"data_dir": "data", "publish": "bucket"}
        file = tmp_path / "schedule.yaml"
        file.write_text(json.dumps({"defaults": defaults, "datasets": datasets, **top}))
        state = {"refresh": refresh, "audit": audit}[name](str(file), return_state=True)
        parent = {"parent_flow_run_id": {"any_": [str(state.state_details.flow_run_id)]}}
        started = [each["name"] for each in in_prefect.flow_runs(flow_runs=parent)]
        return state.result(raise_on_failure=False), started

    return run


@pytest.fixture
def inbox(in_prefect):
    """What the notification block custom-webhook/inbox delivers."""
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        CustomWebhookNotificationBlock(
            name="inbox",
            url=f"http://127.0.0.1:{server.server_port}/",
            json_data={"subject": "{{subject}}", "body": "{{body}}"},
        ).save("inbox", overwrite=True)
        yield messages
        server.shutdown()


def test_one_failure_does_not_stop_the_others_and_is_notified(run, inbox, tmp_path):
    error, started = run(
        "refresh", ["imagenet2012", "mnits", "puppet"], notify="custom-webhook/inbox"
    )

    assert isinstance(error, ShardwrightError)
    assert started == ["imagenet2012", "puppet"]
    assert (tmp_path / "bucket/datasets/puppet/1.0.0/dataset_info.json").exists()
    (message,) = inbox
    assert message["subject"] == "Shardwright refresh: 2 of 3 failed"
    assert "ILSVRC2012_img_train.tar" in message["body"]
    assert "Did you mean mnist" in message["body"]

    shutil.rmtree(tmp_path / "data")
    outcomes, started = run("refresh", ["puppet"], notify="custom-webhook/inbox")
    assert ([each.result for each in outcomes], started, len(inbox)) == (["up to date"], [], 1)
    assert not (tmp_path / "data/puppet").exists()


def test_a_missing_block_does_not_hide_the_failure(run):
    error, _ = run("refresh", ["mnits"], notify="slack-webhook/absent")

    assert "Did you mean mnist" in str(error)
    assert "no notification block slack-webhook/absent" in str(error)


def test_changed_input_asks_for_a_version_and_is_published_under_it(run, tmp_path):
    (table := tmp_path / "words.csv").write_text("word\nred\ngreen\n")
    entry = {"dataset": "words.csv", "as": "words"}
    assert run("refresh", [entry])[0][0].result == "published"
    assert run("refresh", [entry])[1] == []

    table.write_text("word\nred\ngreen\nblue\n")
    assert "words:1.1.0" in str(run("refresh", [entry])[0])
    shutil.rmtree(tmp_path / "data")
    assert "already published" in str(run("refresh", [entry])[0])

    outcomes, _ = run("refresh", [entry | {"as": "words:1.1.0"}])
    assert outcomes[0].detail == f"Published at {tmp_path}/bucket/datasets/words/1.1.0"


def test_an_audit_finds_damage_and_lost_sources(run, file_server, in_prefect, tmp_path):
    datasets = [{"dataset": "fetched", "option": {"url": file_server.add("l.txt", b"a\nb\n")}}]
    assert "is not published" in str(run("audit", datasets)[0])
    run("refresh", datasets)
    outcomes, _ = run("audit", datasets)
    assert [each.result for each in outcomes] == ["intact", "sources reachable"]

    (shard,) = (tmp_path / "bucket/datasets").glob("**/*.tfrecord-*")
    damaged = shard.read_bytes().replace(b"line", b"lime")
    shard.unlink()
    shard.write_bytes(damaged)
    del file_server.files["l.txt"]
    error, _ = run("audit", datasets)

    assert "2 of 2 failed" in str(error)
    assert shard.name in str(error)
    assert "404" in str(error)
    query = {"artifacts": {"key": {"any_": ["audit"]}}, "sort": "CREATED_DESC"}
    latest, earlier, *_ = in_prefect.post("artifacts/filter", query)
    assert shard.name in latest["data"]
    assert "all is well" in earlier["data"]
