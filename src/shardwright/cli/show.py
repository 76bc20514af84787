"""`shardwright show`: write a page of examples."""

import os
import tempfile
from typing import Annotated

from typer import Option

from shardwright.cli import flags
from shardwright.cli.search_path import SearchPath, with_search_flags
from shardwright.show import MAX_EXAMPLES, show_examples

_SPLIT = Option(metavar="SPLIT", help="Only this split or slice, such as test or 'train[:1%]'.")
_CLASS = Option("--class", metavar="NAME", help="Only examples of this class. Repeatable.")
_KEY = Option("--key", metavar="KEY", help="Only the example with this key. Repeatable.")
_FINDING = Option(metavar="FAULT", help="Only examples with this fault, such as leaks or blurred.")
_WHERE = Option(metavar="CONDITION", help="Only examples that meet it, as in 'image.width < 64'.")
_LIMIT = Option(metavar="N", min=1, max=MAX_EXAMPLES, help="How many of each split, or finding.")
_OUTPUT = Option(metavar="FILE", help="Where to write it. [default: the temporary folder]")


@with_search_flags
def command(
    dataset: flags.DatasetArgument,
    search: SearchPath,
    as_name: flags.AsName = None,
    split: Annotated[str | None, _SPLIT] = None,
    classes: Annotated[list[str] | None, _CLASS] = None,
    keys: Annotated[list[str] | None, _KEY] = None,
    finding: Annotated[str | None, _FINDING] = None,
    where: Annotated[str | None, _WHERE] = None,
    limit: Annotated[int, _LIMIT] = 48,
    output: Annotated[str | None, _OUTPUT] = None,
) -> None:
    """Write a page of examples, which opens offline, and print its path."""
    version = search.find(dataset, as_name)
    page = show_examples(
        version.folder,
        rows=limit,
        cols=1,
        split=split,
        classes=classes or (),
        keys=keys or (),
        finding=finding,
        where=where,
    )
    if output is None:
        descriptor, output = tempfile.mkstemp(".html", f"shardwright-{version.reference.name}-")
        os.close(descriptor)
    page.save(output := os.path.abspath(os.path.expanduser(output)))
    print(output)
