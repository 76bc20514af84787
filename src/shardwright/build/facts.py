"""Gathering what a decision depends on: the data dir, the sources and the bucket."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from shardwright.build import fingerprints, inputs
from shardwright.build.decide import Facts, StoredFacts, needs_bucket
from shardwright.build.job import Job
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import DamagedError, TransientError
from shardwright.quality import own_suite
from shardwright.sources.source import Manual
from shardwright.stores import is_remote, store_for
from shardwright.versions.bucket import is_published
from shardwright.versions.data_dir import build_id
from shardwright.versions.version import Version

_log = logging.getLogger("shardwright")


class Gathered(NamedTuple):
    """The facts, with the versions that they were read from."""

    facts: Facts
    stored: Version | None
    whole: Version | None
    published: Version | None
    #: What the definition's own `stamp` gave.
    dataset_stamp: str


def gather_facts(job: Job) -> Gathered:
    """Look at what is built, supplied and published. Nothing is changed."""
    dataset, options = job.dataset, job.options
    named = [split for split in dataset.splits if job.terms(split)]
    with wrap_user_errors(f"looking at the input of {dataset.name}"):
        stamp = dataset.stamp()
    is_slice = job.is_partial and options.max_examples_per_split is None
    whole = Version.at(job.whole_folder) if is_slice and not options.overwrite else None
    stored, whole_id = _stored_version(job), build_id(dataset.reference)
    wanted = named or list(dataset.splits)
    stored_facts = _stored_facts(job, stored, job.build_id, wanted, stamp) if stored else None
    have = stored_facts.intact if stored_facts and not options.overwrite else set()
    facts = Facts(
        reference=dataset.reference,
        folder=job.folder,
        splits=list(dataset.splits),
        required=[name for name, split in dataset.splits.items() if split.required],
        named=named,
        lack_manual_files={s for s in wanted if s not in have and _lacks_manual_files(job, s)},
        official=dataset.official,
        provisional=job.hooks.outline is not None,
        is_partial=job.is_partial,
        overwrite=options.overwrite,
        try_gcs=options.try_gcs,
        file_format=options.file_format,
        stored=stored_facts,
        whole=_stored_facts(job, whole, whole_id, wanted, stamp) if whole else None,
    )
    published = find_published(job, stamp) if needs_bucket(facts) else None
    if not (published and published.manifest and job.matches(published.manifest)):
        return Gathered(facts, stored, whole, None, stamp)
    offer = StoredFacts(list(published.info.splits), file_format=published.info.file_format)
    return Gathered(replace(facts, published=offer), stored, whole, published, stamp)


def find_published(job: Job, dataset_stamp: str) -> Version | None:
    """Find this version in the bucket, unless the job has files of its own that may differ."""
    dataset, options = job.dataset, job.options
    if not dataset.official or dataset_stamp or options.register_checksums:
        return None
    if options.max_examples_per_split or (options.offline and is_remote(job.bucket.root)):
        return None
    sources = (s for split in dataset.splits for s in inputs.sources_of(job, split).values())
    if any(inputs.can_change(job, source) and inputs.local_path(job, source) for source in sources):
        return None
    try:
        job.bucket.require_answer()
    except TransientError as error:
        _log.warning("Not looking for a ready %s in the bucket. %s", dataset.reference, error)
        return None
    return Version.at(job.bucket.folder(dataset.reference))


def stated_texts(job: Job) -> dict[str, str]:
    """Give the texts of dataset_info.json that the definition sets."""
    names = ("description", "homepage", "citation")
    return {name: text for name in names if (text := getattr(job.dataset, name))}


def _stored_version(job: Job) -> Version | None:
    version = Version.at(job.folder)
    try:
        _ = version and (version.info, version.manifest)
    except DamagedError:
        if job.options.overwrite or job.is_partial:
            return None
        raise
    return version


def _stored_facts(
    job: Job, version: Version, build: str, wanted: Sequence[str], dataset_stamp: str
) -> StoredFacts:
    info, manifest = version.info, version.manifest
    recorded = fingerprints.recorded(job.data_dir, build)

    def has_changed(split: str) -> bool:
        if split not in recorded:
            # With its fingerprint lost, as in a copied version, input that can change is doubted.
            sources = inputs.sources_of(job, split).values()
            can_change = dataset_stamp or any(inputs.can_change(job, each) for each in sources)
            if version.is_from_tfds or not can_change:
                return False
        return fingerprints.of_input(job, split, dataset_stamp) not in (None, recorded.get(split))

    compared = () if job.options.overwrite else set(wanted) & info.splits.keys()
    return StoredFacts(
        splits=list(info.splits),
        damaged=_damaged_splits(version),
        changed={split for split in compared if has_changed(split)},
        file_format=info.file_format,
        from_tfds=version.is_from_tfds,
        same_options=manifest is None or job.has_options_of(manifest),
        same_features=manifest is not None and job.matches(manifest),
        stale_metadata=bool(job.code_files or dataset_stamp) and _has_stale_metadata(job, version),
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
    return differs and not is_published(version.folder, version.reference)


def _lacks_manual_files(job: Job, split: str) -> bool:
    sources = inputs.sources_of(job, split).values()
    return not all(inputs.local_path(job, each) for each in sources if isinstance(each, Manual))
