"""Datasets that need no code: folders and archives of media, manifests, and YAML definitions."""

from pathlib import Path
from typing import Any

from shardwright.errors import DefinitionError
from shardwright.layouts import tables, yaml_file
from shardwright.layouts.base import OwnData, name_from
from shardwright.layouts.folders import Folder
from shardwright.layouts.manifests import Manifest
from shardwright.layouts.yaml_file import is_definition

__all__ = ["definition_for", "is_definition"]


def definition_for(path: Path) -> type[OwnData]:
    """Reads no data: that happens when the class is instantiated."""
    attributes: dict[str, Any] = {"data": {None: path}}
    if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
        attributes = {"name": name_from(path)} | yaml_file.read(path)
    are_tables = [tables.is_table(file) for file in attributes["data"].values()]
    if None not in attributes["data"] and not all(are_tables):
        raise DefinitionError(
            f"In {path}, `data` gives a path for each split, so each must be a manifest. For "
            "folders, name the one folder that holds the splits."
        )
    base = Manifest if all(are_tables) else Folder
    return type(base.__name__, (base,), {"__module__": base.__module__, **attributes})
