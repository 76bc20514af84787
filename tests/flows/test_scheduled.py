"""refresh and audit."""

import json
import shutil

import pytest

from shardwright.errors import ShardwrightError
from shardwright.formats.names import Reference
from shardwright.publisher.withdraw import withdraw
from shardwright.versions.bucket import Bucket
from support.derived import Shelf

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


def test_a_stated_version_never_moves(run, tmp_path):
    (table := tmp_path / "words.csv").write_text("word\nred\ngreen\n")
    entry = {"dataset": "words.csv", "as": "words:1.0.0"}
    assert run("refresh", [entry])[0][0].result == "published"
    assert run("refresh", [entry])[1] == []

    table.write_text("word\nred\ngreen\nblue\n")
    assert "words:1.1.0" in str(run("refresh", [entry])[0])
    shutil.rmtree(tmp_path / "data")
    assert "already published" in str(run("refresh", [entry])[0])

    outcomes, _ = run("refresh", [entry | {"as": "words:1.1.0"}])
    assert outcomes[0].detail == f"Published at {tmp_path}/bucket/datasets/words/1.1.0"


def test_a_refusal_is_repeated_until_the_suite_changes(run, tmp_path):
    (tmp_path / "words.csv").write_text("word\nred\ngreen\n")
    rule = "expectations: [{type: expect_table_row_count_to_be_between, kwargs: {min_value: %d}}]"
    (suite := tmp_path / "suite.yaml").write_text(rule % 3)
    datasets = [{"dataset": "words.csv", "as": "words", "expectations": "suite.yaml"}]
    first, started = run("refresh", datasets)
    assert started == ["words.csv as words"]

    second, started = run("refresh", datasets)
    assert started == []
    assert str(first).partition("words: ")[2] in str(second)

    suite.write_text(rule % 2)
    assert run("refresh", datasets)[0][0].detail.endswith("words/1.0.0")


def test_a_derived_dataset_is_rebuilt_when_its_parent_has_a_new_version(run, tmp_path):
    shelf = Shelf(tmp_path)
    datasets = [{"dataset": "from:words", "as": "some", "option": {"where": "n > 0"}}]
    for version, count, builds in [("1.0.0", 9, 1), ("1.0.0", 9, 0), ("1.1.0", 10, 1)]:
        shelf.judge(
            shelf.parent(f"words:{version}", {"n": "int64"}, [{"n": n} for n in range(count)])
        )
        assert len(run("refresh", datasets)[1]) == builds
        newest = Bucket(shelf.root).find(Reference("some"))
        assert (newest.info.version, newest.sizes) == (version, {"train": count - 1})
        assert newest.manifest.parents[0].dataset == f"words:{version}"


def test_withdrawn_and_erased_versions_fail_neither_flow(run, tmp_path):
    (tmp_path / "words.csv").write_text("word\nred\ngreen\n")
    datasets = [{"dataset": "words.csv", "as": "words"}]
    run("refresh", datasets)
    places = Bucket(str(tmp_path / "bucket")), str(tmp_path / "data")

    withdraw(Reference.parse("words:1.0.0"), "No consent", *places)
    assert [each.result for each in run("audit", datasets)[0]] == ["withdrawn", "sources reachable"]

    withdraw(Reference.parse("words:1.0.0"), "No consent", *places, erase=True)
    assert [each.result for each in run("audit", datasets)[0]] == ["sources reachable"]
    # Only a build can tell that the input still gives the erased content, and one is enough.
    for builds in (1, 0):
        (outcome,), started = run("refresh", datasets)
        assert (outcome.result, len(started)) == ("withdrawn", builds)
        assert "No consent" in outcome.detail
    assert not list(tmp_path.rglob("*.tfrecord-*"))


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
