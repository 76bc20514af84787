"""The one way in which a build writes a version. dataset_info.json, which readers seek, is last."""

import errno
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from shardwright.builds.disks import mount_of
from shardwright.builds.facts import stated_texts
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.errors import StorageError
from shardwright.formats import names
from shardwright.formats.dataset_info import SplitInfo, StoredInfo
from shardwright.quality import own_suite
from shardwright.stores import is_remote, store_for
from shardwright.stores.hashing import hash_bytes
from shardwright.stores.local import TEMPORARY_SUFFIX, sync_folder
from shardwright.versions.bucket import holds_published, is_published
from shardwright.versions.files import delete_version, is_own_file
from shardwright.versions.finder import set_default_config
from shardwright.versions.manifest import Manifest, SplitRecord, option_settings, parent_settings
from shardwright.versions.verdict import VERDICT
from shardwright.versions.version import Version

#: Across a bind mount, which looks like the same disk; and as gcsfuse refuses a folder.
_CANNOT_RENAME = (errno.EXDEV, errno.EBUSY, errno.EMFILE, errno.ENOTSUP, errno.ENOSYS)


class BuiltSplit(NamedTuple):
    """A split's entries in dataset_info.json and in the manifest."""

    info: SplitInfo
    record: SplitRecord


def splits_of(version: Version) -> dict[str, BuiltSplit]:
    """Give the splits of a finished version that its manifest lists."""
    records = version.manifest.splits if version.manifest else {}
    infos = version.info.splits
    return {name: BuiltSplit(infos[name], records[name]) for name in infos if name in records}


def commit(
    plan: Plan,
    new: Mapping[str, BuiltSplit],
    compared: Mapping[str, BuiltSplit],
    partial: dict[str, str] | None = None,
) -> None:
    """Make the version hold its kept splits, the `new` ones and the definition's present texts.

    `compared` splits have the examples of the stored ones, so only their notes are taken.
    """
    job, existing = plan.job, plan.existing
    stored = splits_of(existing) if existing else {}
    kept = {split: stored[split] for split in plan.decision.kept if split in stored}
    arriving = {name for split in new.values() for name in split.record.files}
    for split, (_, record) in compared.items():
        if record != kept[split].record:
            arriving |= record.files.keys() - record.content.keys()
            kept[split] = kept[split]._replace(record=record)
    if not arriving and not plan.decision.update_metadata:
        return
    info, manifest = _describe(plan, kept, new, partial, checked=bool(arriving))
    if new:
        if job.dataset.configs and not job.is_partial:
            set_default_config(job.data_dir, job.dataset.name, next(iter(job.dataset.configs)))
        for name, data in job.feature_files.items():
            store_for(job.staged).write(f"{job.staged}/{name}", data)
            arriving.add(name)
    if existing and kept and new and existing.folder != job.folder:
        # The version is complete now, and moves into sight with the splits that it had.
        for name in {name for split in kept.values() for name in split.record.files} - arriving:
            store_for(job.staged).copy(f"{existing.folder}/{name}", f"{job.staged}/{name}")
            arriving.add(name)
        kept = {}
    elif existing and not new:
        job = replace(job, is_incomplete=existing.folder == job.incomplete_folder)
    if kept or not (_can_rename(job) and _rename_into_place(job, info, manifest)):
        if new:
            _hide_splits_except(job.folder, info, kept)
        _copy_into_place(job, arriving, info, manifest)
    if existing and existing.folder != job.folder and not job.is_partial:
        delete_version(existing.folder)


def write_draft(plan: Plan, made: Mapping[str, BuiltSplit]) -> Version:
    """Describe the staged splits where they lie, so that they can be examined as a version."""
    job = plan.job
    for name, data in job.feature_files.items():
        store_for(job.staged).write(f"{job.staged}/{name}", data)
    _write_metadata(job.staged, *_describe(plan, {}, made, None, checked=True))
    return Version(job.staged)


def check_target_is_safe(job: Job) -> None:
    """Refuse to build into a bucket, over the job's own input, or over someone's files."""
    is_bucket = job.data_dir == job.bucket.datasets or holds_published(job.data_dir)
    if is_bucket or (not job.is_partial and is_published(job.folder, job.dataset.reference)):
        raise StorageError(
            f"{job.data_dir} holds published versions, which never change, and nothing gets there "
            f"unchecked. Build {job.dataset.reference} in another data dir, then publish it."
        )
    _check_holds_no_input(job)
    if job.options.overwrite or job.is_partial:
        return
    staged = store_for(job.staged).children(job.staged)
    if names.DATASET_INFO in staged or (staged and not _can_rename(job)):
        return  # A commit that was cut short left them.
    children = store_for(job.folder).children(job.folder)
    if children and not {names.DATASET_INFO, names.MANIFEST} & set(children):
        raise StorageError(
            f"{job.folder} is in the way: it holds files, but no {names.DATASET_INFO}. Move it, "
            "or build beside them with --overwrite."
        )


def _check_holds_no_input(job: Job) -> None:
    for path in map(str, [job.source_dirs.manual_dir, *job.code_files, *job.hooks.input_paths()]):
        if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(job.folder)):
            raise StorageError(
                f"{job.dataset.reference} would be built in {job.folder}, in place of its own "
                f"input, {path}. Choose another --data-dir, or move the input."
            )


