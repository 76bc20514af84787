"""Definitions in Python files that belong to no installed package."""

import ast
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from xxhash import xxh3_64_hexdigest

from shardwright.definition import Dataset
from shardwright.errors import DefinitionError, ShardwrightError

_TFDS_BASES = ("GeneratorBasedBuilder", "BeamBasedBuilder", "DatasetBuilder")

#: Folders that were added to sys.path, and the modules that the last definition took from its own.
_folders: list[str] = []
_neighbours: set[str] = set()
_neighbour_files: dict[str, list[str]] = {}


def file_of(definition: type[Dataset]) -> str:
    """Give the file that defines a class, or nothing if it has none."""
    return getattr(sys.modules.get(definition.__module__), "__file__", None) or ""


def own_code_files(dataset: Dataset) -> list[Path]:
    """List the user's files behind a definition: its classes', then their imports from beside."""
    modules = [cls.__module__ for cls in type(dataset).__mro__]
    files = [getattr(sys.modules.get(module), "__file__", None) for module in modules]
    files += [file for module in modules for file in _neighbour_files.get(module, ())]
    paths = dict.fromkeys(Path(file) for file in files if file)
    return [path for path in paths if Path(__file__).parents[1] not in path.parents]


@contextmanager
def errors_as_lines_of(file: str) -> Iterator[None]:
    """Turn an exception from a user's code into a message with its file and line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ShardwrightError) and not isinstance(error, DefinitionError):
            raise
        if isinstance(error, SyntaxError):
            where = f"{error.filename or file}, line {error.lineno or 1}"
            raise DefinitionError(f"{where}: {error.msg}.") from None
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        is_ours = isinstance(error, DefinitionError)
        if Path(__file__).parents[1] in Path(file).parents or (is_ours and not frames):
            raise
        where = f"{file}, line {frames[-1].lineno}" if frames else file
        cause = error if is_ours else f"{type(error).__name__}: {error}"
        code = f"\n    {frames[-1].line}" if frames and frames[-1].line else ""
        raise DefinitionError(f"{where}: {cause}{code}") from None


def classes_in(path: Path) -> list[ast.ClassDef]:
    """List the classes with bases that a file defines, without running it."""
    with errors_as_lines_of(str(path)):
        tree = ast.parse(path.read_bytes(), str(path))
    return [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.bases]


def defines_tfds_builder(path: Path) -> bool:
    """Tell whether a file defines a TFDS builder. Importing it would load TensorFlow."""
    for node in classes_in(path):
        bases = [ast.unparse(base) for base in node.bases]
        methods = {item.name for item in node.body if isinstance(item, ast.FunctionDef)}
        if "_split_generators" in methods or any(
            base.endswith(_TFDS_BASES) or base.startswith(("tfds.", "tensorflow_datasets."))
            for base in bases
        ):
            return True
    return False


def definitions_of(module: ModuleType) -> list[type[Dataset]]:
    """List the named definitions in a module, or in a package's own modules."""
    found = {
        value: None
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Dataset)
        and f"{value.__module__}.".startswith(f"{module.__name__}.")
    }
    return [definition for definition in found if definition.name] or list(found)


def load(path: Path) -> ModuleType:
    """Run the file. Its code and its neighbours' travel to workers by value, not by import."""
    import cloudpickle

    module = ModuleType(f"shardwright_definition_{xxh3_64_hexdigest(bytes(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    _make_importable(str(path.parent))
    before = set(sys.modules)
    try:
        with errors_as_lines_of(str(path)):
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        _neighbours.update(n for n in set(sys.modules) - before if _lies_in(path.parent, n))
    for name in (module.__name__, *_neighbours):
        cloudpickle.register_pickle_by_value(sys.modules[name])
    files = (getattr(sys.modules[name], "__file__", None) for name in sorted(_neighbours))
    _neighbour_files[module.__name__] = [file for file in files if file]
    return module


def load_with_files(path: Path) -> tuple[ModuleType, list[Path]]:
    """Run the file, and list it with what it imports from beside it."""
    module = load(path)
    return module, [path, *map(Path, _neighbour_files[module.__name__])]


def _make_importable(folder: str) -> None:
    """Put a folder on sys.path: after installed packages, before other definitions' folders."""
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)
    if folder in _folders or folder not in sys.path:
        _folders[:] = [folder, *(other for other in _folders if other != folder)]
        sys.path[:] = [entry for entry in sys.path if entry not in _folders] + _folders
    sys.path_importer_cache.pop(folder, None)


def _lies_in(folder: Path, module: str) -> bool:
    name = module.partition(".")[0]
    top = vars(sys.modules.get(name) or sys)
    places = top.get("__path__") or [top.get("__file__")]
    return name != "shardwright" and any(
        place in (str(folder / name), str(folder / f"{name}.py")) for place in places
    )
