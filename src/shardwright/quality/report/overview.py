"""The report's sections: the splits and samples, then the findings', then how to load it."""

import json

from shardwright.quality.findings.base import Result
from shardwright.quality.profile import Profile
from shardwright.quality.report.blocks import Block, Code, Gallery, Section, Table, format_value
from shardwright.quality.tables import Tables
from shardwright.sizes import format_size


def make_sections(
    profile: Profile,
    results: list[Result],
    tables: Tables,
    samples: Gallery | None,
    *,
    passed: bool,
) -> list[Section]:
    """Put the sections in order, leaving out empty tables and empty sections."""
    sections: dict[str, list[Block]] = {
        "Splits": [_splits(tables)],
        "Samples": [samples] if samples and samples.groups else [],
    }
    for result in results:
        blocks = sections.setdefault(result.title, [])
        blocks += [block for block in result.blocks if not isinstance(block, Table) or block.rows]
    if passed:
        sections["Load it"] = [Code(_load_snippet(profile))]
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]


def _splits(tables: Tables) -> Table:
    counts = [
        column
        for column in ("set_aside", "dropped", "repaired", "duplicates", "leaked")
        if any(row.values.get(column) for row in tables["splits"])
    ]
    rows = [
        [
            row.subject,
            *(format_value(row.values[column]) for column in ("examples", "shards")),
            format_size(row.values["bytes"]),
            *(format_value(row.values.get(column, 0)) for column in counts),
        ]
        for row in tables["splits"]
    ]
    head = ["Split", "Examples", "Shards", "Size"]
    head += [column.replace("_", " ").capitalize() for column in counts]
    return Table(head, rows, range(1, len(head)))


def _load_snippet(profile: Profile) -> str:
    manifest, sizes = profile.manifest, profile.sizes
    split = next(iter(manifest.partial or (["train"] if "train" in sizes else sizes)))
    arguments = f"{json.dumps(str(manifest.reference))}, split={json.dumps(split)}"
    if manifest.partial is None:
        arguments += ", try_gcs=True"
    return f"import shardwright\n\nexamples = shardwright.load({arguments})"
