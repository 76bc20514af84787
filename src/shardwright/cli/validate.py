"""`shardwright validate`: run the quality gate on a finished version."""

from pathlib import Path

from shardwright import api, catalog, quality, settings
from shardwright.catalog import registry
from shardwright.catalog.lookup import find_built
from shardwright.cli import flags
from shardwright.cli.flag_groups import with_gate_options, with_options
from shardwright.definition import Dataset
from shardwright.engine.tuning import loading_fast
from shardwright.formats.names import is_definition_file
from shardwright.options import GateOptions, Options
from shardwright.quality.report import describe
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version


@with_options("data_dir", "deep", "publish")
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
    definition = _definition(dataset, version)
    with loading_fast():
        quality.preload()
    report = api.validate(version.folder, bucket, gate, definition=definition, deep=options.deep)
    if as_json:
        flags.print_json(report.to_json() | {"report": report.html_location})
    else:
        print(report.summary)
        for check in report.with_status("accepted", "warning", "info"):
            print(*describe(check), sep="\n")
        if report.passed:
            print(f"The report: {report.html_location}")
    report.raise_if_failed()


def _definition(dataset: str, version: Version) -> Dataset | None:
    """Find the version's definition, if the argument or the manifest leads to it."""
    if (manifest := version.manifest) is None:
        return None
    if is_definition_file(dataset) or registry.definition_in(Path(dataset)):
        return catalog.resolve(dataset, as_name=manifest.name)
    if not registry.find(manifest.definition):
        return None
    # A namesake of the file that was built must not take that one's suite away.
    found = catalog.resolve(manifest.definition, as_name=manifest.name)
    return found if found.expectations else None
