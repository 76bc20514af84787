"""`shardwright new`: write a definition to start from."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument, Option

from shardwright.catalog.scaffold import write_scaffold


def command(
    name: Annotated[str, Argument(metavar="NAME", help="Letters, digits and underscores.")],
    parent: Annotated[
        str, Option("--dir", metavar="DIR", help="Where to make the folder NAME.")
    ] = ".",
) -> None:
    """Write a working definition to start from, with its suite, test and sample data."""
    written = write_scaffold(name, Path(parent).expanduser())
    for path in written:
        print(f"Wrote {path}")
    print(f"\nPrepare it:  shardwright prepare {quote(str(written[0]))}")
    print(f"Test it:     pytest {quote(str(written[0].parent))}")
