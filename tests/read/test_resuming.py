"""Positions that survive other hosts, workers and batch sizes."""

import json
from collections import Counter
from itertools import chain, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shardwright
from shardwright.errors import UsageError
from shardwright.read.records.reader import Records
from shardwright.read.sampling import sources
from shardwright.read.sampling.position import Cursor, Position, ReadProgress
from shardwright.read.sampling.shares import Layout, Remainder, Share
from support.shelves import numbers, shelve_numbers

LENGTHS = {"train": [20, 0, 3, 9, 5], "test": [6, 5]}
#: Made with release 0.1.0 from these shards: a state, with the examples before and after it.
OLD_STATES = json.loads(Path(__file__).with_name("states_of_0.1.0.json").read_text())

KINDS = st.sampled_from(["stored", "files", "full", "blocks", "mixed", "mixed blocks"])
SIZES = st.sampled_from([1, 2, 7, 36, 37])
BATCHES = st.sampled_from([None, 1, 2, 3, 5])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "_BLOCK_RECORDS", 3)
        patch.setattr(sources, "_WINDOW_RECORDS", 8)
        yield shelve_numbers(tmp_path_factory.mktemp("resuming"), LENGTHS)


def opened(folder, kind, size, batch_size):
    """A dataset, and the arguments for iterating over it."""
    config = {"interleave_cycle_length": 2, "interleave_block_length": 2}
    how = {"batch_size": batch_size, "shuffle_files": kind == "files", "read_config": config}
    data = shardwright.load(folder, split=f"train[:{size}]", **how)
    if "mixed" in kind:
        data = shardwright.mix([data, shardwright.load(folder, split="test[:3]", **how)], [2, 1])
    is_shuffled = kind not in ("stored", "files")
    return data, {"shuffle_seed": 4, "block_shuffle": "blocks" in kind} if is_shuffled else {}


def with_noise(example, generator):
    return {"n": example["n"] * 1000 + generator.integers(1000)}


@pytest.mark.slow
@settings(max_examples=120)
@given(
    KINDS,
    SIZES,
    st.lists(st.tuples(st.integers(1, 4), BATCHES, st.integers(0, 14)), max_size=4),
    st.data(),
)
def test_any_hosts_state_resumes_the_job_on_other_hardware(folder, kind, size, stages, data):
    def job(hosts, batch_size, state):
        for host in range(hosts):
            dataset, how = opened(folder, kind, size, batch_size)
            iterator = dataset.iterator(**how, shard=(host, hosts), epochs=3, transform=with_noise)
            if state:
                iterator.set_state(json.loads(json.dumps(state)))
            yield iterator

    seen, state = [], None
    for hosts, batch_size, steps in stages:
        iterators = list(job(hosts, batch_size, state))
        taken = [list(islice(iterator, steps)) for iterator in iterators]
        seen += numbers(chain(*taken))
        # A host that ran out early has not seen how far the others got.
        most = [i for i, own in zip(iterators, taken, strict=True) if len(own) == len(taken[0])]
        state = data.draw(st.sampled_from(most)).get_state()
    seen += numbers(chain(*job(2, 3, state)))
    assert Counter(seen) == Counter(numbers(*job(1, None, None)))


@pytest.mark.slow
@given(KINDS, st.integers(1, 3), st.integers(1, 3), st.integers(0, 5))
def test_dropping_the_remainder_repeats_nothing_and_keeps_hosts_level(
    folder, kind, old, new, steps
):
    def job(hosts, batch_size):
        opens = (opened(folder, kind, 37, batch_size) for _ in range(hosts))
        return [
            data.iterator(**how, shard=(host, hosts), drop_remainder=True, transform=with_noise)
            for host, (data, how) in enumerate(opens)
        ]

    before, after = job(old, 2), job(new, 3)
    seen = numbers(chain(*(islice(iterator, steps) for iterator in before)))
    for iterator in after:
        iterator.set_state(before[-1].get_state())
    rests = [list(iterator) for iterator in after]
    assert len({len(rest) for rest in rests}) == 1
    assert {len(batch["n"]) for batch in chain(*rests)} <= {3}
    seen, whole = Counter(seen + numbers(chain(*rests))), Counter(numbers(*job(1, None)))
    assert seen <= whole
    assert whole.total() - seen.total() < 3 * new


