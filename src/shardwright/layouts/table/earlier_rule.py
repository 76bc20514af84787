"""Keep each row in the split that it had in an earlier version, though columns were added.

A row with no key is placed by a hash of its values, which a new column would change. So later
versions go on hashing the columns that the first one did, and remember which those are.
"""

from collections.abc import Mapping
from typing import Any

from shardwright.features import FeaturesDict
from shardwright.layouts.options import Options
from shardwright.layouts.table.blocks import Column
from shardwright.layouts.table.split_assignment import SplitRule
from shardwright.layouts.table.stats import KEY_NAMES, TableStats
from shardwright.versions.version import Version

_ENTRY = "splits_by"


def to_remember(rule: SplitRule) -> dict[str, Any]:
    """Describe what a rule hashes, for the version's options."""
    kind = "key" if rule.hashed else "path" if rule.path else "values"
    return {_ENTRY: {kind: rule.hashed_columns}}


def rule_of(
    version: Version, rule: SplitRule, stats: TableStats, columns: list[Column], options: Options
) -> SplitRule | None:
    """Give the rule that placed a version's rows, if it is not `rule` and can still be followed."""
    before = version.manifest.settings.get("options", {}) if version.manifest else {}
    has_fractions = rule.fractions and isinstance(before.get("splits"), Mapping)
    if not has_fractions or options.group or before.get("group"):
        return None
    hashed = before.get(_ENTRY) or _inferred(version, rule, columns, options)
    names = [name for each in hashed.values() for name in each]
    if not names or not stats.columns.keys() >= set(names):
        return None
    kept = rule._replace(hashed=None, path=None, is_earlier=True)
    if "key" in hashed and stats.columns[names[0]].identifies(stats.rows)[0]:
        kept = kept._replace(hashed=names[0])
    elif "path" in hashed and names[0] in _path_columns(columns):
        kept = kept._replace(path=names[0])
    elif "values" in hashed:
        kept = kept._replace(values=tuple(names))
    else:
        return None
    return None if to_remember(kept) == to_remember(rule) else kept


def _inferred(
    version: Version, rule: SplitRule, columns: list[Column], options: Options
) -> Mapping[str, list[str]]:
    """Work out from its features what a version hashed, if it followed no earlier one."""
    if not isinstance(features := version.features, FeaturesDict):
        return {}
    if rule.hashed in features or options.columns.get(rule.hashed or "") == "ignore":
        return {}
    if usual := next((name for name in KEY_NAMES if name in features), None):
        return {"key": [usual]}
    by_name = {column.name: column.file_features or () for column in columns}
    for name in _path_columns(columns):
        if features.keys() >= set(by_name[name]):
            return {"path": [name]}
    # The content of a list of files is a feature that no column is named after.
    added = {feature for name, pair in by_name.items() for feature in pair if feature != name}
    added |= {column.name for column in columns if column.source}
    return {"values": sorted(features.keys() - added)}


def _path_columns(columns: list[Column]) -> list[str]:
    return [column.name for column in columns if column.file_features and not column.names_several]
