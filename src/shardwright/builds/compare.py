"""Holding newly generated splits against the versions that exist."""

from collections.abc import Mapping
from dataclasses import replace

from shardwright.builds.commit import BuiltSplit, splits_of
from shardwright.builds.decide import Action, check_compatible, needs_new_version
from shardwright.builds.plan import Plan
from shardwright.errors import WithdrawnError
from shardwright.stores.hashing import hash_bytes
from shardwright.versions.manifest import content_fingerprint
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import withdrawal_of_content

Splits = Mapping[str, BuiltSplit]


def check_fits_number(plan: Plan, made: Splits) -> None:
    """Refuse what only shows now: a builder's final features, and examples that differ."""
    existing, facts = plan.existing, plan.facts
    if existing and facts.stored:
        same_features = existing.manifest is not None and plan.job.matches(existing.manifest)
        stored = replace(facts.stored, same_features=same_features)
        check_compatible(replace(facts, stored=stored, provisional=False), plan.decision)
        before = splits_of(existing)
        for split in plan.decision.splits_to(Action.COMPARE, Action.REPAIR):
            if made[split].record.content != before[split].record.content:
                raise needs_new_version(facts, f"the content of {split}")
    if plan.published and not plan.job.is_partial:
        for split in made:
            if _contradicts(plan, plan.published, split, made[split]):
                raise needs_new_version(facts, f"the content of {split}")


def holds_the_same(plan: Plan, version: Version, made: Splits) -> bool:
    """Tell whether a version has the job's features, and these splits with the same content."""
    job, there = plan.job, splits_of(version)
    if not (version.manifest and job.matches(version.manifest)):
        return False
    return there.keys() == job.dataset.splits.keys() and all(
        there[name].record.content == split.record.content for name, split in made.items()
    )


def check_not_withdrawn(plan: Plan, made: Splits) -> None:
    """Refuse to give a new number to content that was withdrawn under another."""
    job, bucket = plan.job, plan.history.bucket if plan.history else None
    files = {name: hash_bytes(data) for name, data in job.feature_files.items()}
    for split in made.values():
        files |= split.record.files
    for parent in [job.data_dir, *([bucket.datasets] if bucket else [])]:
        if found := withdrawal_of_content(
            parent, job.dataset.reference, content_fingerprint(files)
        ):
            raise WithdrawnError(f"{found} The input still gives the same content. Mend it first.")


def _contradicts(plan: Plan, published: Version, name: str, split: BuiltSplit) -> bool:
    """Compare with the published split: by its bytes where they are cut alike, else by count."""
    if (there := splits_of(published).get(name)) is None:
        return False
    is_cut_alike = (
        not published.is_from_tfds
        and published.info.file_format == plan.decision.file_format
        and there.info.num_shards == split.info.num_shards
    )
    if is_cut_alike:
        return there.record.content != split.record.content
    return there.info.num_examples != split.info.num_examples
