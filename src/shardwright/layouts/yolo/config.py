"""Read what describes a YOLO dataset: Ultralytics' YAML or Darknet's .data. Nothing is run."""

import posixpath
import re
from typing import Any, NamedTuple

from shardwright.errors import SourceError, brief
from shardwright.formats.text import codec_name
from shardwright.layouts import classes
from shardwright.layouts.base import some
from shardwright.layouts.detection import paths, recognise
from shardwright.layouts.detection.files import Input
from shardwright.layouts.listing import File
from shardwright.layouts.options import Options
from shardwright.stores import store_for

_MOST_BYTES = 4_000_000
MOST_CLASSES = 100_000


class Config(NamedTuple):
    """What a dataset's description says."""

    file: File | None = None
    #: For each split, its folders or lists of pictures, as they were written.
    splits: dict[str, list[str]] = {}  # noqa: RUF012
    path: str = ""
    names: dict[int, str] = {}  # noqa: RUF012
    #: How many keypoints an object has, and how many numbers each takes.
    keypoints: tuple[int, int] | None = None


def _is_config(text: str, *, needs_splits: bool = True) -> bool:
    def has(entry: str) -> bool:
        return bool(re.search(rf"(?m)^({entry}) *[:=]", text))

    has_splits = has("train|val|valid|validation|test|path")
    is_enough = has("names|nc") if has_splits else has("names") and not needs_splits
    return is_enough and not has("(?i:data)")


def dataset_folder(location: str) -> str | None:
    """Give the folder of the dataset that a YAML file describes, or None if it is not YOLO's."""
    if store_for(location).stat(location) is None:
        return None
    data = store_for(location).read(location, 0, _MOST_BYTES)
    if not _is_config(data.decode(codec_name(data), "ignore").lstrip("\ufeff").replace("\r", "\n")):
        return None
    config, folder = _parse_yaml(File(location), data), posixpath.dirname(location)
    if "://" in location:
        return folder
    # `path` may also start at a datasets folder of Ultralytics' own, and the splits above it.
    entries = [paths.clean(entry) for found in config.splits.values() for entry in found]
    for root in (posixpath.join(folder, config.path), folder, posixpath.dirname(folder)):
        found = [posixpath.normpath(posixpath.join(root, entry)) for entry in entries]
        if found := [path for path in found if posixpath.exists(path)]:
            root = posixpath.normpath(root)
            if all(f"{path}/".startswith(f"{root}/") for path in found):
                return root
            shared = posixpath.commonpath([posixpath.dirname(path) for path in found])
            is_inner = paths.folder_of(f"{posixpath.basename(shared)}/").rest == ""
            return posixpath.dirname(shared) if is_inner else shared
    return folder


def find(files: Input, options: Options) -> Config:
    """Read the input's one description, if it has any."""
    found = files.ending_in("yaml", "yml", "data")
    found = files.chosen(options.annotations) if options.annotations else found
    starts = {file: recognise.start_of(files, file).replace("\r", "\n") for file in found}
    found = [file for file in starts if _is_config(starts[file])]
    found = found or [file for file in starts if _is_config(starts[file], needs_splits=False)]
    configs = [
        _parse_data(file, files.lines(file, options.encoding))
        if file.name.endswith(".data")
        else _parse_yaml(file, files.read(file))
        for file in found
    ]
    if any(config[1:] != configs[0][1:] for config in configs):
        raise SourceError(
            f"{files.where} holds several descriptions that differ: "
            f"{some([file.name for file in found])}. Choose one, as in "
            f"--option annotations={found[0].name}."
        )
    return configs[0] if configs else Config()


def _parse_data(file: File, lines: list[str]) -> Config:
    pairs = (line.partition("#")[0].partition("=") for line in lines)
    return Config(file, _splits({key.strip(): value.strip() for key, _, value in pairs}))


def _parse_yaml(file: File, data: bytes) -> Config:
    from shardwright.formats import yaml_file

    document = yaml_file.parse(data, file.name, error=SourceError)
    entries = document.value if isinstance(document.value, dict) else {}
    names, count = entries.get("names") or {}, entries.get("nc")
    numbered = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(numbered, dict) or not all(
        _is_count(str(number)) and isinstance(name, str) and name.strip()
        for number, name in numbered.items()
    ):
        raise document.error("it takes a list of names, or lines such as `0: cat`", "names")
    if count is not None and not (_is_count(count) and len(numbered) in (0, int(count))):
        raise document.error(f"{brief(count)} is not the number of `names`", "nc")
    shape = entries.get("kpt_shape")
    is_pair = isinstance(shape, list) and len(shape) == 2
    if shape and not (is_pair and _is_count(shape[0]) and shape[1] in ("2", "3")):
        raise document.error("it takes two numbers, as in [17, 3]", "kpt_shape")
    numbered = numbered or {number: str(number) for number in range(int(count or 0))}
    return Config(
        file,
        _splits(entries),
        paths.clean(str(entries.get("path") or ".")),
        {int(number): classes.tidy(name) for number, name in numbered.items()},
        (int(shape[0]), int(shape[1])) if shape else None,
    )


def _is_count(text: Any) -> bool:
    return isinstance(text, str) and text.isdecimal() and len(text) < len(str(MOST_CLASSES))


def _splits(entries: dict[str, Any]) -> dict[str, list[str]]:
    return {
        split: [str(each) for each in (value if isinstance(value, list) else [value])]
        for key, value in entries.items()
        if value and paths.is_split_word(key) and (split := paths.split_in(key))
    }
