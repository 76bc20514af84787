import signal
from collections import Counter

import psutil
import pytest

from support.commands import shardwright
from support.processes import is_gone
from support.toys import tree
from support.traced_fixtures import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("sequential", ["false", "true"])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill-9", "ctrl-c"])
def test_a_stopped_build_resumes_to_the_same_bytes(traced, undisturbed, how, sequential):
    option = ("--option", f"sequential={sequential}")
    gate = traced.gate(130)
    build = traced.start("--workers", 1, *option)
    worker = traced.worker_at(130)
    build.send_signal(how)
    assert "Traceback" not in build.communicate()[1]
    eventually(lambda: is_gone(worker))
    assert not traced.folder.exists()

    gate.unlink()
    shardwright(*traced.arguments("--workers", 2, *option), env=traced.env)
    times_made = Counter(number for number, _, _ in traced.made())
    assert {times_made[number] for number in range(120)} == {1}
    ours = tree(traced.folder)
    assert ours.keys() == undisturbed.keys()
    differing = {name for name in ours if ours[name] != undisturbed[name]}
    assert differing == ({"shardwright.json"} if sequential == "true" else set())  # Its options.


def test_a_killed_worker_has_its_unit_retried(traced, undisturbed):
    gate = traced.gate(70)
    build = traced.start("--workers", 2)
    psutil.Process(traced.worker_at(70)).kill()
    gate.unlink()
    assert "A worker died" in build.communicate()[1]
    assert tree(traced.folder) == undisturbed
    assert not any(loaded for _, _, loaded in traced.made()), "a worker imported TensorFlow"


def test_a_unit_that_keeps_killing_workers_is_named(traced):
    (traced.trace / "die-at-45").touch()
    result = shardwright(*traced.arguments(), env=traced.env, status=1)
    assert "Workers died 3 times on the unit 'from 40' of train" in result.stderr


def test_of_two_builds_at_once_one_waits_and_reuses(traced, undisturbed):
    gate = traced.gate(0)
    first = traced.start()
    traced.worker_at(0)
    second = traced.start()
    assert "Waiting for another build" in second.stderr.readline()
    gate.unlink()
    assert first.communicate()[0].startswith("Built")
    assert second.communicate()[0].startswith("Already built")
    assert len(traced.made()) == 200
    assert tree(traced.folder) == undisturbed


def test_a_source_that_changes_mid_build_is_not_committed(traced):
    gate = traced.gate(100)
    build = traced.start()
    traced.worker_at(100)
    traced.source.write_bytes(traced.source.read_bytes()[::-1])
    gate.unlink()
    assert "payloads.bin changed during the build" in build.communicate()[1]
    assert not traced.folder.exists()
