"""Thumbnails of what runs in time: a sound's waveform, and frames of a video or of poses."""

import io
import wave
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from shardwright.features.pose import StoredPose
from shardwright.features.video import StoredVideo
from shardwright.quality.preview.pictures import from_array, mosaic

#: How much of a sound is drawn, and how much of it can be played, in seconds.
DRAWN, _PLAYED = 30, 5
_PAPER, _INK = (238, 242, 248), (37, 99, 235)
#: Where the four frames are, as shares of the duration.
_MOMENTS = (0, 0.25, 0.5, 0.75)


def full_scale(samples: NDArray[Any]) -> NDArray[np.float32]:
    """Give the first channel between -1 and 1. Integers take the fewest bits that hold them."""
    first = np.nan_to_num(samples[:, 0] if samples.ndim > 1 else samples).astype(np.float32)
    peak = float(np.abs(first).max(initial=0))
    is_unit = samples.dtype.kind == "f" and peak <= 4  # Floats may overshoot a little.
    scale = 1 if is_unit else 1 << 15 if peak <= 1 << 15 else 1 << 31
    return np.asarray(np.clip(first / scale, -1, 1), np.float32)


def waveform(samples: NDArray[np.float32], side: int) -> Image.Image:
    """Draw a sound at full scale, so that a silent one is flat and a clipped one fills it."""
    image = Image.new("RGB", (side, side * 3 // 5), _PAPER)
    draw, middle = ImageDraw.Draw(image), image.height / 2
    for x, part in enumerate(np.array_split(samples, side)):
        low, high = (float(part.min()), float(part.max())) if part.size else (0, 0)
        draw.line((x, middle * (1 - high), x, middle * (1 - low)), _INK)
    return image


def to_wav(samples: NDArray[np.float32], rate: int) -> bytes:
    """Encode the first seconds of a sound, for a browser to play."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes((samples[: _PLAYED * rate] * 32767).astype("<i2").tobytes())
    return file.getvalue()


def video_frames(video: StoredVideo, side: int) -> Image.Image:
    """Draw four frames, from the start to three quarters of the way."""
    scale = side / 2 / max(video.shape[1:3])
    size = max(1, round(video.shape[1] * scale)), max(1, round(video.shape[2] * scale))
    starts = (video.duration * moment for moment in _MOMENTS)
    frames = [frame for start in starts for frame in islice(video.frames(start, size=size), 1)]
    return mosaic([from_array(frame, side // 2) for frame in frames])


def pose_frames(pose: StoredPose, side: int) -> Image.Image:
    """Draw the detected points of four frames, all at one scale."""
    starts = (pose.duration * moment for moment in _MOMENTS)
    frames = [frame for start in starts for frame in islice(pose.frames(start), 1)]
    points = [
        frame["data"][frame["conf"] > 0][:, [0, min(1, pose.shape[3] - 1)]] for frame in frames
    ]
    points = [each[np.isfinite(each).all(axis=1)] for each in points]
    every, images = np.concatenate(points), []
    low = every.min(axis=0) if every.size else 0
    scale = (side // 2 - 12) / (float((every - low).max(initial=0)) or 1)
    for each in points:
        images.append(Image.new("RGB", (side // 2, side // 2), _PAPER))
        draw = ImageDraw.Draw(images[-1])
        for x, y in ((each - low) * scale + 6).tolist():
            draw.ellipse((x - 1, y - 1, x + 1, y + 1), _INK)
    return mosaic(images)
