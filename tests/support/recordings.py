"""Made-up video and sound files with the quirks of real ones."""

import io
from fractions import Fraction

import av
import numpy as np


class _Pipe(io.BytesIO):
    """An output in which a writer cannot go back to fill in sizes or an index."""

    def seekable(self):
        return False


def recording(box, codec, ticks, *, rate=25, size=(32, 48), live=False, flags="", sound=0, **more):
    """A drifting pattern with a frame at each tick of `rate`, and `sound` seconds of sound."""
    pattern = np.random.default_rng(0).integers(0, 256, (size[0] // 4, size[1] // 4, 3), np.uint8)
    pattern = pattern.repeat(4, 0).repeat(4, 1)
    file = _Pipe() if live else io.BytesIO()
    with av.open(file, "w", box, container_options={"movflags": flags} if flags else {}) as target:
        stream = target.add_stream(codec, rate, {"g": "12", **more})
        (stream.height, stream.width), stream.thread_count = size, 1
        if sound:
            _add_tone(target, "mp3", 22_050, "mono", sound)
        for number, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(np.roll(pattern, number, 1))
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return file.getvalue()


def remuxed(data, box, edit):
    """A video copied without decoding, with the list of its packets passed through `edit`."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", box) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in edit([packet for packet in source.demux() if packet.size]):
            packet.stream = stream
            target.mux(packet)
    return file.getvalue()


def tone(box, codec, *, rate=16_000, layout="mono", live=False, **options):
    """Two seconds of a rising tone."""
    file = _Pipe() if live else io.BytesIO()
    with av.open(file, "w", box, container_options=options) as target:
        _add_tone(target, codec, rate, layout, 2)
    return file.getvalue()


def _add_tone(target, codec, rate, layout, seconds):
    stream = target.add_stream(codec, rate, layout=layout)
    phases = np.arange(rate * seconds * stream.layout.nb_channels) ** 1.1 / 20
    frame = av.AudioFrame.from_ndarray((8000 * np.sin(phases[None])).astype("i2"), "s16", layout)
    frame.rate, frame.pts = rate, 0
    target.mux([*stream.encode(frame), *stream.encode()])
