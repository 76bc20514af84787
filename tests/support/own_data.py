"""Small pictures and sounds, and a dataset's examples without a build."""

import io
import wave

from PIL import Image

from shardwright import catalog
from shardwright.stores.span import Span


def jpeg(number):
    buffer = io.BytesIO()
    Image.new("RGB", (16 + number % 50, 16 + number // 50), (200, 90, 40)).save(buffer, "JPEG")
    return buffer.getvalue()


def wav(samples):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(b"\x00\x10" * samples)
    return buffer.getvalue()


def resolve(path, **options):
    return catalog.resolve(str(path), as_name="mine", options=options)


def examples(dataset):
    """By split and key, with spans read. What is set aside or skipped stays an exception."""
    found = {split: {} for split in dataset.splits}
    for split, by_key in found.items():
        for unit in dataset.units(split, {}):
            for key, item in unit.items():
                assert key not in by_key
                by_key[key] = item if isinstance(item, Exception) else _example(unit, item)
    return found


def _example(unit, item):
    example = unit.example(item) if unit.example else item
    return {name: v.read() if isinstance(v, Span) else v for name, v in example.items()}


def manifest(folder, content, name="rows.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return resolve(folder / name, **options)


def column(dataset, name, split="train"):
    return [example[name] for example in examples(dataset)[split].values()]
