"""Gathering what a decision depends on: the data dir, the sources and the bucket."""

from dataclasses import replace
from typing import NamedTuple

from shardwright.builds import fingerprints, inputs
from shardwright.builds.decide import Facts, StoredFacts, needs_bucket
from shardwright.builds.job import Job
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DamagedError
from shardwright.quality import own_suite
from shardwright.sources.source import Manual
from shardwright.stores import is_remote, store_for
from shardwright.versions.bucket import Bucket, is_published
from shardwright.versions.data_dir import build_id
from shardwright.versions.verdict import is_refused
from shardwright.versions.version import Version
from shardwright.versions.withdrawal import Withdrawal, read_withdrawal


class Gathered(NamedTuple):
    """The facts, with the versions that they were read from."""

    facts: Facts
    stored: Version | None
    whole: Version | None
    published: Version | None
    #: What the definition's own `stamp` gave.
    dataset_stamp: str


def gather_facts(job: Job, *, with_bucket: bool = True) -> Gathered:
    """Look at what is built, supplied and published. Nothing is changed."""
    dataset, options = job.dataset, job.options
    named = [split for split in dataset.splits if job.terms(split)]
    with wrap_user_errors(f"looking at the input of {dataset.name}"):
        stamp = dataset.stamp()
    is_slice = job.is_partial and options.max_examples_per_split is None
    whole = built_version(job) if is_slice and not options.overwrite else None
    stored, whole_id = _stored_version(job), build_id(dataset.reference)
    stored_facts = _stored_facts(job, stored, job.build_id, stamp) if stored else None
    have = stored_facts.intact if stored_facts and not options.overwrite else set()
    absent = [split for split in dataset.splits if split not in have]
    facts = Facts(
        reference=dataset.reference,
        folder=stored.folder if stored else job.folder,
        splits=list(dataset.splits),
        required=[name for name, split in dataset.splits.items() if split.required],
        named=named,
        lack_manual_files={split for split in absent if _lacks_manual_files(job, split)},
        official=dataset.official,
        provisional=job.hooks.outline is not None,
        is_partial=job.is_partial,
        mends=bool(job.mending),
        overwrite=options.overwrite,
        try_gcs=options.try_gcs,
        file_format=options.file_format,
        stored=stored_facts,
        whole=_stored_facts(job, whole, whole_id, stamp) if whole else None,
    )
    bucket = reachable_bucket(job) if with_bucket and needs_bucket(facts) else None
    published = Version.at(bucket.folder(dataset.reference)) if bucket else None
    if published:
        manifest = published.manifest
        there = StoredFacts(
            splits=list(published.info.splits),
            file_format=published.info.file_format,
            from_tfds=published.is_from_tfds,
            same_options=manifest is None or job.has_options_of(manifest),
            same_features=manifest is not None and job.matches(manifest),
        )
        is_mended_alike = not job.hooks.has_input or job.mending.is_known_of(manifest)
        facts = replace(facts, published=there, may_pull=is_mended_alike and may_pull(job, stamp))
    elif needs_bucket(facts) and (withdrawal := withdrawal_of(job, bucket)):
        facts = replace(facts, withdrawn=str(withdrawal))
    return Gathered(facts, stored, whole, published, stamp)


def built_version(job: Job) -> Version | None:
    """Give the job's version in the data dir, whole or lacking splits."""
    return Version.at(job.whole_folder) or Version.at(job.incomplete_folder)


def reachable_bucket(job: Job) -> Bucket | None:
    """Give the job's bucket, unless it is out of reach. A build goes on without it."""
    is_forbidden = job.options.offline and is_remote(job.bucket.root)
    return job.bucket if not is_forbidden and job.bucket.is_reachable else None


def withdrawal_of(job: Job, bucket: Bucket | None) -> Withdrawal | None:
    """Read the marker of the job's number, from the data dir or else from `bucket`."""
    reference = job.dataset.reference
    here = read_withdrawal(job.data_dir, reference)
    return here or (read_withdrawal(bucket.datasets, reference) if bucket else None)


def may_pull(job: Job, dataset_stamp: str) -> bool:
    """Tell whether the bucket's version stands for this job, which then has no input of its own."""
    dataset, options = job.dataset, job.options
    if not dataset.official or dataset_stamp:
        return False
    if options.register_checksums or options.max_examples_per_split:
        return False
    sources = (s for split in dataset.splits for s in inputs.sources_of(job, split).values())
    return not any(
        inputs.can_change(job, each) and inputs.local_path(job, each) for each in sources
    )


def stated_texts(job: Job) -> dict[str, str]:
    """Give the texts of dataset_info.json that the definition sets."""
    names = ("description", "homepage", "citation")
    return {name: text for name in names if (text := getattr(job.dataset, name))}


def _stored_version(job: Job) -> Version | None:
    version = Version.at(job.folder) if job.is_partial else built_version(job)
    try:
        _ = version and (version.info, version.manifest)
    except DamagedError:
        if job.options.overwrite or job.is_partial:
            return None
        raise
    return version


def _stored_facts(job: Job, version: Version, build: str, dataset_stamp: str) -> StoredFacts:
    info, manifest = version.info, version.manifest
    recorded = fingerprints.recorded(job.data_dir, build)

    def has_changed(split: str) -> bool:
        if split in recorded and not fingerprints.is_mended_alike(job, recorded[split]):
            return True
        if split not in recorded:
            if not job.mending.is_known_of(manifest):
                return True
            # With its fingerprint lost, as in a copied version, input that can change is doubted.
            sources = inputs.sources_of(job, split).values()
            can_change = dataset_stamp or any(inputs.can_change(job, each) for each in sources)
            if version.is_from_tfds or not can_change:
                return False
        return fingerprints.of_input(job, split, dataset_stamp) not in (None, recorded.get(split))

    is_compared = job.hooks.has_input and not job.options.overwrite
    compared = job.dataset.splits.keys() & info.splits.keys() if is_compared else ()
    return StoredFacts(
        splits=list(info.splits),
        damaged=_damaged_splits(version),
        changed={split for split in compared if has_changed(split)},
        file_format=info.file_format,
        from_tfds=version.is_from_tfds,
        same_options=manifest is None or job.has_options_of(manifest),
        same_features=manifest is not None and job.matches(manifest),
        stale_metadata=bool(job.code_files or dataset_stamp) and _has_stale_metadata(job, version),
        refused=is_refused(version),
    )


def _damaged_splits(version: Version) -> set[str]:
    manifest = version.manifest
    if manifest is None:
        return set()
    sizes = {name: found.size for name, found in store_for(version.folder).walk(version.folder)}
    intact = {
        name
        for name, split in manifest.splits.items()
        if all(sizes.get(file) == r.size for file, r in (split.files | manifest.files).items())
    }
    return version.info.splits.keys() - intact


def _has_stale_metadata(job: Job, version: Version) -> bool:
    if version.is_from_tfds or job.is_partial or job.hooks.outline:
        return False
    has_new_text = any(getattr(version.info, k) != text for k, text in stated_texts(job).items())
    suite = job.dataset.expectations
    differs = has_new_text or bool(suite and own_suite.differs(version.folder, suite))
    if job.hooks.parents and version.manifest:  # A newer parent may give the same examples.
        differs |= version.manifest.parents != list(job.hooks.parents)
    return differs and not is_published(version.folder, version.reference)


def _lacks_manual_files(job: Job, split: str) -> bool:
    sources = inputs.sources_of(job, split).values()
    return not all(inputs.local_path(job, each) for each in sources if isinstance(each, Manual))
