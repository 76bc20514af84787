"""Rules for the source: how its modules import each other, and that each says its job."""

import ast
import graphlib
from functools import cache
from pathlib import Path

import pytest

import shardwright
from shardwright import installed

#: Libraries that take long to import, or are optional. Only these may be put off until needed.
HEAVY = {
    "apache_beam", "array_record", "av", "charset_normalizer", "cloudpickle", "filelock", "google",
    "cykooz_resizer",
    "great_expectations", "httpx", "jinja2", "openpyxl", "pandas", "pi_heif", "PIL", "prefect",
    "psutil", "pyarrow", "pydantic", "simplejpeg", "tensorflow", "tensorflow_datasets",
    "tensorflow_metadata", "tqdm", "uvicorn", "yaml",
}  # fmt: skip
#: Where the reader ends. What lies beyond needs the full distribution, and is put off too.
DOORS = {
    ("shardwright.__main__", "shardwright.cli.main"),
    ("shardwright.loader.find", "shardwright.builds.on_demand"),
    ("shardwright.notebook", "shardwright.notebook.steps"),
}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def parse_package(folder, name):
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py":
            yield f"{name}.{path.stem}".removesuffix(".__init__"), ast.parse(path.read_text())
        elif (path / "__init__.py").exists():
            yield from parse_package(path, f"{name}.{path.name}")


MODULES = dict(parse_package(Path(shardwright.__file__).parent, "shardwright"))
AREAS = sorted({name.split(".")[1] for name in MODULES if "." in name})


def imports(node, *, late=False):
    """Each module imported below `node`, and whether that happens inside a function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from ((alias.name, late) for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            inner = (f"{child.module}.{alias.name}" for alias in child.names)
            yield from ((name if name in MODULES else child.module, late) for name in inner)
        elif not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from imports(child, late=late or isinstance(child, FUNCTIONS))


@cache
def heavy_libraries(name):
    """Those that importing a module loads at once."""
    if name not in MODULES:
        return HEAVY & {name.partition(".")[0]}
    return set().union(*(heavy_libraries(n) for n, late in imports(MODULES[name]) if not late))


def modules_in(area):
    return {name: tree for name, tree in MODULES.items() if name.split(".")[1:2] == [area]}


def test_no_import_circle():
    graph = {name: {other for other, _ in imports(tree)} for name, tree in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > len(MODULES)


@pytest.mark.slow
@pytest.mark.parametrize("area", AREAS)
def test_only_heavy_libraries_are_imported_inside_functions(area):
    needless = [
        f"{name} imports {other}"
        for name, tree in modules_in(area).items()
        for other, late in imports(tree)
        if late
        and (name, other) not in DOORS
        and not heavy_libraries(other) - heavy_libraries(name)
    ]
    assert needless == []


def test_the_reader_imports_only_its_own_libraries_and_none_of_the_build_side():
    areas = ("__main__", "loader", "read", "stores", "features", "torch", "decode")
    waiting, reached = [name for area in areas for name in modules_in(area)], set()
    at_once = set()
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            for other, late in imports(MODULES[name]) if name in MODULES else ():
                waiting += [] if late and (name, other) in DOORS else [other]
                at_once |= set() if late else {(name, other.partition(".")[0])}
    build_side = {"api", "builds", "catalog", "cli", "engine", "layouts", "publisher", "quality"}
    assert reached.isdisjoint(name for area in build_side for name in modules_in(area))
    assert {pair for pair in at_once if pair[1] in installed.FULL} == {
        ("shardwright.formats.parquet", "pyarrow")
    }


@pytest.mark.parametrize("area", AREAS)
def test_modules_and_their_public_functions_and_classes_have_docstrings(area):
    bare = [
        f"{name} {getattr(node, 'name', '')}"
        for name, tree in modules_in(area).items()
        for node in (tree, *tree.body)
        if node is tree or (isinstance(node, (*FUNCTIONS, ast.ClassDef)) and node.name[0] != "_")
        if not ast.get_docstring(node)
    ]
    assert bare == []
