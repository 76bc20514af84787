"""Datasets that need no code: folders and archives of media, manifests, and YAML definitions."""

import re
from pathlib import Path
from typing import Any

from shardwright.definition import Dataset
from shardwright.layouts import registry
from shardwright.layouts.own_data import OwnData, name_from

__all__ = ["definition_for", "derived_from", "is_definition"]


def definition_for(path: Path | str) -> type[Dataset]:
    """Make the definition for a path, pattern or gs:// URL. An instance of it reads the data."""
    location, is_file = str(path), not Path(path).is_dir()
    # Stored files hold the name of the class, and must not depend on where the data lay.
    name = "manifest" if is_file and registry.load("table").is_table(location) else "folder"
    attributes: dict[str, Any] = {"name": name, "paths": {None: location}}
    is_yaml = is_file and location.lower().endswith((".yaml", ".yml"))
    if is_yaml and (folder := registry.load("yolo").dataset_folder(location)):
        attributes |= {"paths": {None: folder}, "stated": {"annotations": (location,)}}
    elif is_yaml:
        from shardwright.layouts.yaml_file import read_definition

        attributes = {"name": name_from(location)} | read_definition(Path(path))
        if "wanted" in attributes:
            derived: type[Dataset] = registry.load("derived.dataset").definition_with(attributes)
            return derived
    return type("OwnData", (OwnData,), {"__module__": OwnData.__module__, **attributes})


def derived_from(text: str) -> type[Dataset]:
    """Make the definition for `from:PARENT`."""
    derived: type[Dataset] = registry.load("derived.dataset").definition_for(text)
    return derived


def is_definition(path: Path) -> bool:
    """Tell a YAML definition from other YAML files, without parsing it."""
    text = path.read_bytes().replace(b"\0", b"")
    return bool(re.search(rb"(^|[\r\n]|\xef\xbb\xbf|\xff\xfe)(data|from) *:", text))
