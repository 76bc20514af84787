"""Real photos with planted faults, each at a strength drawn evenly from a stated range."""

import io
from collections.abc import Callable, Iterator
from random import Random

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

Plant = Callable[[Image.Image, Random], Image.Image]


def encoded(picture: Image.Image, quality: int = 90) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def _scaled(photo: Image.Image, factor: float) -> Image.Image:
    return photo.resize([max(round(side * factor), 1) for side in photo.size])


def _blank(photo: Image.Image, random: Random) -> Image.Image:
    """Black, white or any colour, with up to two levels of noise."""
    colour = random.choice([[0] * 3, [255] * 3, [random.randrange(256) for _ in range(3)]])
    noise = np.random.default_rng(random.randrange(1 << 32)).random((*photo.size[::-1], 1), "f4")
    noisy = (noise * 2 - 1) * random.uniform(0, 2) + np.float32(colour)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def _washed_out(photo: Image.Image, random: Random) -> Image.Image:
    if random.random() < 0.5:
        return ImageEnhance.Contrast(photo).enhance(random.uniform(0.12, 0.22))
    return Image.blend(photo, Image.new("RGB", photo.size, "white"), random.uniform(0.7, 0.88))


def _odd_shaped(photo: Image.Image, random: Random) -> Image.Image:
    ratio, (width, height) = random.uniform(4, 10), photo.size
    sizes = (width, round(width / ratio)), (round(height / ratio), height)
    return photo.resize(random.choice(sizes))


def _cropped(photo: Image.Image, random: Random) -> Image.Image:
    """2 to 15% off the width and the height, shared between the two ends at random."""
    share, (width, height) = random.uniform(0.02, 0.15), photo.size
    left, top = (random.uniform(0, share) * side for side in photo.size)
    return photo.crop((left, top, left + (1 - share) * width, top + (1 - share) * height))


def _brightened(photo: Image.Image, random: Random) -> Image.Image:
    return ImageEnhance.Brightness(photo).enhance(random.uniform(1.05, 1.3))


FAULTS: dict[str, Plant] = {
    "blank": _blank,
    "dark": lambda photo, r: ImageEnhance.Brightness(photo).enhance(r.uniform(0.12, 0.3)),
    "washed_out": _washed_out,
    "blurred": lambda photo, r: photo.filter(ImageFilter.GaussianBlur(r.uniform(2.5, 10))),
    "tiny": lambda photo, r: _scaled(photo, r.uniform(8, 64) / max(photo.size)),
    "odd_shaped": _odd_shaped,
}
COPIES: dict[str, Plant] = {
    "resaved": lambda photo, r: photo,
    "resized": lambda photo, r: _scaled(photo, r.uniform(0.25, 0.9)),
    "cropped": _cropped,
    "brightened": _brightened,
}
KINDS = (*FAULTS, "undecodable", *COPIES)


def plant(kind: str, original: bytes, random: Random) -> bytes:
    """Give a JPEG with a fault, or a near-duplicate of it."""
    if kind == "undecodable":  # Its end stays, so that only decoding can tell.
        start = int(len(original) * random.uniform(0.2, 0.8))
        size = min(random.randrange(512, 8192), len(original) // 8)
        return original[:start] + random.choice([bytes(size), b""]) + original[start + size :]
    with Image.open(io.BytesIO(original)) as photo:
        changed = (FAULTS | COPIES)[kind](photo.convert("RGB"), random)
    return encoded(changed, random.randrange(30, 96) if kind in COPIES else 90)


def planted(originals: list[bytes], kind: str, count: int) -> Iterator[tuple[int, bytes]]:
    """Yield `count` files of a kind, each with the number of its original."""
    random = Random(kind)
    for number in random.sample(range(len(originals)), min(count, len(originals))):
        yield number, plant(kind, originals[number], random)


def with_planted(originals: list[bytes], each: int) -> dict[str, bytes]:
    """Give the clean files and `each` of every kind, by a key of the kind and the original."""
    files = {f"clean/{number}": data for number, data in enumerate(originals)}
    for kind in KINDS:
        files |= {f"{kind}/{number}": data for number, data in planted(originals, kind, each)}
    return files
