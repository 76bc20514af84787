import pickle
import threading

import psutil
import pytest
from google.api_core import exceptions

from shardwright import Manual
from shardwright.builds.preflight import preflight
from shardwright.builds.run import plan
from shardwright.engine.executors import Task
from shardwright.engine.executors.beam import BeamExecutor, _run_stored_task
from shardwright.errors import ShardwrightError, TransientError, UsageError
from shardwright.options import Options
from shardwright.stores import store_for
from support.commands import shardwright
from support.dask_cluster import dask_cluster
from support.toys import Numbers, tree
from support.traced_fixtures import PAYLOADS, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def dask_options(traced, tmp_path):
    """A real scheduler and two workers, on loopback."""
    with dask_cluster(tmp_path, traced.env) as cluster:
        yield cluster


def test_fn_api_runner_writes_the_same_bytes_from_and_to_a_bucket(traced, undisturbed, gcs):
    from shardwright.stores import store_for

    store_for(gcs.root).write(f"{gcs.root}/manual/payloads.bin", PAYLOADS)
    places = ["--data-dir", f"{gcs.root}/data", "--manual-dir", f"{gcs.root}/manual"]
    beam = ["--executor", "beam", "--beam_pipeline_options", "runner=FnApiRunner"]
    shardwright(*traced.arguments(*beam, *places, "--download-dir", traced.root / "downloads"))
    assert tree(f"{gcs.root}/data/traced/1.0.0") == undisturbed
    assert not tree(f"{gcs.root}/data/.shardwright/work")


def test_dask_writes_the_same_bytes_with_both_workers_and_after_losing_one(
    traced, undisturbed, dask_options
):
    options, workers = dask_options
    gate = traced.gate(0)  # Or one worker might be through before the other has begun.
    build = traced.start(*options)
    eventually(lambda: {pid for _, pid, _ in traced.made()} == {worker.pid for worker in workers})
    gate.unlink()
    output, errors = build.communicate()
    assert output.startswith("Built"), errors
    assert tree(traced.folder) == undisturbed

    (traced.trace / "made").unlink()
    gate = traced.gate(90)
    build = traced.start(*options, "--overwrite")
    victim = traced.worker_at(90)
    assert victim in {worker.pid for worker in workers}
    psutil.Process(victim).kill()
    gate.unlink()
    output, errors = build.communicate()
    assert output.startswith("Built"), errors
    assert tree(traced.folder) == undisturbed


def test_an_unknown_runner_is_a_usage_error(traced):
    options = ["--executor", "beam", "--beam-pipeline-options", "runner=Nonesuch"]
    assert "Nonesuch" in shardwright(*traced.arguments(*options), status=2).stderr


class Job:
    """A job on a cluster that does no task. It is both a runner's result and its source."""

    def __init__(self, state, error=None):
        self.state, self.error = state, error
        self.started = self.cancelled = 0
        self.over = threading.Event()

    def start(self):
        self.started += 1
        return self

    def wait_until_finish(self):
        if self.error:
            raise self.error
        self.over.wait()

    def cancel(self):
        self.cancelled += 1
        self.over.set()


def run_as(job, folder, monkeypatch, tick=lambda: None, options=()):
    monkeypatch.setattr("apache_beam.Pipeline.run", lambda pipeline: job.start())
    list(BeamExecutor(str(folder), options).run([Task("a task", int)], tick))


def test_a_run_that_is_stopped_cancels_its_job(tmp_path, monkeypatch):
    def interrupt():
        if job.started:
            raise KeyboardInterrupt

    job = Job("RUNNING")
    with pytest.raises(KeyboardInterrupt):
        run_as(job, tmp_path, monkeypatch, interrupt)
    assert (job.started, job.cancelled) == (1, 1)


@pytest.mark.parametrize(
    ("state", "kind", "started", "cancelled"),
    [
        ("CANCELLED", ShardwrightError, 1, 0),
        ("FAILED", TransientError, 3, 0),
        ("RUNNING", TransientError, 3, 3),
    ],
)
def test_a_job_is_started_again_only_if_nobody_cancelled_it_and_never_beside_the_last(
    tmp_path, monkeypatch, state, kind, started, cancelled
):
    job = Job(state, RuntimeError("waiting failed"))
    with pytest.raises(ShardwrightError) as error:
        run_as(job, tmp_path, monkeypatch)
    assert (error.type, job.started, job.cancelled) == (kind, started, cancelled)


def test_dataflow_is_not_started_on_a_local_data_dir(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="cannot reach a local --data-dir"):
        run_as(Job("FAILED"), tmp_path, monkeypatch, options=["runner=DataflowRunner"])


@pytest.mark.parametrize(
    ("status", "wrapped", "kind", "submissions"),
    [
        (403, False, ShardwrightError, 1),
        (403, True, ShardwrightError, 1),
        (401, False, ShardwrightError, 1),
        (429, False, TransientError, 3),
        (503, False, TransientError, 3),
    ],
)
def test_a_refused_submission_is_not_repeated(
    tmp_path, monkeypatch, status, wrapped, kind, submissions
):
    def submit():
        job.started += 1
        answer = exceptions.from_http_status(status, "the service's answer")
        if wrapped:  # As Beam reports an upload to the staging bucket.
            raise OSError("Could not upload") from answer
        raise answer

    job = Job("UNKNOWN")
    job.start = submit
    with pytest.raises(ShardwrightError) as error:
        run_as(job, tmp_path, monkeypatch)
    assert (error.type, job.started) == (kind, submissions)


@pytest.mark.parametrize(
    ("options", "is_refused"),
    [
        ("runner=DataflowRunner", True),
        ("--runner DataflowRunner --project p", True),
        ("runner=FlinkRunner,flink_master=10.0.0.1:8081", True),
        ("runner=PortableRunner", True),
        ("runner=FlinkRunner,flink_master=10.0.0.1:8081,environment_type=EXTERNAL", False),
        ("runner=SparkRunner,spark_master_url=local[4]", False),
        ("runner=DaskRunner", False),
    ],
)
def test_the_plan_refuses_files_that_workers_cannot_reach(gcs, tmp_path, options, is_refused):
    def problems(data_dir, manual_dir):
        given = Options(
            data_dir=data_dir,
            manual_dir=manual_dir,
            download_dir=str(tmp_path / "downloads"),
            executor="beam",
            beam_pipeline_options=[options],
        )
        return " ".join(preflight(plan(FromAFile(), given)).problems)

    for folder in (str(tmp_path), gcs.root):
        store_for(folder).write(f"{folder}/rows.txt", b"1")
    remote = f"{gcs.root}/data"
    assert ("local --data-dir" in problems(str(tmp_path / "data"), gcs.root)) == is_refused
    assert (f"cannot read {tmp_path}/rows.txt" in problems(remote, str(tmp_path))) == is_refused
    assert problems(remote, gcs.root) == ""


class FromAFile(Numbers):
    def sources(self, split):
        return {"rows": Manual("rows.txt")}


def test_only_what_this_run_wrote_is_unpickled(tmp_path, monkeypatch):
    def replace_files():
        for task in [path for path in tmp_path.iterdir() if not path.suffix]:
            task.with_suffix(".outcome").write_bytes(b"worker\n" + pickle.dumps("not ours"))
            task.write_bytes(pickle.dumps(Task("not ours", int)))
            with pytest.raises(ShardwrightError, match="was changed"):
                _run_stored_task(str(task), bytes(32))

    with pytest.raises(TransientError, match="1 tasks undone"):
        run_as(Job("FAILED", RuntimeError()), tmp_path, monkeypatch, replace_files)
