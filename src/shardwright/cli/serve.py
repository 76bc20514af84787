"""`shardwright serve`: run the Prefect UI and the deployments."""

import os
from typing import Annotated

from typer import Option

from shardwright import settings
from shardwright.cli.flag_groups import with_options
from shardwright.flows.serve import serve
from shardwright.options import Options


@with_options("data_dir", "publish")
def command(
    options: Options,
    schedule: Annotated[
        str | None,
        Option(metavar="FILE", help="Also run refresh and audit, as this schedule file says."),
    ] = None,
    port: Annotated[
        int,
        Option(
            min=0, max=65535, metavar="N", help="For the server, if none is set. 0 takes any port."
        ),
    ] = 4200,
) -> None:
    """Start the Prefect UI, and run a prepare/NAME deployment for each dataset."""
    # Every run inherits these, the scheduled ones too.
    inherited = {"SHARDWRIGHT_DATA_DIR": options.data_dir, "SHARDWRIGHT_BUCKET": options.publish}
    for name, given in inherited.items():
        if given:
            os.environ[name] = settings.location(given)
    serve(schedule, port)
