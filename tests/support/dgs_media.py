"""Made-up video, sound and pose files, and a way to store one value and read it back."""

import hashlib
import io
import struct
import wave
from pathlib import Path

import av
import numpy as np

from shardwright.features import FeaturesDict
from shardwright.features.base import Context
from shardwright.features.decoder import Decoder
from shardwright.features.encoder import Encoder
from shardwright.features.stored import dump_features, read_features
from shardwright.stores.span import Span
from support.encoding import encode


def video(frames=50, *, fps=50, size=(32, 48), seed=0, box="mp4", codec="libx264", **settings):
    """A drifting pattern, with B-frames and a key frame every 12."""
    pattern = np.random.default_rng(seed).integers(
        0, 256, (size[0] // 4, size[1] // 4, 3), np.uint8
    )
    pattern = pattern.repeat(4, 0).repeat(4, 1)
    file = io.BytesIO()
    with av.open(file, "w", format=box) as container:
        stream = container.add_stream(codec, fps, {"g": "12", "bf": "2", **settings})
        (stream.height, stream.width), stream.thread_count = size, 1
        for number in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pattern, number, 1))))
        container.mux(stream.encode())
    return file.getvalue()


def plain_decode(data, **arguments):
    with av.open(io.BytesIO(data)) as container:
        frames = container.decode(video=0)
        return np.stack([frame.to_ndarray(format="rgb24", **arguments) for frame in frames])


def wav(samples, rate=8000):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((samples[0].size, samples.itemsize, rate, 0, "NONE", ""))
        writer.writeframes(samples.tobytes())
    return file.getvalue()


def compressed_audio(samples, box, codec, rate=8000):
    file = io.BytesIO()
    with av.open(file, "w", format=box) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.rate = rate
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def pose(frames, *, points=543, seed=0):
    """A version 0.1 file, as the corpus has them, with its coordinates and confidences."""
    random = np.random.default_rng(seed)
    data = random.random((frames, 1, points, 3), np.float32)
    conf = random.random((frames, 1, points), np.float32)
    texts = [b"LANDMARKS", b"XYZC", *(b"%d" % number for number in range(points))]
    name, axes, *names = (struct.pack("<H", len(text)) + text for text in texts)
    head = [struct.pack("<f4H", 0.1, 640, 360, 640, 1), name, axes]
    head += [struct.pack("<3H", points, 0, 0), *names, struct.pack("<3H", 50, frames % 65536, 1)]
    return b"".join([*head, data.tobytes(), conf.tobytes()]), data, conf


class Shelf:
    """A version's folder. `put` encodes a value, and reads it back through features.json."""

    def __init__(self, folder):
        self.folder = Path(folder)
        (self.folder / "assets").mkdir(parents=True)

    @property
    def assets(self):
        return sorted((self.folder / "assets").iterdir())

    def put(self, feature, value, **context):
        self.record, self.row, self.notes = encode(
            {"x": feature}, {"x": value}, store_asset=self._store, **context
        )
        for name, data in dump_features(FeaturesDict({"x": feature})).items():
            (self.folder / name).write_bytes(data)
        self.features = read_features(str(self.folder))
        for slot in self.features.slots():
            slot.leaf.bind(str(self.folder))
        return Decoder(self.features).decode(self.record)["x"]

    def measured_again(self):
        encoder = Encoder(self.features)
        return dict(
            zip(encoder.columns, encoder.measure(self.record, Context(None)).row, strict=True)
        )

    def _store(self, value, suffix):
        data = value.read() if isinstance(value, Span) else value
        name = f"assets/{hashlib.md5(data).hexdigest()}{suffix}"
        (self.folder / name).write_bytes(data)
        return name
