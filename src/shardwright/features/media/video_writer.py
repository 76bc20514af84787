"""Encodes arrays as a video file."""

import io
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from shardwright.features.base import MisfitError
from shardwright.features.media.video_files import PIXEL_FORMATS

_JPEG_QUANTISER = 2


def write_video(frames: Iterable[NDArray[Any]], fps: float, encoding_format: str) -> bytes:
    """Make a QuickTime file of PNG frames, which loses nothing, or of JPEG frames."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", format="mov", container_options={"fflags": "+bitexact"}) as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream: Any = container.add_stream("mjpeg" if encoding_format == "jpeg" else "png", rate)
        stream.codec_context.flags |= av.codec.context.Flags.bitexact
        stream.thread_count = 1
        shape = None
        for pixels in frames:
            kind = PIXEL_FORMATS[pixels.itemsize, pixels.shape[2]]
            if shape is None:
                stream.height, stream.width, _ = shape = pixels.shape
                if encoding_format == "jpeg":
                    stream.pix_fmt = "yuvj444p"
                    stream.codec_context.qmax = _JPEG_QUANTISER
                else:
                    stream.pix_fmt = kind.replace("le", "be")
            elif pixels.shape != shape:
                raise MisfitError(f"its frames differ in shape: {shape} and {pixels.shape}")
            plane = pixels[..., 0] if pixels.shape[2] == 1 else pixels
            container.mux(stream.encode(av.VideoFrame.from_ndarray(plane, kind)))
        if shape is None:
            raise MisfitError("it has no frames; give None, and make the feature optional")
        container.mux(stream.encode())
    return file.getvalue()
