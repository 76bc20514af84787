"""`shardwright validate`: run the quality gate on a finished version."""

from shardwright import api, quality, settings
from shardwright.builds.cluster import on_cluster
from shardwright.catalog.lookup import definition_of, find_built
from shardwright.cli import flags
from shardwright.cli.flag_groups import with_gate_options, with_options
from shardwright.engine.budget import Budget
from shardwright.engine.tuning import loading_fast
from shardwright.options import GateOptions, Options
from shardwright.quality.report import describe
from shardwright.versions.bucket import Bucket


@with_options(
    "data_dir", "deep", "publish", "workers", "memory", "executor", "beam_pipeline_options"
)
@with_gate_options
def command(
    dataset: flags.DatasetArgument,
    options: Options,
    gate: GateOptions,
    as_name: flags.AsName = None,
    as_json: flags.AsJson = False,
) -> None:
    """Compute statistics, run the quality gate and write the report. TFDS's builds work too."""
    data_dir = settings.data_dir(options.data_dir)
    version = find_built(dataset, data_dir, as_name)
    bucket = Bucket(settings.bucket(data_dir, options.publish))
    definition = definition_of(dataset, version)
    budget = Budget.of(options.memory, options.workers)
    with loading_fast():
        quality.preload()
    with on_cluster(options, version.folder):
        report = api.validate(
            version.folder, bucket, gate, definition=definition, deep=options.deep, budget=budget
        )
    if as_json:
        flags.print_json(report.to_json() | {"report": report.html_location})
    else:
        print(report.summary)
        for check in report.with_status("accepted", "warning", "info"):
            print(*describe(check), sep="\n")
        if report.passed:
            print(f"The report: {report.html_location}")
    report.raise_if_failed()
