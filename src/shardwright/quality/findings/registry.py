"""Every finding, in the order of the report. To add one, write its module and list it here."""

from shardwright.quality.findings import (
    blank,
    boxes,
    drift,
    duplicates,
    features,
    labels,
    near_duplicates,
    notes,
    sizes,
    undecodable,
)
from shardwright.quality.findings.base import Finding

FINDINGS: list[Finding] = [
    sizes,
    features,
    labels,
    boxes,
    notes,
    blank,
    duplicates,
    near_duplicates,
    undecodable,
    drift,
]
