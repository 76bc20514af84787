"""How large the dataset and each split are."""

from shardwright.quality.findings.base import Inputs, Result

COLUMNS = {"dataset": ["examples", "splits"], "splits": ["examples", "shards", "bytes"]}
REMEDIES = {"examples": "Check that the source is complete, and how it is divided into splits."}
FAULTS: dict[str, list[str]] = {}


def find(inputs: Inputs) -> Result:
    """Count examples, shards and bytes. The report's overview shows them."""
    result, splits = Result("Sizes"), inputs.profile.version.info.splits
    result.add((), "examples", sum(inputs.profile.sizes.values()))
    result.add((), "splits", len(splits))
    for name, split in splits.items():
        result.add((name,), "examples", split.num_examples)
        result.add((name,), "shards", split.num_shards)
        result.add((name,), "bytes", split.num_bytes)
    return result
