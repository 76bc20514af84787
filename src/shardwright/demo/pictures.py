"""Drawings of eight ImageNet classes. Each subject fills the square from -1 to 1."""

import colorsys
import math
from collections.abc import Callable
from random import Random

from PIL import Image, ImageDraw

_Colour = str | tuple[int, ...]
_Point = tuple[float, float]
_SIZES = [(250, 188), (250, 188), (250, 166), (188, 250), (200, 200), (320, 240)]
_LEAF = "#3f9142"
#: Drawn larger and then reduced, which smooths the edges.
_OVERSAMPLING = 2


class _Pen:
    def __init__(self, image: Image.Image, random: Random) -> None:
        self.random = random
        self._draw = ImageDraw.Draw(image)
        self._scale = min(image.size) * random.uniform(0.3, 0.43)
        self._x, self._y = (side * random.uniform(0.44, 0.56) for side in image.size)
        self._tilt = random.uniform(-0.25, 0.25)

    def shape(self, colour: _Colour, *points: _Point) -> None:
        cos, sin = (self._scale * f(self._tilt) for f in (math.cos, math.sin))
        placed = [(self._x + x * cos - y * sin, self._y + x * sin + y * cos) for x, y in points]
        self._draw.polygon(placed, fill=colour)

    def oval(self, colour: _Colour, x: float, y: float, wide: float, high: float = 0) -> None:
        self.shape(colour, *_arc(x, y, wide, high or wide, 2 * math.pi))

    def dome(self, colour: _Colour, x: float, y: float, wide: float, high: float) -> None:
        self.shape(colour, *_arc(x, y, wide, -high, math.pi))

    def box(self, colour: _Colour, left: float, top: float, right: float, bottom: float) -> None:
        self.shape(colour, (left, top), (right, top), (right, bottom), (left, bottom))

    def bright(self) -> _Colour:
        return _hue(self.random.random(), 0.7, 0.92)


def _arc(x: float, y: float, wide: float, high: float, angle: float) -> list[_Point]:
    angles = (angle * step / 40 for step in range(41))
    return [(x + wide * math.cos(each), y + high * math.sin(each)) for each in angles]


def _hue(hue: float, saturation: float, value: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, saturation, value))


def _goldfish(pen: _Pen) -> None:
    pen.shape("#f4641e", (0.3, 0), (1, -0.5), (0.85, 0), (1, 0.5))
    pen.shape("#f4641e", (-0.45, -0.35), (0.1, -0.72), (0.2, -0.25))
    pen.oval("#ff8c2b", -0.2, 0, 0.72, 0.46)
    pen.shape("#f4641e", (-0.25, 0.05), (0.15, 0.05), (0.05, 0.35))
    pen.oval("white", -0.6, -0.1, 0.11)
    pen.oval("#222222", -0.62, -0.1, 0.055)


def _balloon(pen: _Pen) -> None:
    colours = pen.bright(), "#fff6e0"
    pen.shape(colours[0], (-0.55, 0.1), (0.55, 0.1), (0.14, 0.65), (-0.14, 0.65))
    for stripe, wide in enumerate((0.7, 0.48, 0.2)):
        pen.oval(colours[stripe % 2], 0, -0.3, wide, 0.7)
    for side in (-0.13, 0.1):
        pen.box("#5b4028", side, 0.65, side + 0.03, 0.8)
    pen.box("#96632f", -0.16, 0.78, 0.16, 1)


def _umbrella(pen: _Pen) -> None:
    colour = pen.bright()
    pen.box("#4a3728", -0.035, -0.95, 0.035, 0.85)
    pen.oval("#4a3728", 0, 0.85, 0.08, 0.17)
    for stripe, wide in enumerate((1, 0.62, 0.22)):
        pen.dome("#fff6e0" if stripe % 2 else colour, 0, 0, wide, 0.8)


def _traffic_light(pen: _Pen) -> None:
    pen.box("#555b66", -0.07, 0.7, 0.07, 3)
    pen.box("#2b2f38", -0.36, -1, 0.36, 0.8)
    lit = pen.random.randrange(3)
    for lamp, hue in enumerate((0, 0.13, 0.36)):
        pen.oval(_hue(hue, 0.85, 1 if lamp == lit else 0.4), 0, -0.66 + 0.56 * lamp, 0.23)


def _yawl(pen: _Pen) -> None:
    pen.box("#2f7fc1", -4, 0.72, 4, 4)
    pen.shape("white", (0, -1), (0, 0.42), (0.62, 0.42))
    pen.shape(pen.bright(), (-0.07, -0.8), (-0.07, 0.42), (-0.8, 0.42))
    pen.shape("white", (0.68, -0.15), (0.68, 0.42), (0.98, 0.42))
    pen.shape("#7a4424", (-1, 0.5), (0.95, 0.5), (0.7, 0.85), (-0.65, 0.85))


def _mushroom(pen: _Pen) -> None:
    pen.oval(_LEAF, 0, 0.9, 0.8, 0.13)
    pen.oval("#f6ead2", 0, 0.35, 0.27, 0.6)
    pen.dome("#d8362f", 0, 0.05, 0.95, 0.9)
    for x, y in ((-0.55, -0.2), (-0.15, -0.55), (0.1, -0.18), (0.35, -0.52), (0.6, -0.17)):
        pen.oval("white", x, y, pen.random.uniform(0.07, 0.14))


def _orange(pen: _Pen) -> None:
    pen.oval("#ef7d12", 0, 0.15, 0.8)
    pen.oval("#ff9626", -0.07, 0.08, 0.69)
    pen.oval("#ffc078", -0.33, -0.2, 0.13, 0.17)
    pen.box("#5b4028", -0.04, -0.85, 0.04, -0.58)
    pen.oval(_LEAF, 0.34, -0.78, 0.32, 0.13)


def _daisy(pen: _Pen) -> None:
    pen.box(_LEAF, -0.04, 0, 0.04, 3)
    pen.oval(_LEAF, 0.3, 0.85, 0.3, 0.1)
    petals = pen.random.randrange(10, 15)
    for petal in range(petals):
        cos, sin = (f(2 * math.pi * petal / petals) for f in (math.cos, math.sin))
        outline = _arc(0.48, 0, 0.32, 0.11, 2 * math.pi)
        pen.shape("white", *((x * cos - y * sin, x * sin + y * cos - 0.2) for x, y in outline))
    pen.oval("#ffc21f", 0, -0.2, 0.25)


#: By WordNet synset.
SUBJECTS: dict[str, Callable[[_Pen], None]] = {
    "n01443537": _goldfish,
    "n02782093": _balloon,
    "n04507155": _umbrella,
    "n04612504": _yawl,
    "n06874185": _traffic_light,
    "n07734744": _mushroom,
    "n07747607": _orange,
    "n11939491": _daisy,
}


def draw(synset: str, seed: str) -> Image.Image:
    """Draw a picture of a class. The same seed gives the same picture."""
    random = Random(seed)
    width, height = (side * _OVERSAMPLING for side in random.choice(_SIZES))
    hue = random.uniform(0.42, 0.68)
    sky = Image.new("RGB", (1, 2), _hue(hue, random.uniform(0.35, 0.55), 0.93))
    sky.putpixel((0, 1), _hue(hue - 0.08, 0.22, 0.95))
    image = sky.resize((width, height), Image.Resampling.BILINEAR)
    SUBJECTS[synset](_Pen(image, random))
    return image.reduce(_OVERSAMPLING)
