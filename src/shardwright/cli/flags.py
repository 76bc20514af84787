"""Flags that several commands share."""

import json
from typing import Annotated

from typer import Argument, Option

DatasetArgument = Annotated[
    str,
    Argument(
        metavar="DATASET",
        help="name[/config][:version], a definition file, an image folder or a manifest file.",
        show_default=False,
    ),
]
AsName = Annotated[
    str | None, Option("--as", metavar="NAME", help="The name that it was built under.")
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def print_json(document: object) -> None:
    """Print a command's result for programs."""
    print(json.dumps(document, indent=2))
