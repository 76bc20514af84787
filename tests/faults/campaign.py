"""A seeded campaign of faults against `shardwright prepare` or `shardwright build`.

After each fault nothing half-made may be visible and no process may be left; after at most one
rerun the bytes must be those of an undisturbed run.
"""

import argparse
import os
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from threading import Lock

sys.path.insert(0, str(Path(__file__).parents[1]))
from faults import injuries, lifecycle
from faults.arena import arena_for
from faults.server import SharedServer

from support import loopback

_KILLS_IN_A_ROW = 5
_BUILD_STAGES = ("download", "scan", "write", "commit")
_FLOW_STAGES = ("plan", *_BUILD_STAGES, "statistics", "validate", "publish")
OTHERS = (
    "ctrl_c",
    "damage_checkpoints",
    "damage_spills",
    "damage_staged_shards",
    "damage_download",
    "change_source",
    "remove_source",
    "several_at_once",
)


def trial(arena, fault, seed):
    """How often the fault struck; one that comes after the end of a run does not."""
    arena.reset()
    struck = fault(arena, random.Random(seed))
    arena.check_nothing_half_made()
    if not arena.has_finished:
        arena.run().passed()
    arena.check_finished()
    return int(struck)


def _goals(options, arena):
    """By name: a fault, how often it must strike, and how often one trial may."""
    is_flow, workers = options.command == "prepare", options.kills // 5
    goals = {}
    if is_flow:  # These take longest, so they go first.
        for name, fault in {
            "kill_while_starting": injuries.kill_while_starting,
            "kill_parent": partial(injuries.kill_parent, cold=True),
            "ctrl_c": partial(injuries.ctrl_c, cold=True),
        }.items():
            goals[f"embedded server: {name}"] = fault, options.embedded, 1
    goals["look_at_every_step"] = injuries.look_at_every_step, 1, 1
    goals |= {name: (getattr(injuries, name), options.others, 1) for name in OTHERS}
    if arena.has_own_disk:
        goals["read_only"] = injuries.read_only, options.others, 1
        for stage in _FLOW_STAGES if is_flow else _BUILD_STAGES:
            fault = partial(injuries.full_disk, stage=stage)
            goals[f"full_disk: {stage}"] = fault, (options.others + 1) // 2, 1
    else:
        print("Skipping full and read-only disks: cannot mount a tmpfs.")
    in_a_row = partial(injuries.kill_parent, times=_KILLS_IN_A_ROW)
    goals["kill_parent"] = in_a_row, options.kills - workers, _KILLS_IN_A_ROW
    goals["kill_worker"] = injuries.kill_worker, workers, 1
    return goals


def _lifecycle_goals(name, options):
    in_a_row = partial(injuries.kill_parent, times=_KILLS_IN_A_ROW)
    return {
        f"{name}: look_at_every_step": (injuries.look_at_every_step, 1, 1),
        f"{name}: kill_parent": (in_a_row, options.kills // 5, _KILLS_IN_A_ROW),
        f"{name}: several_at_once": (injuries.several_at_once, options.others, 1),
    }


class Campaign:
    """Hands out trials until each fault has struck often enough."""

    def __init__(self, seed, only):
        self._seed, self._only, self._lock = seed, only, Lock()
        self._wanted, self._tried, self._struck = Counter(), Counter(), Counter()
        self._failed, self._under_way = Counter(), Counter()

    def work(self, goals, arena):
        for name, (fault, wanted, each) in goals.items():
            while re.search(self._only, name) and (number := self._take(name, wanted, each)):
                struck = failed = 0
                try:
                    struck = trial(arena, fault, f"{self._seed} {name} {number}")
                except Exception:
                    failed, story = 1, traceback.format_exc(limit=-3)
                    print(f"FAILED {name}, trial {number}: {story[-6000:]}", flush=True)
                with self._lock:
                    self._under_way[name] -= each
                    self._struck[name] += struck
                    self._failed[name] += failed

    def report(self):
        """Whether all went well."""
        print(f"{'Fault':40}Trials  Struck  Failed")
        for name, tried in self._tried.items():
            print(f"{name:40}{tried:6}{self._struck[name]:8}{self._failed[name]:8}")
        if short := self._wanted - self._struck:
            print(f"Struck too seldom: {', '.join(short)}")
        return bool(self._tried) and not short and not self._failed.total()

    def _take(self, name, wanted, each):
        with self._lock:
            self._wanted[name] = wanted
            enough = self._struck[name] + self._under_way[name] + self._failed[name] >= wanted
            if enough or self._tried[name] >= 2 * wanted + 2:
                return None
            self._under_way[name] += each
            self._tried[name] += 1
            if self._tried[name] == 1:
                print(f"{time.strftime('%X')} {name}", flush=True)
            return self._tried[name]


def _options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", choices=["build", "prepare"], default="prepare")
    parser.add_argument("--kills", type=int, default=200, help="a fifth of them hit a worker")
    parser.add_argument("--others", type=int, default=3, help="strikes of each other fault")
    parser.add_argument("--embedded", type=int, default=1, help="the same with an embedded server")
    parser.add_argument("--only", default="", help="a pattern for the names of faults")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="trials at a time")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main():
    options = _options()
    loopback.enforce()
    campaign = Campaign(options.seed, options.only)
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pool, server = ThreadPoolExecutor(options.jobs), None
        if options.command == "prepare":
            server = stack.enter_context(closing(SharedServer(root / "server")))
        arenas = [
            stack.enter_context(arena_for(options.command, root / str(job), server))
            for job in range(options.jobs)
        ]
        if server:
            server.wait_until_ready()
            for arena in arenas:
                server.copy_home(arena.root / "prefect-embedded")
        list(pool.map(lambda arena: arena.learn(), arenas))
        list(pool.map(partial(campaign.work, _goals(options, arenas[0])), arenas))
        if server:  # Alone, since it would strike every run.
            restart = partial(injuries.restart_server, server=server)
            campaign.work({"restart_server": (restart, options.others, 1)}, arenas[0])
        stages = sum((arena.stages_struck for arena in arenas), Counter())
        for name, kind in lifecycle.ARENAS.items() if server else ():
            goals = _lifecycle_goals(name, options)
            if any(re.search(options.only, goal) for goal in goals):
                arena = stack.enter_context(arena_for(kind, root / kind.__name__))
                arena.learn()
                campaign.work(goals, arena)
    print(f"A run has {len(arenas[0].steps)} steps. Faults by stage: {dict(stages.most_common())}")
    sys.exit(not campaign.report())


if __name__ == "__main__":
    main()
