"""The files that `shardwright new` writes."""

from importlib.resources import files
from pathlib import Path
from string import Template

from shardwright.catalog import registry
from shardwright.errors import UsageError, brief
from shardwright.formats.names import Reference

_TEMPLATES = {
    "{name}.py": "definition.txt",
    "expectations.yaml": "expectations.txt",
    "test_{name}.py": "test.txt",
    "data/train.csv": "train.txt",
    "data/test.csv": "held_out.txt",
}


def write_scaffold(name: str, parent: Path) -> list[Path]:
    """Write a definition with its suite, test and data into a new folder, and list the files."""
    if Reference.parse(name) != Reference(name):
        raise UsageError(f"Give a name without a config or a version, not {brief(name)}.")
    if name in registry.built_in_names():
        raise UsageError(f"{name} is a built-in dataset. Choose another name, such as my_{name}.")
    paths = {parent / name / file.format(name=name): text for file, text in _TEMPLATES.items()}
    if taken := next((path for path in paths if path.exists()), None):
        raise UsageError(f"{taken} is there already. Choose another name or --dir, or remove it.")
    class_name = f"{name.title().replace('_', '')}Dataset"
    for path, template in paths.items():
        text = files(__name__).joinpath(template).read_text("utf-8")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(name=name, class_name=class_name), "utf-8")
    return list(paths)
