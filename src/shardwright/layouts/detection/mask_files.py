"""Mask files: what their numbers or colours stand for, and how one is laid on its picture."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import SetAside, SourceError, brief
from shardwright.features import LabeledImage
from shardwright.features.image import exactly
from shardwright.features.images.base import Header, check_size
from shardwright.features.images.header import Geometry, header_of
from shardwright.features.images.orientation import turn_array
from shardwright.features.media.content import Content, read_all
from shardwright.layouts import classes
from shardwright.layouts.detection import geometry, paths, recognise
from shardwright.layouts.detection.boxes import Note
from shardwright.layouts.detection.files import Input
from shardwright.layouts.listing import File

CLASS_MASK, INSTANCE_MASK = "segmentation_mask", "instance_mask"
_TABLES = ("labelmap.txt", "class_dict.csv", "_classes.csv", "classes.txt", "class_names.txt")
_SURVEYED = 200


class MaskKind(NamedTuple):
    """What holds for all masks of one feature."""

    names: list[str]
    #: The class number of each colour, written as 0xRRGGBB.
    colours: dict[int, int]
    dtype: str = "uint8"

    def feature(self) -> LabeledImage:
        """Make the feature that stores such masks."""
        feature = LabeledImage(labels=self.names or None, dtype=np.dtype(self.dtype))
        feature.is_payload = False  # Equal pictures are duplicates, whatever their masks.
        return feature


def read_table(files: Input, encoding: str | None) -> tuple[MaskKind, list[File]]:
    """Read the names and colours of the classes, and list the files that gave them."""
    texts = files.ending_in("txt", "csv")
    for name in _TABLES:
        if found := [file for file in texts if paths.base_of(file.name).lower() == name]:
            kinds = [_parse_table(file, files.lines(file, encoding)) for file in found]
            if any(kind != kinds[0] for kind in kinds):
                raise SourceError(
                    f"The files {name} in {files.where} differ, so a number in a mask would stand "
                    "for two classes. Make them equal."
                )
            return kinds[0], found
    return MaskKind([], {}), []


def _parse_table(file: File, lines: list[str]) -> MaskKind:
    """Read lines of `name:r,g,b::` (CVAT), `name,r,g,b`, `number,name` (Roboflow) or `name`."""
    names: dict[int, str] = {}
    colours = {}
    is_csv = file.name.lower().endswith(".csv")
    for line in lines:
        cells = [cell.strip() for cell in next(csv.reader([line[:4096]]))] if is_csv else []
        if line.startswith("#") or (is_csv and not any(map(str.isdecimal, cells))):
            continue
        number, name = len(names), line.partition(":")[0]
        colour = re.fullmatch(r"(.*?)[:,] *(\d{1,3}), *(\d{1,3}), *(\d{1,3})(:.*)?", line)
        if colour:
            name = cells[0] if is_csv else colour[1]
            colours[int(colour[2]) << 16 | int(colour[3]) << 8 | int(colour[4])] = number
        elif len(cells) == 2 and cells[0].isdecimal():
            number, name = int(cells[0][:9]), cells[1]
        elif is_csv:
            name = ""
        if not name.strip() or number in names or number > 0xFFFF:
            raise SourceError(
                f"{file.name} has the line {brief(line)}, which names no new class. Write "
                "`name,red,green,blue` or `number,name`."
            )
        if name != "__ignore__":  # LabelMe's name for pixels of no class.
            names[number] = classes.tidy(name)
    every = [names.get(number, str(number)) for number in range(max(names, default=-1) + 1)]
    return MaskKind(every, colours)


def voc_colours() -> dict[int, int]:
    """Give the number of each colour in Pascal VOC's palette, which deals its bits to R, G, B."""
    return {
        sum((number >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8)): number
        for number in range(256)
    }


def survey(files: Input, masks: Sequence[File], kind: MaskKind) -> MaskKind:
    """Choose the dtype from a sample of the masks, and refuse colours that nothing explains."""
    is_deep = len(kind.names) > 256
    is_coloured: list[bool] = []
    for content in files.contents(recognise.sample(masks, _SURVEYED)):
        with suppress(SetAside):  # The build sets it aside.
            header = header_of(content)
            is_deep = is_deep or header.bits > 8
            if not kind.colours and len(is_coloured) < 8:
                is_coloured.append(_has_colours(_pixels(content, header)))
    if sum(is_coloured) > len(is_coloured) / 2:
        raise SourceError(
            f"The masks in {files.where}, such as {masks[0].name}, hold colours and not class "
            "numbers. Add a labelmap.txt with a line such as `road:128,64,128` for each class. If "
            "they are photos, state the layout, as in --option layout=label."
        )
    return kind._replace(dtype="uint16" if is_deep else "uint8")


def fitted(
    content: Content | None,
    kind: MaskKind,
    picture: Geometry,
    drawn_on: str | None,
    notes: list[Note],
) -> Any:
    """Give a mask that lies on the upright picture. Where there is none, no pixel has a class."""
    dtype = np.dtype(kind.dtype)
    if content is None:
        check_size(picture.height, picture.width)
        return np.full(picture.upright_size, np.iinfo(dtype).max, dtype)
    try:
        header = header_of(content)
    except SetAside as error:
        raise SetAside(f"its mask: {error}") from None
    size = Geometry(header.height, header.width, header.orientation).upright_size
    if size not in (picture[:2], picture.upright_size):
        raise SetAside(
            f"it is {picture.width} x {picture.height}, but its mask is {size[1]} x {size[0]}"
        )
    drawn_on = "upright" if header.orientation != 1 else drawn_on
    orientation = geometry.turn_needed(picture, size, drawn_on, "stored", notes)
    if header.format == "jpeg":
        notes.append(("flagged", CLASS_MASK, "it is a JPEG, which blurs class numbers"))
    has_colours = bool(kind.colours) and header.mode.startswith("RGB")
    if orientation == 1 and not has_colours:
        return content
    pixels = _pixels(content, header)
    numbers = _numbers(pixels, kind) if has_colours or _has_colours(pixels) else pixels[..., 0]
    numbers = turn_array(exactly(numbers, dtype, header), header.orientation)
    return turn_array(numbers, orientation)


def _pixels(content: Content, header: Header) -> NDArray[Any]:
    from shardwright.features.images import lossless

    check_size(header.height, header.width)
    return lossless.decode(read_all(content), header, as_numbers=True)


def _has_colours(pixels: NDArray[Any]) -> bool:
    return pixels.shape[2] > 2 and bool((pixels[..., 1:3] != pixels[..., :1]).any())


def _numbers(pixels: NDArray[Any], kind: MaskKind) -> NDArray[Any]:
    wide = pixels.astype(np.uint32)
    found, places = np.unique(
        wide[..., 0] << 16 | wide[..., 1] << 8 | wide[..., 2], return_inverse=True
    )
    unknown = [colour for colour in found.tolist() if colour not in kind.colours]
    if unknown and not _has_colours(pixels):
        return pixels[..., 0]  # Class numbers, saved in three equal channels.
    if unknown:
        raise SetAside(f"its mask has the colour #{unknown[0]:06x}, which stands for no class")
    return np.array([kind.colours[c] for c in found.tolist()])[places].reshape(pixels.shape[:2])
