"""Pointing stock TFDS's `try_gcs` at a bucket of one's own."""

import importlib
import logging
import os
import shutil
from typing import Any

from shardwright import installed, progress, settings
from shardwright.errors import NotFoundError, TransientError, UsageError
from shardwright.formats import names
from shardwright.formats.names import Reference
from shardwright.stores import store_for
from shardwright.versions.bucket import Bucket
from shardwright.versions.download import pull_files
from shardwright.versions.finder import versions_of
from shardwright.versions.version import Version

_PATCHED = ("GCS_ROOT_DIR", "_is_gcs_disabled", "is_dataset_on_gcs", "download_gcs_dataset")

log = logging.getLogger("shardwright")


def enable_tfds_try_gcs(root: settings.Pathish | None = None) -> None:
    """Make `tfds.load(..., try_gcs=True)` in this process read what is published under `root`.

    `root` is gs://bucket/prefix or a folder; by default, the bucket that `load` would use.
    """
    bucket = Bucket(settings.bucket(settings.data_dir(), root))
    installed.require_extra("tfds", "enable_tfds_try_gcs")
    gcs: Any = importlib.import_module("tensorflow_datasets.core.utils.gcs_utils")
    if not all(hasattr(gcs, name) for name in _PATCHED):
        raise UsageError(
            "This release of TFDS finds its bucket in another way. Set "
            f"TFDS_DATA_DIR={bucket.datasets} instead."
        )

    def is_published(name: str) -> bool:
        """Look for a finished version. TFDS would accept any folder."""
        try:
            wanted = _reference(name)
            return _is_published(bucket, wanted)
        except (NotFoundError, UsageError):
            return False
        except TransientError as error:
            if not wanted.is_exact:  # The bucket may have a newer version than the data dir.
                raise TransientError(f"{error} Try again, or leave try_gcs out.") from None
            log.warning("%s TFDS will use its own data dir.", error)
            return False

    def download(dataset_name: Any, local_dataset_dir: Any, **_: Any) -> None:
        """Copy a version. TFDS's own copy fails at subfolders like quality/."""
        source = bucket.folder(_reference(os.fspath(dataset_name)))
        _copy_version(source, settings.location(local_dataset_dir))

    gcs.GCS_ROOT_DIR = bucket.root
    gcs._is_gcs_disabled = False
    gcs.is_dataset_on_gcs = is_published
    gcs.download_gcs_dataset = download
    _forbid_building_in(bucket)


def _forbid_building_in(bucket: Bucket) -> None:
    """Stop TFDS from building into the bucket, its data dir under `try_gcs`."""
    base = importlib.import_module("tensorflow_datasets.core.dataset_builder").DatasetBuilder
    stock = base.download_and_prepare

    def download_and_prepare(self: Any, **options: Any) -> None:
        if os.fspath(self.data_dir).startswith(f"{bucket.datasets}/"):
            mode = getattr(options.get("download_config"), "download_mode", None)
            if not self.is_prepared() or (mode and mode.name != "REUSE_DATASET_IF_EXISTS"):
                raise UsageError(
                    f"TFDS would write {self.info.full_name} into {bucket}, past the quality gate. "
                    "Ask for a published config and version with no download_mode, or publish "
                    "this one with `shardwright prepare`."
                )
        stock(self, **options)

    base.download_and_prepare = download_and_prepare


def _is_published(bucket: Bucket, wanted: Reference) -> bool:
    if wanted.version:
        return bool(bucket.find(wanted))
    bucket.require_answer()
    return any(versions_of(bucket.datasets, wanted.name))


def _reference(name: str) -> Reference:
    """Parse what TFDS passes: `name[/config]/version`, or from `load` only the name."""
    head, _, last = name.rpartition("/")
    return Reference.parse(f"{head}:{last}" if names.is_version(last) else name)


def _copy_version(source: str, target: str) -> None:
    store, manifest = store_for(source), Version(source).manifest
    if manifest:
        pull_files(source, manifest.all_files(), target, progress.console)
        rest = [names.MANIFEST]
    else:  # TFDS built it, so there are no hashes and no folders.
        rest = [name for name in store.children(source) if name != names.DATASET_INFO]
    for name in (*rest, names.DATASET_INFO):
        if not name.endswith("/"):
            writer = store_for(target).writer(f"{target}/{name}")
            with store.open(f"{source}/{name}") as file, writer as copy:
                shutil.copyfileobj(file, copy)
