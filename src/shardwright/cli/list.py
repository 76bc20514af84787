"""`shardwright list`: list versions and definitions."""

import textwrap
from typing import Any

from shardwright.catalog import available
from shardwright.cli import flags
from shardwright.cli.columns import print_columns
from shardwright.cli.search_path import SearchPath, with_search_flags
from shardwright.errors import DamagedError
from shardwright.formats.names import Reference
from shardwright.sizes import format_size
from shardwright.versions.data_dir import incomplete_dir
from shardwright.versions.finder import all_versions
from shardwright.versions.verdict import current_verdict
from shardwright.versions.version import Version

_VERDICTS = {True: "passed", False: "refused", None: "not validated"}


@with_search_flags
def command(search: SearchPath, as_json: flags.AsJson = False) -> None:
    """List the versions in the data dir or in a bucket, and the datasets that can be built."""
    parents = (search.parent, incomplete_dir(search.parent))
    versions = [_version(parent, each) for parent in parents for each in all_versions(parent)]
    catalog: list[dict[str, Any]] = [
        {"name": name, "version": d.version, "configs": [*d.configs], "description": d.description}
        for name, d in sorted(available().items())
    ]
    if as_json:
        flags.print_json({"location": search.parent, "versions": versions, "catalog": catalog})
        return
    where = f"published in {search.bucket}" if search.bucket else f"built in {search.parent}"
    if versions:
        print(f"Versions {where}:")
        print_columns(
            [("DATASET", "VERDICT", "EXAMPLES", "SIZE", "SPLITS"), *map(_version_row, versions)]
        )
    else:
        print(f"Nothing is {where}.")
    if catalog and not search.bucket:
        print("\nDatasets that `shardwright prepare NAME` can make:")
        print_columns([("NAME", "VERSION", "CONFIGS", "ABOUT"), *map(_catalog_row, catalog)])


def _version(parent: str, reference: Reference) -> dict[str, Any]:
    version = Version(f"{parent}/{reference.path}")
    entry = {"dataset": str(reference), "location": version.folder}
    try:
        splits, verdict = version.info.splits.values(), current_verdict(version)
        return {
            **entry,
            "splits": {split.name: {"num_examples": split.num_examples} for split in splits},
            "num_bytes": sum(split.num_bytes for split in splits),
            "passed": verdict and verdict.passed,
            "withdrawn": version.withdrawal and version.withdrawal.reason,
        }
    except DamagedError as error:
        return {**entry, "problem": str(error)}


def _version_row(entry: dict[str, Any]) -> tuple[str, ...]:
    if "problem" in entry:
        return (entry["dataset"], "damaged: see `shardwright verify`", "", "", "")
    state = "withdrawn" if entry["withdrawn"] else _VERDICTS[entry["passed"]]
    examples = f"{sum(split['num_examples'] for split in entry['splits'].values()):,}"
    size = format_size(entry["num_bytes"])
    return (entry["dataset"], state, examples, size, ", ".join(entry["splits"]))


def _catalog_row(entry: dict[str, Any]) -> tuple[str, ...]:
    configs = textwrap.shorten(", ".join(entry["configs"]), 24, placeholder=" ...")
    about = textwrap.shorten(entry["description"], 52, placeholder=" ...")
    return (entry["name"], entry["version"], configs, about)
