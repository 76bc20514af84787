"""A position as a dict for checkpoints, and the checks on restoring one."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shardwright.errors import UsageError, brief
from shardwright.read.config import whole_number
from shardwright.read.pipeline import Pipeline
from shardwright.read.sampling.position import Position, Stage
from shardwright.read.sampling.shares import Layout, Remainder, Share
from shardwright.read.sampling.sources import Blocks
from shardwright.read.stream import Stream

STATE_VERSION = 2


def describe(stream: Stream) -> dict[str, Any]:
    """Give the part of a state that does not change as the job goes on."""
    return {
        "format_version": STATE_VERSION,
        "order": _fingerprint(stream),
        "arguments": _arguments(stream),
        "blocks": json.dumps(stream.blocks),
        "file_seed": stream.file_seed,
        "loop": stream.loop,
        "is_elastic": stream.is_elastic,
    }


def dump(position: Position) -> dict[str, Any]:
    """Give the rest of a state. The stages are text, since some checkpoints need fixed keys."""
    stages = [[*layout, steps] for layout, steps in position.stages]
    return {"epoch": position.epoch, "stages": json.dumps(stages)}


def restore(state: Any, stream: Stream, layout: Layout, host: int) -> tuple[Stream, Position]:
    """Check a state against a stream. Give the stream in the saved order, and the position."""
    version = state.get("format_version") if isinstance(state, Mapping) else None
    if version not in (1, STATE_VERSION):
        raise UsageError(f"{brief(state)} is not a state that this release of Shardwright saves.")
    try:
        if version == 1:
            return _restore_first_format(state, stream, layout, host)
        blocks = json.loads(state["blocks"])
        now, saved = _arguments(stream), dict(state["arguments"])
        if stream.block_shuffle is not None and stream.seed is not None:
            now["block_shuffle"] = str(bool(stream.blocks))
            saved["block_shuffle"] = str(bool(blocks))
        _check(saved, now, state["order"] == _fingerprint(stream), "dataset, split and shuffling")
        stream = replace(
            stream,
            blocks=blocks and _blocks(*blocks),
            file_seed=state["file_seed"],
            loop=whole_number("loop", state["loop"], 0),
            is_elastic=bool(state["is_elastic"]),
        )
        stages = tuple(_stage(*stage) for stage in json.loads(state["stages"]))
        if not stream.is_elastic and any(stage.layout[:4] != layout[:4] for stage in stages):
            raise UsageError(
                "This job began under 0.1.0 with shuffle_files and no seed, so no host knows what "
                "the others have read. Use the same shard and batch_size as then, or start anew."
            )
        return stream, Position(whole_number("epoch", state["epoch"], 0), stages)
    except (KeyError, TypeError, ValueError) as error:
        if isinstance(error, UsageError):
            raise
        raise UsageError(
            f"The state is damaged ({error!r}). Restore the whole dict, as it was saved."
        ) from None


def _blocks(window: Any, lengths: Any) -> Blocks:
    sizes = [whole_number("A size of the state's blocks", size, 1) for size in (window, *lengths)]
    return Blocks(sizes[0], tuple(sizes[1:]))


def _stage(hosts: Any, size: Any, remainder: Any, lanes: Any, epochs: Any, steps: Any) -> Stage:
    what = "A count in the state's stages"
    hosts, size, lanes = (whole_number(what, count, 1) for count in (hosts, size, lanes))
    epochs = None if epochs is None else whole_number(what, epochs, 0)
    layout = Layout(hosts, size, Remainder(remainder), lanes, epochs)
    return Stage(layout, whole_number(what, steps, 0))


def _check(saved: Mapping[str, str], now: Mapping[str, str], is_same: bool, needed: str) -> None:
    differences = [
        f"{name} was {saved[name]} and is now {value}"
        for name, value in now.items()
        if saved.get(name, value) != value
    ]
    if differences or not is_same:
        cause = "; ".join(differences) or "the shards or the way they are read differ"
        raise UsageError(
            f"The state was saved for another order of examples: {cause}. Use the same {needed} "
            "as then."
        )


def _arguments(stream: Stream) -> dict[str, str]:
    """Give what the order was made from, as text that any checkpoint format keeps."""
    draws = [source.draws for source in stream.sources]
    return {
        **stream.pipeline.name._asdict(),
        "windows": "; ".join(map(_windows, stream.pipeline.parts())),
        "weights": ", ".join(f"{count / sum(draws):.6g}" for count in draws),
        "shuffle_files": str(stream.file_seed is not None),
        "shuffle_seed": str(stream.seed),
    }


def _windows(part: tuple[Pipeline, int]) -> str:
    if not (windows := part[0].windows):
        return "none"
    return ", ".join(f"{name}={value}" for name, value in windows.shape._asdict().items())


def _fingerprint(stream: Stream) -> str:
    """Hash what the places mean, without the data dir or file format, so that any copy fits."""
    config = stream.pipeline.config
    parts: list[Any] = [
        [draws, [(piece.shard.name, piece.start, piece.stop) for piece in part.records.pieces]]
        for part, draws in stream.pipeline.parts()
    ]
    if stream.seed is None:
        parts.append([config.interleave_cycle_length, config.interleave_block_length])
        parts.append(config.shuffle_reshuffle_each_iteration)
    return _digest(parts)


def _restore_first_format(
    state: Mapping[str, Any], stream: Stream, layout: Layout, host: int
) -> tuple[Stream, Position]:
    """Restore a state of 0.1.0, which hashes the layout and so fits only the host that saved it."""
    pipeline, config = stream.pipeline, stream.pipeline.config
    if layout.remainder == Remainder.SPREAD:
        layout = layout._replace(remainder=Remainder.KEEP)
    layout = layout._replace(lanes=1)
    share = Share(layout, stream.size, host)
    sizes = [share.start, share.stop - share.start, share.offset(share.batches), layout.batch_size]
    parts = [
        [(p.shard.location.split("/")[-2:], p.start, p.stop) for p in pipeline.records.pieces],
        [stream.seed, *sizes],
        [config.interleave_cycle_length, config.interleave_block_length],
        stream.file_seed is not None,
    ]
    is_same = state["order"] == _digest(parts) and not stream.block_shuffle
    needed = "dataset, split, shuffling and, for a state of 0.1.0, batch_size, shard and "
    _check(state.get("arguments", {}), _arguments(stream), is_same, f"{needed}drop_remainder")
    epoch, done = (whole_number(name, state[name], 0) for name in ("epoch", "position"))
    steps = epoch * share.batches - (-done // layout.batch_size)
    position = Position(0, (Stage(layout, steps),))
    file_seed = state.get("file_seed")
    is_known = file_seed is None or (stream.seed, config.shuffle_seed) != (None, None)
    is_elastic = is_known or layout.hosts == 1
    return replace(stream, blocks=None, file_seed=file_seed, is_elastic=is_elastic), position


def _digest(parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=int).encode()).hexdigest()[:32]
