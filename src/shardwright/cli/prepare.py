"""`shardwright prepare`: run the main flow."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from shardwright.builds import result
from shardwright.cli.flag_groups import with_gate_options, with_options
from shardwright.cli.flags import AsJson, DatasetArgument, print_json
from shardwright.flows.launch import run_prepare
from shardwright.options import GateOptions, Options

if TYPE_CHECKING:
    from shardwright.flows.prepare import Prepared


@with_options()
@with_gate_options
def command(
    dataset: DatasetArgument, options: Options, gate: GateOptions, as_json: AsJson = False
) -> None:
    """Build, validate and publish a dataset, as a Prefect flow."""
    prepared = run_prepare(dataset, options, **asdict(gate))
    if as_json:
        built = result.BuildResult(prepared.location, prepared.outcome)
        print_json(result.to_json(built) | asdict(prepared))
    else:
        show(prepared)


def show(prepared: "Prepared") -> None:
    """Print what a run built, the gate's verdict, and where the version and its report are."""
    print(result.describe(result.BuildResult(prepared.location, prepared.outcome)))
    print(prepared.quality)
    print(prepared.message)
    print(f"The report: {prepared.report}")
    if prepared.report_url:
        print(f"In the Prefect UI: {prepared.report_url}")
    if prepared.catalogue_url:
        print(f"The catalogue: {prepared.catalogue_url}")
