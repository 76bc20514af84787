"""`shardwright withdraw`: take a version back."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from shardwright import progress, settings
from shardwright.cli import flags
from shardwright.cli.columns import print_columns
from shardwright.cli.flag_groups import with_options
from shardwright.flows.launch import update_catalogue
from shardwright.formats.names import Reference
from shardwright.options import Options
from shardwright.publisher.withdraw import Withdrawn, withdraw
from shardwright.versions.bucket import Bucket


@with_options("data_dir")
def command(
    dataset: Annotated[str, Argument(metavar="NAME:VERSION", show_default=False)],
    reason: Annotated[
        str, Option(metavar="TEXT", help="Published with the marker, and shown to readers.")
    ],
    options: Options,
    bucket: Annotated[
        str | None,
        Option(
            metavar="ROOT",
            help="Where it is published. [default: $SHARDWRIGHT_BUCKET or <data-dir>/.bucket]",
        ),
    ] = None,
    erase: Annotated[
        bool, Option("--erase", help="Also delete its files, in the bucket and in the data dir.")
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Take a version out of "newest" and wildcards. Its number is never used again."""
    data_dir = settings.data_dir(options.data_dir)
    root = Bucket(settings.bucket(data_dir, bucket))
    done = withdraw(
        Reference.parse(dataset), reason, root, data_dir, erase=erase, progress=progress.console
    )
    if as_json:
        flags.print_json(asdict(done))
    else:
        _show(done, root, data_dir, erase=erase)
    if done.root:
        update_catalogue(root)


def _show(done: Withdrawn, root: Bucket, data_dir: str, *, erase: bool) -> None:
    print(f"Withdrew {done.dataset} from {done.root or data_dir}.")
    if not done.root:
        print(f"It is not published in {root}. If it is elsewhere, name that root with --bucket.")
    if not erase:
        print("Shardwright's readers now pass over it, and warn those who name it exactly.")
        print("Stock TFDS still takes it, until there is a newer version or --erase is given.")
        return
    for folder in done.erased:
        print(f"Erased {folder}")
    if done.also_in:
        print("These versions hold some of the same examples:")
        rows = [(folder, f"{count:,}") for folder, count in done.also_in.items()]
        print_columns([("LOCATION", "EXAMPLES"), *rows])
    print("Copies on other machines, and its reports in Prefect, are not erased.")
