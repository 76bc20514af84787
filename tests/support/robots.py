"""Made-up robot episodes, saved as LeRobot saves them."""

import io
import json
from fractions import Fraction

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shardwright import features
from support.packing import put

FPS = 10
CAMERA = "observation.images.top"
TASKS = ["pick up the cube", "öffne die Schublade"]


def frames(number, count, size=(32, 48)):
    """A scene of its own for each episode, which drifts by two pixels a frame."""
    coarse = np.random.default_rng(number).integers(0, 256, (size[0] // 8, size[1] // 8, 1), "u1")
    scene = coarse.repeat(8, 0).repeat(8, 1).repeat(3, 2)
    return [np.roll(scene, 2 * step, 1) for step in range(count)]


def episode(number, count=12, **changed):
    """Its columns as arrays, and its camera as a list of frames."""
    draw = np.random.default_rng(number)
    return {
        "action": draw.normal(size=(count, 3)).astype(np.float32),
        "observation.state": draw.normal(size=(count, 2)).astype(np.float32),
        "timestamp": np.arange(count, dtype=np.float32) / FPS,
        "frame_index": np.arange(count),
        "episode_index": np.full(count, number),
        "task_index": np.full(count, number % len(TASKS)),
        CAMERA: frames(number, count),
    } | changed


def video(pictures, fps=FPS, *, ticks=None, codec="libx264", pixels="yuv420p", options=None):
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as target:
        stream = target.add_stream(codec, fps, options or {"g": "5", "crf": "5"})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt, stream.thread_count = pixels, 1
        for tick, picture in zip(ticks or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24" if picture.ndim == 3 else pixels)
            frame.pts, frame.time_base = tick, Fraction(1, fps)
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return file.getvalue()


def table(columns):
    cells = {
        name: pa.array(list(values)) if getattr(values, "ndim", 1) > 1 else values
        for name, values in columns.items()
        if name != CAMERA
    }
    return pa.table(cells)


def _parquet(path, rows, **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path, **how)


def _write_info(folder, version, episodes, **changed):
    stated = {name: {"dtype": "float32"} for name in episodes[0]}
    if CAMERA in stated:
        stated[CAMERA] = {"dtype": "video", "shape": list(episodes[0][CAMERA][0].shape)}
    info = {
        "codebase_version": version,
        "fps": FPS,
        "total_episodes": len(episodes),
        "total_frames": sum(len(each["action"]) for each in episodes),
        "splits": {"train": f"0:{len(episodes)}"},
        "features": stated,
    }
    put(folder / "meta/info.json", json.dumps(info | changed).encode())


def _listed(number, each, tasks):
    task = tasks[int(each["task_index"][0])]
    return {"episode_index": number, "tasks": [task], "length": len(each["action"])}


def _json_lines(rows):
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode()


def video_file(folder, number):
    return folder / f"videos/chunk-000/{CAMERA}/episode_{number:06d}.mp4"


def table_file(folder, number):
    return folder / f"data/chunk-000/episode_{number:06d}.parquet"


def write_v2(folder, episodes, tasks=TASKS, **info):
    _write_info(folder, "v2.1", episodes, **info)
    rows = [{"task_index": number, "task": task} for number, task in enumerate(tasks)]
    put(folder / "meta/tasks.jsonl", _json_lines(rows))
    rows = [_listed(number, each, tasks) for number, each in enumerate(episodes)]
    put(folder / "meta/episodes.jsonl", _json_lines(rows))
    for number, each in enumerate(episodes):
        _parquet(table_file(folder, number), table(each))
        if CAMERA in each:
            put(video_file(folder, number), video(each[CAMERA]))
    return folder


def write_v3(folder, episodes, tasks=TASKS, *, per_file=2, fps=FPS, **info):
    """Data files hold three episodes, and video files `per_file`."""
    _write_info(folder, "v3.0", episodes, fps=fps, **info)
    named = {"task_index": range(len(tasks)), "__index_level_0__": tasks}
    _parquet(folder / "meta/tasks.parquet", pa.table(named))
    rows = [_listed(number, each, tasks) for number, each in enumerate(episodes)]
    for file, first in enumerate(range(0, len(episodes), 3)):
        joined = pa.concat_tables(map(table, episodes[first : first + 3]))
        _parquet(folder / f"data/chunk-000/file-{file:03d}.parquet", joined, row_group_size=500)
        for row in rows[first : first + 3]:
            row |= {"data/chunk_index": 0, "data/file_index": file}
    for file, first in enumerate(range(0, len(episodes), per_file)):
        pictures, prefix = [], f"videos/{CAMERA}"
        for row, each in list(zip(rows, episodes, strict=True))[first : first + per_file]:
            row |= {f"{prefix}/chunk_index": 0, f"{prefix}/file_index": file}
            row[f"{prefix}/from_timestamp"] = len(pictures) / fps
            pictures += each[CAMERA]
            row[f"{prefix}/to_timestamp"] = len(pictures) / fps
        put(folder / f"{prefix}/chunk-000/file-{file:03d}.mp4", video(pictures, fps))
    _parquet(folder / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(rows))
    return folder


def rlds_features(**changed):
    """An episode's features, with `changed` among those of a step. None leaves one out."""
    camera = features.Image(shape=(32, 48, 3), encoding_format="jpeg")
    step = {
        "observation": {"top": camera, "wrist": camera},
        "action": features.Tensor(shape=(3,), dtype=np.float32),
        "timestamp": np.float32,
        "language_instruction": features.Text(),
    }
    step |= dict.fromkeys(("is_first", "is_last", "is_terminal"), bool) | changed
    return {"steps": features.Dataset({k: v for k, v in step.items() if v is not None})}


def rlds_episode(number, count=20, **changed):
    """A clean episode for `rlds_features`, but for the columns in `changed`."""
    at = np.arange(count)
    steps = {
        "observation": {"top": frames(number, count), "wrist": frames(number + 500, count)},
        "action": np.random.default_rng(number).normal(size=(count, 3)).astype(np.float32),
        "timestamp": (at / FPS).astype(np.float32),
        "language_instruction": [TASKS[number % 2]] * count,
        "is_first": at == 0,
        "is_last": at == count - 1,
        "is_terminal": at == count - 1,
    }
    return {"steps": {k: v for k, v in (steps | changed).items() if v is not None}}
