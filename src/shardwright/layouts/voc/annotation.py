"""Read one of Pascal VOC's XML files."""

import codecs
import json
import math
import re
from xml.etree.ElementTree import Element, ParseError, fromstring

from shardwright.errors import SetAside, SourceError
from shardwright.formats.text import decode
from shardwright.layouts import classes
from shardwright.layouts.detection.boxes import Object
from shardwright.layouts.detection.examples import POSES

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")


def parse(data: bytes, name: str, encoding: str | None) -> Element:
    """Parse a file, or raise SetAside. One that declares entities stops the build."""
    try:
        if not encoding and (declared := _DECLARED_ENCODING.match(data)):
            # Bytes that spell the declaration in ASCII are not UTF-16, whatever it says.
            encoding = codecs.lookup(declared[1].decode()).name.replace("utf-16", "utf-8")
        text = decode(data, "its annotation", encoding, has_option=True)
    except (SourceError, LookupError) as error:
        raise SetAside(str(error)) from None
    if "<!ENTITY" in text:
        raise SourceError(
            f"{name} declares XML entities, which can read other files or fill the memory. No "
            "labelling tool writes them: remove the <!DOCTYPE>, or the file."
        )
    try:
        root = fromstring(text.lstrip())
    except (ParseError, ValueError) as error:
        raise SetAside(f"its annotation is not valid XML: {error}") from None
    if root.tag != "annotation":
        raise SetAside("its XML file is no VOC annotation")
    return root


def size_of(root: Element) -> tuple[float, float] | None:
    """Read the picture's height and width. LabelImg writes 0 where it could not tell."""
    height, width = _number(root, "size/height"), _number(root, "size/width")
    return (height, width) if 0 < height < math.inf and 0 < width < math.inf else None


def object_of(element: Element) -> Object:
    """Read an object. As in TFDS, nothing is taken off its coordinates."""
    if not (label := classes.tidy(element.findtext("name") or "")):
        return {"problem": "it has no name"}
    if (box := element.find("bndbox")) is None:
        return {"problem": "it has no bndbox"}
    pose = (element.findtext("pose") or "").strip().lower()
    found = {
        "label": label,
        "bbox": tuple(_number(box, edge) for edge in ("ymin", "xmin", "ymax", "xmax")),
        "pose": POSES.index(pose if pose in POSES else "unspecified"),
        "is_truncated": _flag(element, "truncated"),
        "is_difficult": _flag(element, "difficult"),
    }
    if element.find("occluded") is not None:
        found["is_occluded"] = _flag(element, "occluded")
    pairs = element.findall("attributes/attribute")
    if attributes := {each.findtext("name", ""): each.findtext("value", "") for each in pairs}:
        found["attributes"] = json.dumps(attributes, sort_keys=True).encode()
    return found


def _number(element: Element, path: str) -> float:
    try:
        return float((element.findtext(path) or "").replace(",", "."))
    except ValueError:
        return math.nan


def _flag(element: Element, name: str) -> bool:
    return (element.findtext(name) or "").strip().lower() in ("1", "true", "yes")
