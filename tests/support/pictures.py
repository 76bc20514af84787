"""Small image files of many kinds, and storing one through a feature."""

import io
import struct
import zlib

import av
import numpy as np
import PIL.Image

from shardwright.features import FeaturesDict
from shardwright.features.decoder import Decoder
from support.encoding import encode


def noise(*shape, dtype=np.uint8, top=256):
    return np.random.default_rng(0).integers(0, top, shape).astype(dtype)


def saved(picture, file_format, **options):
    """The file that Pillow writes of an array or an image."""
    image = PIL.Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def with_palette(numbers):
    image = PIL.Image.fromarray(numbers)
    image.putpalette(noise(256 * 3).tolist())
    return image


def exif_of(orientation=1, *, located=False):
    exif = PIL.Image.Exif()
    exif.update({0x0112: orientation, 0x010F: "Maker"})
    if located:
        exif.get_ifd(0x8825).update({1: "N", 2: (52.0, 31.0, 4321.0), 3: "E", 4: (13.0, 24.0, 1.0)})
    return exif


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png_of(width, height, bits, colour, lines):
    """A PNG with this header, whatever its scanlines hold."""
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bits, colour))
    data = chunk(b"IDAT", zlib.compress(lines))
    return b"\x89PNG\r\n\x1a\n" + header + data + chunk(b"IEND", b"")


def by_ffmpeg(pixels, codec, given, stored, **options):
    """The file that FFmpeg writes, for kinds that Pillow cannot."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = pixels.shape[:2]
    encoder.pix_fmt, encoder.options = stored, options
    frame = av.VideoFrame.from_ndarray(pixels, format=given)
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode()]))


def store(feature, value, **context):
    """The stored file, and the reasons in the notes."""
    record, _, notes = encode({"x": feature}, {"x": value}, **context)
    data = Decoder(FeaturesDict({"x": feature}), {"x"}).decode(record)["x"]
    return data, [reason for _, _, reason in notes]


def read_back(feature, value):
    return feature.decode(store(feature, value)[0])
