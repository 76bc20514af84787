"""`shardwright gc`: free what builds left behind."""

from typing import Annotated

from typer import Option

from shardwright import settings
from shardwright.builds.gc import collect, old_versions
from shardwright.cli import flags
from shardwright.cli.flag_groups import with_options
from shardwright.options import Options
from shardwright.sizes import format_size
from shardwright.versions.bucket import Bucket


@with_options("data_dir", "download_dir", "publish")
def command(
    options: Options,
    free: Annotated[bool, Option("--free", help="Delete what is unneeded.")] = False,
    everything: Annotated[
        bool, Option("--all", help="Count slices and unused downloads as unneeded too.")
    ] = False,
    keep: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Count as unneeded the published versions of a dataset but for its newest N.",
        ),
    ] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Show abandoned work and unneeded downloads, and free them on request.

    Manual files, running builds and versions that the bucket lacks are never touched.
    """
    data = settings.data_dir(options.data_dir)
    downloads = settings.download_dir(data, options.download_dir)
    found = collect(data, downloads, free=free, everything=everything)
    if keep:
        bucket = Bucket(settings.bucket(data, options.publish))
        found += old_versions(data, bucket, keep, free=free)
    total = sum(item.size for item in found if item.unneeded)
    if as_json:
        items = [item._asdict() for item in found]
        for entry in items:
            entry["num_bytes"] = entry.pop("size")
        flags.print_json({"freed": free, "unneeded_bytes": total, "items": items})
        return
    for item in found:
        verdict = ("freed" if free else "can go") if item.unneeded else "kept"
        print(f"{verdict:6} {format_size(item.size):>9}  {item.kind:8}  {item.name}: {item.reason}")
    if not any(item.unneeded for item in found):
        print(f"Nothing to free in {data}.")
    elif free:
        print(f"Freed {format_size(total)}.")
    else:
        print(f"{format_size(total)} can go. Run again with --free to delete it.")
