"""`shardwright plan`: show what a build would do."""

import typer

from shardwright import api
from shardwright.builds import plan_text
from shardwright.builds.preflight import preflight
from shardwright.cli.flag_groups import with_options
from shardwright.cli.flags import AsJson, DatasetArgument, print_json
from shardwright.options import Options


@with_options()
def command(dataset: DatasetArgument, options: Options, as_json: AsJson = False) -> None:
    """Show what a build would fetch, read and write, and the disk and memory it needs."""
    plan = api.plan(dataset, options)
    needs = preflight(plan)
    if as_json:
        print_json(plan_text.to_json(plan, needs))
    else:
        print(plan_text.describe(plan, needs))
    raise typer.Exit(1 if needs.problems else 0)
