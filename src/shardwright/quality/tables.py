"""The small tables about the dataset, its splits, features and classes, which findings fill."""

import math
from dataclasses import dataclass, field
from typing import Any

from shardwright.quality.findings.base import Result
from shardwright.quality.findings.registry import FINDINGS

#: The columns that identify a row. The length of a row's key therefore tells its table.
KEY_COLUMNS = {
    "dataset": [],
    "splits": ["split"],
    "features": ["split", "feature"],
    "classes": ["split", "feature", "class"],
}
COLUMNS = {
    table: key + [column for finding in FINDINGS for column in finding.COLUMNS.get(table, [])]
    for table, key in KEY_COLUMNS.items()
}

_MAX_JSON_ROWS = 20_000


@dataclass
class TableRow:
    """One row of a table. A column that it lacks does not apply, and the gate passes over it."""

    #: What the row is about, such as "train (label)".
    subject: str
    values: dict[str, Any]
    #: By column, the first keys or names that the value counts.
    offenders: dict[str, list[str]] = field(default_factory=dict)


Tables = dict[str, list[TableRow]]


def make_tables(results: list[Result]) -> Tables:
    """Gather the findings' cells into rows."""
    tables: Tables = {table: [] for table in KEY_COLUMNS}
    rows: dict[tuple[str, ...], TableRow] = {}
    for result in results:
        for key, column, value, offenders in result.cells:
            if key not in rows:
                table = list(KEY_COLUMNS)[len(key)]
                subject = f"{key[0]} ({' '.join(key[1:])})" if key[1:] else "".join(key)
                rows[key] = TableRow(subject, dict(zip(KEY_COLUMNS[table], key, strict=True)))
                tables[table].append(rows[key])
            values = rows[key].values
            values[column] = values[column] + value if column in values else value
            if offenders:
                rows[key].offenders.setdefault(column, []).extend(offenders)
    return tables


def remedy_for(table: str, column: str) -> str:
    """Give the advice of the finding that fills this column, if it has any."""
    for finding in FINDINGS:
        if column in finding.COLUMNS.get(table, []):
            return finding.REMEDIES.get(column.removesuffix("_share"), "")
    return ""


def faults_for(table: str, column: str) -> tuple[str, ...]:
    """Name the faults that this column counts, or gives the share of."""
    return tuple(
        name
        for finding in FINDINGS
        if column in finding.COLUMNS.get(table, [])
        for name, columns in finding.FAULTS.items()
        if column in columns or column.removesuffix("_share") in columns
    )


def json_rows(results: list[Result], tables: Tables) -> dict[str, list[dict[str, Any]]]:
    """Give the tables and the findings' own lists as rows of plain values."""
    lists = {
        table: [
            {column: _finite(row.values.get(column)) for column in COLUMNS[table]}
            for row in tables[table][:_MAX_JSON_ROWS]
        ]
        for table in ("splits", "features", "classes")
    }
    for result in results:
        for name, rows in result.rows.items():
            lists.setdefault(name, []).extend(rows)
    return lists


def _finite(value: Any) -> Any:
    """Replace NaN and infinity, which JSON lacks."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
