"""Which optional parts are installed, and how to install one that is not.

The reader distribution (packaging/reader) has all the source and few of the dependencies. So what
works is told by the libraries that are there, whichever distribution brought them.
"""

from functools import cache
from importlib.util import find_spec

from shardwright.errors import NotInstalledError

#: For each extra, the module that it brings.
EXTRAS = {
    "array-record": "array_record",
    "beam": "apache_beam",
    "parquet": "pyarrow",
    "tensorflow": "tensorflow",
    "tfds": "tensorflow_datasets",
    "video": "av",
}
#: Modules of the libraries that only the full distribution requires.
FULL = (
    "prefect", "great_expectations", "av", "cloudpickle", "filelock", "httpx", "jinja2", "openpyxl",
    "pandas", "pi_heif", "pyarrow", "pydantic", "tensorflow_metadata", "typer", "uvicorn", "yaml",
)  # fmt: skip


@cache
def is_full() -> bool:
    """Tell whether the libraries for building, validating and publishing are installed."""
    return all(map(find_spec, FULL))


def needs_full(what: str) -> str:
    """Say that `what` is beyond the reader, and what to install."""
    return (
        f"{what} needs the full Shardwright, and only the reader's libraries are installed. In a "
        "clone of Shardwright, run `pip install .`"
    )


def require_full(what: str) -> None:
    """Raise NotInstalledError if only the reader is installed."""
    if not is_full():
        raise NotInstalledError(needs_full(what))


def require_extra(extra: str, what: str) -> None:
    """Raise NotInstalledError unless the library that an extra brings is installed."""
    if not find_spec(EXTRAS[extra]):
        # The advice is a path, since a package index would give nothing, or a stranger's package.
        project = "." if is_full() else "./packaging/reader"
        raise NotInstalledError(
            f"{what} needs {EXTRAS[extra]}, which is not installed. In a clone of Shardwright, run "
            f"`pip install '{project}[{extra}]'`"
        )
