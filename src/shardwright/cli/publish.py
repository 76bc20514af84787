"""`shardwright publish`: publish a validated version."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from shardwright import api, settings
from shardwright.builds.cluster import on_cluster
from shardwright.catalog.lookup import find_built
from shardwright.cli import flags
from shardwright.cli.flag_groups import with_options
from shardwright.errors import UsageError
from shardwright.formats import names
from shardwright.options import Options
from shardwright.publisher import claims
from shardwright.sizes import format_size
from shardwright.versions.bucket import Bucket


@with_options("data_dir", "publish", "executor", "beam_pipeline_options")
def command(
    dataset: flags.DatasetArgument,
    options: Options,
    as_name: flags.AsName = None,
    release_claim: Annotated[
        bool,
        Option(
            "--release-claim",
            help="Publish nothing; remove the claim and the files of a publish that was given up.",
        ),
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Publish a built and validated version, once and for good."""
    data_dir = settings.data_dir(options.data_dir)
    root = settings.bucket(data_dir, options.publish)
    if release_claim:
        reference = _exact(dataset, as_name, data_dir)
        released = claims.release_claim(Bucket(root), reference)
        result = {"dataset": str(reference), "root": root, "released": released}
        done = "Released the claim" if released else "There is no claim"
        line = f"{done} on {reference} in {root}."
    else:
        folder = find_built(dataset, data_dir, as_name).folder
        with on_cluster(options, folder):
            published = api.publish(folder, root)
        result = asdict(published)
        line = f"Published {published.location} ({format_size(published.bytes_uploaded)} new)."
        if published.no_op:
            line = f"Nothing to do: {published.location} already holds the same content."
    if as_json:
        flags.print_json(result)
    else:
        print(line)


def _exact(dataset: str, as_name: str | None, data_dir: str) -> names.Reference:
    """Give the version meant. A machine that never built it may release its claim by name."""
    try:
        named = names.Reference.parse(dataset).renamed(as_name)
    except UsageError:
        named = None
    if named and named.version:
        return named
    return find_built(dataset, data_dir, as_name).reference
