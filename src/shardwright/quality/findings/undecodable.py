"""Images that have a valid header, but do not decode."""

import numpy as np

from shardwright.quality.findings.base import Inputs, Result
from shardwright.quality.report.blocks import Table

COLUMNS = {"splits": ["undecodable"]}
REMEDIES = {"undecodable": "Replace or remove the damaged images, and build again."}


def find(inputs: Inputs) -> Result:
    """Count and name the examples that have such an image."""
    result, listed = Result("Images that do not decode"), []
    for split, images in inputs.images.items():
        rows = np.flatnonzero(~images["decodes"]).tolist()
        keys = inputs.profile.first_keys(split, rows)
        result.add((split,), "undecodable", len(rows), keys)
        listed += [[split, key] for key in keys[:10]]
    result.blocks.append(Table(("Split", "Key"), listed))
    return result