@pytest.mark.slow
@settings(max_examples=100)
@given(KINDS, SIZES, st.lists(st.tuples(*[st.integers(1, 4)] * 3, st.integers(0, 6)), max_size=3))
def test_workers_and_level_ranks_lose_and_repeat_nothing(folder, kind, size, stages):
    """As the DataLoader reads: each worker makes every so-manieth batch of its rank."""
    data, how = opened(folder, kind, size, None)
    stream = data._stream(how.get("shuffle_seed"), how.get("block_shuffle"), None, is_shared=True)

    def records(progress, host, batch, stride):
        runs = stream.runs(progress, host, Cursor(0, batch), stride)
        return (record for run in runs for record in run.records)

    seen, position = Counter(), Position()
    for hosts, workers, batch_size, steps in [*stages, (3, 2, 2, 1000)]:
        layout = Layout(hosts, batch_size, Remainder.SPREAD, workers if stream.blocks else 1)
        progress = ReadProgress(stream.size, position, layout)
        if progress.cursor(0).epoch:
            break
        first = progress.cursor(0).batch
        (stop,) = {progress.share(0, host).batches for host in range(hosts)}
        batches = range(first, stop)[:steps]
        for host in range(hosts):
            for worker, start in enumerate(batches[:workers]):
                count = sum(map(progress.share(0, host).length, batches[worker::workers]))
                seen.update(islice(records(progress, host, start, workers), count))
        position = progress.position.after(len(batches))
    alone = ReadProgress(stream.size, Position(), Layout(1, 1, Remainder.KEEP))
    assert seen == Counter(records(alone, 0, 0, 1))


@given(st.integers(1, 60), st.integers(1, 7), st.integers(1, 6))
def test_level_ranks_get_no_empty_or_long_batch_unless_they_must(total, hosts, batch_size):
    shares = [Share(Layout(hosts, batch_size, Remainder.SPREAD), total, h) for h in range(hosts)]
    lengths = [share.length(batch) for share in shares for batch in range(shares[0].batches)]
    assert len({share.batches for share in shares}) == 1
    assert sum(lengths) == total
    assert min(lengths) >= (total >= hosts)
    assert max(lengths) <= max(batch_size, 2)


@pytest.mark.parametrize("kind", ["stored", "files", "blocks", "mixed", "mixed blocks"])
def test_the_same_hardware_goes_on_exactly_as_if_undisturbed(folder, kind):
    def fresh():
        data, how = opened(folder, kind, 37, 4)
        return data.iterator(**how, shard=(1, 2), epochs=2, transform=with_noise)

    seen, iterator = [], fresh()
    while batch := next(iterator, None):
        seen += numbers([batch])
        state, iterator = iterator.get_state(), fresh()
        iterator.set_state(state)
    assert seen == numbers(fresh())
    assert len(json.loads(state["stages"])) == 1


@pytest.mark.parametrize("is_exhausted", [False, True])
def test_a_finished_job_goes_on_with_more_epochs(folder, is_exhausted):
    data = shardwright.load(folder, split="test")
    longer = data.iterator(shuffle_seed=1, shard=(0, 2))
    assert len(list(islice(longer, 6 + is_exhausted))) == 6
    more = [data.iterator(shuffle_seed=1, shard=(host, 2), epochs=2) for host in range(2)]
    for iterator in more:
        iterator.set_state(longer.get_state())
    assert sorted(numbers(chain(*more))) == sorted(numbers(data))


def as_then(folder, case, **changed):
    data = shardwright.load(folder, split="train", **case["load"])
    return data.iterator(**case["iterator"] | changed)


@pytest.mark.parametrize("case", OLD_STATES)
def test_a_state_of_the_first_release_resumes_as_it_did(folder, case):
    first, second = as_then(folder, case), as_then(folder, case)
    first.set_state(case["state"])
    second.set_state(first.get_state())
    assert numbers(first) == numbers(second) == case["rest"]
    with pytest.raises(UsageError, match=r"for a state of 0\.1\.0, batch_size, shard"):
        as_then(folder, case, shard=(0, 5)).set_state(case["state"])


@pytest.mark.parametrize("case", OLD_STATES[:-1])
def test_the_orders_of_the_first_release_are_unchanged(folder, case):
    assert numbers(as_then(folder, case)) == case["first"] + case["rest"]


def test_hosts_that_shuffled_their_files_unseeded_in_the_first_release_stay_as_many(folder):
    iterator = as_then(folder, OLD_STATES[-1])
    iterator.set_state(OLD_STATES[-1]["state"])
    with pytest.raises(UsageError, match="no host knows"):
        as_then(folder, OLD_STATES[-1], shard=(0, 3)).set_state(iterator.get_state())


def test_a_block_shuffle_holds_about_one_window(folder, monkeypatch):
    fetched, span = [], Records.span

    def counted(records, start, stop):
        fetched.extend(range(start, stop))
        return span(records, start, stop)

    monkeypatch.setattr(Records, "span", counted)
    data = shardwright.load(folder, split="train", batch_size=1)
    batches = data.iterator(shuffle_seed=1, block_shuffle=True, epochs=3)
    held = [len(fetched) - given for given, _ in enumerate(batches)]
    assert len(fetched) == len(held) == 3 * 37
    assert 7 <= max(held) <= 2 * 8
