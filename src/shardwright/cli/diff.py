"""`shardwright diff`: compare two versions."""

import tempfile
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from shardwright import progress, settings
from shardwright.catalog.lookup import find_built, find_published
from shardwright.cli import flags
from shardwright.cli.columns import print_columns, printable
from shardwright.cli.flag_groups import with_options
from shardwright.errors import NotFoundError
from shardwright.options import Options
from shardwright.quality.adoption import open_profile
from shardwright.quality.findings.drift import compare, drift_blocks
from shardwright.quality.report import FORMAT_VERSION
from shardwright.quality.report.blocks import Table, Text
from shardwright.quality.summary import summarise
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version

_VERSION = "name[/config][:version], or a version's folder or gs:// URL."


@with_options("data_dir")
def command(
    before: Annotated[str, Argument(metavar="A", help=_VERSION, show_default=False)],
    after: Annotated[str, Argument(metavar="B", help=_VERSION, show_default=False)],
    options: Options,
    bucket: Annotated[
        str | None,
        Option(
            metavar="ROOT",
            help="Where to look for a version that is not in the data dir. "
            "[default: $SHARDWRIGHT_BUCKET or <data-dir>/.bucket]",
        ),
    ] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Show how B differs from A: schema, counts, distributions and examples. Changes nothing."""
    data_dir = settings.data_dir(options.data_dir)
    versions = [_find(dataset, data_dir, bucket) for dataset in (before, after)]
    with tempfile.TemporaryDirectory(prefix="shardwright-") as scratch:
        old = open_profile(versions[0], progress.console, f"{scratch}/before")
        new = open_profile(versions[1], progress.console, f"{scratch}/after")
        drift = compare(old, new, summarise(new, progress.silent).splits, progress.console)
    if as_json:
        flags.print_json({"format_version": FORMAT_VERSION, **asdict(drift)})
        return
    for block in drift_blocks(drift):
        if isinstance(block, Text):
            print(printable(block.text))
        elif isinstance(block, Table) and block.rows:
            print()
            print_columns([block.head, *block.rows])


def _find(dataset: str, data_dir: str, root: str | None) -> Version:
    try:
        return find_built(dataset, data_dir)
    except NotFoundError as error:
        try:
            return find_published(dataset, Bucket(settings.bucket(data_dir, root)))
        except (NotFoundError, ValueError):
            raise error from None
