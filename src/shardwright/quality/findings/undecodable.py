"""Images that have a valid header, but do not decode."""

import numpy as np

from shardwright.quality.faults import Fault
from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.report.blocks import Table

COLUMNS = {"splits": ["undecodable"]}
REMEDIES = {"undecodable": "Replace or remove the damaged images, and build again."}
FAULTS = {"undecodable": ["undecodable"]}


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such an image."""
    result, listed = Result("Images that do not decode"), []
    faulty = {split: np.flatnonzero(~images["decodes"]) for split, images in inputs.images.items()}
    result.faults.append(
        Fault.of_rows("undecodable", result.title, [*inputs.profile.sizes], faulty)
    )
    for split, rows in faulty.items():
        keys = inputs.profile.first_keys(split, rows.tolist())
        result.add((split,), "undecodable", len(rows), keys)
        listed += [[split, key] for key in keys[:10]]
    result.blocks.append(Table(("Split", "Key"), listed))
    return result
