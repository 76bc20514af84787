"""The campaign's short form, and proof that its checks can fail."""

import os
import shutil
import signal
from functools import partial

import psutil
import pytest
from faults import campaign, injuries, lifecycle, visible
from faults.arena import arena_for

from support.traced_fixtures import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    with arena_for("build", tmp_path_factory.mktemp("arena")) as arena:
        arena.learn()
        yield arena


@pytest.mark.parametrize("name", ["kill_worker", *campaign.OTHERS])
def test_a_build_ends_in_the_undisturbed_bytes(arena, name):
    assert any(campaign.trial(arena, getattr(injuries, name), seed) for seed in range(5))


def test_kills_in_a_row_end_in_the_undisturbed_bytes(arena):
    kills = partial(injuries.kill_parent, times=3)
    assert any(campaign.trial(arena, kills, seed) for seed in range(5))


@pytest.mark.parametrize("fault", [injuries.read_only, partial(injuries.full_disk, stage="write")])
def test_a_bad_disk_is_a_clear_error_and_a_rerun_completes(arena, fault):
    if not arena.has_own_disk:
        pytest.skip("cannot mount a tmpfs")
    assert any(campaign.trial(arena, fault, seed) for seed in range(5))


def test_the_checks_see_a_process_that_stays_and_a_version_that_is_not_whole(arena, monkeypatch):
    def freeze_worker_and_kill_parent(step, pid):
        os.kill(step.pid, signal.SIGSTOP)
        eventually(lambda: psutil.Process(step.pid).status() == psutil.STATUS_STOPPED)
        os.kill(pid, signal.SIGKILL)

    arena.reset()
    with monkeypatch.context() as patch:
        patch.setattr(arena, "seconds_to_end", 0)
        with pytest.raises(AssertionError, match="left behind"):
            arena.run_struck(0, freeze_worker_and_kill_parent, suits=lambda step: step.by_worker)
    campaign.trial(arena, injuries.look_at_every_step, 0)

    folder = arena.data / visible.LOCAL
    shard = next(folder.glob("*.tfrecord*"))
    for path in (shard, folder / "dataset_info.json", folder / "stray"):
        before = path.read_bytes() if path.exists() else b""
        path.write_bytes(before[:-9])
        with pytest.raises(AssertionError, match=path.name):
            arena.check_nothing_half_made()
        path.write_bytes(before)
    shutil.rmtree(folder)
    with pytest.raises(AssertionError, match="are there"):
        arena.check_finished()


@pytest.mark.parametrize("kind", lifecycle.ARENAS.values(), ids=lifecycle.ARENAS)
def test_readers_get_a_whole_version_at_every_step_of_its_later_life(kind, tmp_path):
    with arena_for(kind, tmp_path) as arena:
        arena.learn()
        campaign.trial(arena, injuries.look_at_every_step, 0)
        assert any(campaign.trial(arena, injuries.kill_parent, seed) for seed in range(5))
