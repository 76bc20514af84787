"""A LeRobot dataset of version 2, in the shape of NVIDIA's PickNPlace sample."""

import json
import os
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

CAMERA = "observation.images.top"
_SIDE, _FPS, _JOINTS, _SCENES = 256, 20, 44, 8


def _write_video(path: Path, seed: int, steps: int) -> None:
    coarse = np.random.default_rng(seed).integers(256, size=(32, 64, 3), dtype=np.uint8)
    scene = np.asarray(Image.fromarray(coarse).resize((2 * _SIDE, _SIDE)))
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", _FPS, {"preset": "veryfast"})
        stream.width = stream.height = _SIDE
        for step in range(steps):
            view = np.ascontiguousarray(np.roll(scene, step, 1)[:, :_SIDE])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(view)))
        file.mux(stream.encode())


def write_lerobot(folder: Path, count: int, steps: int) -> None:
    """Write episodes with actions of their own. A few videos are shared, through hard links."""
    videos, tables = folder / "videos/chunk-000" / CAMERA, folder / "data/chunk-000"
    for each in (videos, tables, folder / "meta"):
        each.mkdir(parents=True)
    for number in range(count):
        video = videos / f"episode_{number:06d}.mp4"
        if number < _SCENES:
            _write_video(video, number, steps)
        else:
            os.link(videos / f"episode_{number % _SCENES:06d}.mp4", video)
        moves = np.random.default_rng(number).normal(size=(2, steps, _JOINTS)).astype(np.float32)
        columns = {
            "action": list(moves[0]),
            "observation.state": list(moves[1]),
            "timestamp": np.arange(steps, dtype=np.float32) / _FPS,
            "task_index": np.zeros(steps, np.int64),
        }
        pq.write_table(pa.table(columns), tables / f"episode_{number:06d}.parquet")
    features = {CAMERA: {"dtype": "video", "shape": [_SIDE, _SIDE, 3]}}
    info = {"codebase_version": "v2.1", "fps": _FPS, "chunks_size": count, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info))
    (folder / "meta/tasks.jsonl").write_text('{"task_index": 0, "task": "pick the pear"}\n')
    listed = (json.dumps({"episode_index": number, "length": steps}) for number in range(count))
    (folder / "meta/episodes.jsonl").write_text("\n".join(listed))
