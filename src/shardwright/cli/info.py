"""`shardwright info`: describe a version."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from shardwright.catalog import available
from shardwright.cli import flags
from shardwright.cli.columns import print_columns, printable
from shardwright.cli.search_path import SearchPath, with_search_flags
from shardwright.errors import NotFoundError, UsageError
from shardwright.formats import documents
from shardwright.formats.names import Reference
from shardwright.publisher.extra_files import FORMAT_VERSION, PROVENANCE
from shardwright.sizes import format_size
from shardwright.versions.feature_table import read_feature_table
from shardwright.versions.manifest import describe_notes
from shardwright.versions.verdict import current_verdict
from shardwright.versions.version import Version


@with_search_flags
def command(
    dataset: flags.DatasetArgument,
    search: SearchPath,
    as_name: flags.AsName = None,
    as_json: flags.AsJson = False,
) -> None:
    """Describe a built or published version, without reading its shards."""
    try:
        version = search.find(dataset, as_name)
    except NotFoundError:
        if search.bucket or as_name or not (facts := _from_catalog(dataset)):
            raise
    else:
        facts = _from_files(version)
    if as_json:
        flags.print_json(facts)
    else:
        _show(facts)


def _from_files(version: Version) -> dict[str, Any]:
    folder, info, manifest = version.folder, version.info, version.manifest
    verdict = current_verdict(version)
    fingerprint = manifest and manifest.fingerprint()
    records = manifest.splits if manifest else {}
    facts = {
        **_about(info),
        "location": folder,
        "file_format": info.file_format,
        "fingerprint": fingerprint,
        "passed": verdict and verdict.passed,
        "accepted": verdict.accepted if verdict else [],
        "withdrawn": version.withdrawal and version.withdrawal.reason,
        "parents": [parent._asdict() for parent in manifest.parents] if manifest else [],
        "features": {leaf.name: str(leaf) for leaf in read_feature_table(folder)},
        "splits": {
            name: {
                "num_examples": split.num_examples,
                "num_shards": split.num_shards,
                "num_bytes": split.num_bytes,
                "notes": records[name].notes if name in records else {},
                "dropped": records[name].dropped if name in records else {},
            }
            for name, split in info.splits.items()
        },
        "sources": [
            asdict(source)
            for source in dict.fromkeys(s for record in records.values() for s in record.sources)
        ],
    }
    location = f"{folder}/{PROVENANCE}"
    with suppress(NotFoundError):
        data = version.read(PROVENANCE)
        with documents.parsing(data, location, newest_format=FORMAT_VERSION) as provenance:
            facts.update(provenance=provenance, sources=provenance["sources"])
    return facts


def _from_catalog(dataset: str) -> dict[str, Any] | None:
    """Give what the definition states, for a dataset that is not built yet."""
    try:
        wanted = Reference.parse(dataset)
    except UsageError:
        return None
    known = available().get(wanted.name)
    if known is None or not wanted.accepts(known.version):
        return None
    definition = known(wanted.config)
    splits = {
        name: {"num_examples": split.num_examples, "num_bytes": split.num_bytes}
        for name, split in definition.splits.items()
    }
    return {**_about(definition), "location": None, "configs": [*known.configs], "splits": splits}


def _about(dataset: Any) -> dict[str, Any]:
    names = ("description", "homepage", "license", "citation", "supervised_keys")
    return {"dataset": str(dataset.reference), **{name: getattr(dataset, name) for name in names}}


def _show(facts: dict[str, Any]) -> None:
    print(printable(f"{facts['dataset']}\n{facts['description'].strip()}".strip()), end="\n\n")
    gate = {True: "passed", False: "failed", None: "not run on these bytes"}
    rows = {
        "Location": facts["location"] or f"not built; run `shardwright prepare {facts['dataset']}`",
        "Configs": ", ".join(facts.get("configs", ())),
        "Format": facts.get("file_format"),
        "Quality gate": facts["location"] and gate[facts["passed"]],
        "Accepted failures": ", ".join(facts.get("accepted", ())),
        "Published": facts.get("provenance", {}).get("published_at"),
        "Withdrawn": facts.get("withdrawn"),
        "Fingerprint": facts.get("fingerprint"),
        "Homepage": facts["homepage"],
        "Licence": facts["license"],
    }
    parents = [("Parent", "{dataset}, {fingerprint}".format(**p)) for p in facts.get("parents", ())]
    print_columns([(title, str(value)) for title, value in rows.items() if value] + parents)
    print()
    splits = [_split_row(name, split) for name, split in facts["splits"].items()]
    print_columns([("SPLIT", "EXAMPLES", "SHARDS", "SIZE", "NOTES"), *splits])
    if features := facts.get("features"):
        print()
        print_columns([("FEATURE", "TYPE"), *features.items()])


def _split_row(name: str, split: dict[str, Any]) -> tuple[str, ...]:
    examples, size = split["num_examples"], split["num_bytes"]
    return (
        name,
        "" if examples is None else f"{examples:,}",
        str(split.get("num_shards", "")),
        "" if size is None else format_size(size),
        describe_notes(split.get("notes", {}), split.get("dropped", {})),
    )