def _can_rename(job: Job) -> bool:
    """Tell whether the version and its work folder are on one local disk."""
    return not is_remote(job.folder) and mount_of(job.folder) == mount_of(job.work_folder)


def _describe(
    plan: Plan,
    kept: Mapping[str, BuiltSplit],
    new: Mapping[str, BuiltSplit],
    partial: dict[str, str] | None,
    *,
    checked: bool,
) -> tuple[StoredInfo, Manifest]:
    """Make the two metadata files. `checked` says that this run has looked at examples."""
    job, dataset, existing = plan.job, plan.job.dataset, plan.existing
    splits = {**kept, **new}
    splits = {name: splits[name] for name in [*dataset.splits, *splits] if name in splits}
    records = {name: split.record for name, split in splits.items()}
    earlier = existing.manifest if existing and kept else None
    was_deep = earlier is None or bool(earlier.settings.get("deep"))
    deep = was_deep and (job.options.deep or not checked)
    parents = parent_settings(job.hooks.parents)
    if existing and earlier and not new:  # The statistics still hold, so they stay.
        texts: dict[str, Any] = stated_texts(job) if plan.decision.update_metadata else {}
        settings = {**earlier.settings, "deep": deep, **parents}
        manifest = replace(earlier, splits=records, settings=settings)
        return replace(existing.info, **texts), manifest
    sources = {source for record in records.values() for source in record.sources}
    info = StoredInfo(
        name=dataset.name,
        version=dataset.version,
        splits={name: split.info for name, split in splits.items()},
        config_name=dataset.config,
        config_description=dataset.configs.get(dataset.config or "", ""),
        description=dataset.description,
        homepage=dataset.homepage,
        citation=dataset.citation,
        license=dataset.license,
        supervised_keys=dataset.supervised_keys,
        disable_shuffling=dataset.disable_shuffling,
        file_format=plan.decision.file_format,
        download_size=sum(source.size or 0 for source in sources if source.url),
        other=dict(job.hooks.extra_info),
    )
    keys = {"keys": "position"} if job.hooks.keys_are_positions else {}
    manifest = Manifest(
        name=dataset.name,
        config=dataset.config,
        version=dataset.version,
        definition=type(dataset).name or dataset.name,
        official=dataset.official,
        required_splits=[name for name, split in dataset.splits.items() if split.required],
        splits=records,
        files={name: hash_bytes(data) for name, data in job.feature_files.items()},
        settings={"deep": deep, **option_settings(job.stored_options), **keys, **parents},
        partial=partial,
    )
    return info, manifest


def _write_metadata(folder: str, info: StoredInfo, manifest: Manifest) -> None:
    store_for(folder).write(f"{folder}/{names.MANIFEST}", manifest.dump())
    store_for(folder).write(f"{folder}/{names.DATASET_INFO}", info.dump())


def _hide_splits_except(folder: str, info: StoredInfo, kept: Mapping[str, BuiltSplit]) -> None:
    """Let readers see only the kept splits while the others are replaced."""
    store, marker = store_for(folder), f"{folder}/{names.DATASET_INFO}"
    if kept:
        store.write(marker, replace(info, splits={s: kept[s].info for s in kept}).dump())
    else:
        store.delete(marker)


def _copy_into_place(job: Job, arriving: set[str], info: StoredInfo, manifest: Manifest) -> None:
    store, suite = store_for(job.folder), job.dataset.expectations
    if arriving or (suite and own_suite.differs(job.folder, suite)):
        store.delete(f"{job.folder}/{VERDICT}")
        own_suite.keep(job.folder, suite)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: store.copy(f"{job.staged}/{n}", f"{job.folder}/{n}"), arriving))
    _write_metadata(job.folder, info, manifest)
    if arriving:
        _prune(job.folder, manifest)


def _rename_into_place(job: Job, info: StoredInfo, manifest: Manifest) -> bool:
    """Rename the staged folder, unless the disk cannot or the user's files would go with it."""
    own_suite.keep(job.staged, job.dataset.expectations)
    _write_metadata(job.staged, info, manifest)
    _prune(job.staged, manifest)
    if not all(is_own_file(name) for name, _ in store_for(job.folder).walk(job.folder)):
        return False
    parent, replaced = os.path.dirname(job.folder), f"{job.work_folder}/replaced"
    os.makedirs(parent, exist_ok=True)
    sync_folder(job.staged)
    try:
        if os.path.lexists(job.folder):
            store_for(replaced).delete_tree(replaced)
            os.rename(job.folder, replaced)
        os.rename(job.staged, job.folder)
    except OSError as error:
        if error.errno in _CANNOT_RENAME:
            return False
        raise
    while len(parent) >= len(job.data_dir) and parent != os.sep:
        sync_folder(parent)
        parent = os.path.dirname(parent)
    return True


def _prune(folder: str, manifest: Manifest) -> None:
    """Remove what an earlier attempt or an earlier content left, and nothing of the user's."""
    store, listed = store_for(folder), {*manifest.all_files(), names.DATASET_INFO, names.MANIFEST}
    for name, _ in list(store.walk(folder)):
        is_suite = name.startswith(f"{own_suite.FOLDER}/") and not name.endswith(TEMPORARY_SUFFIX)
        if is_own_file(name) and name not in listed and not is_suite:
            store.delete(f"{folder}/{name}")
