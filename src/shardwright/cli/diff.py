"""`shardwright diff`: compare two versions."""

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
from shardwright.quality.findings.drift import compare_folders
from shardwright.quality.report import FORMAT_VERSION
from shardwright.quality.report.blocks import Table, Text
from shardwright.quality.report.changes import drift_blocks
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
    old, new = (_find(dataset, data_dir, bucket).folder for dataset in (before, after))
    drift = compare_folders(old, new, progress.console)
    if as_json:
        flags.print_json({"format_version": FORMAT_VERSION, **asdict(drift)})
        return
    for block in drift_blocks(drift):
        if isinstance(block, Text):
            print(printable(block.text))
        elif isinstance(block, Table):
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
