"""One small interface over local folders and GCS. A location is an absolute path or a gs:// URL."""

from shardwright.errors import UsageError
from shardwright.stores.base import Stat, Store
from shardwright.stores.local import LocalStore

__all__ = ["Stat", "Store", "is_remote", "store_for"]

_LOCAL = LocalStore()


def is_remote(location: str) -> bool:
    return not location.startswith("/") and "://" in location


def store_for(location: str) -> Store:
    if not is_remote(location):
        return _LOCAL
    if not location.startswith("gs://"):
        scheme = location.partition("://")[0]
        raise UsageError(f"Cannot keep files at a {scheme}:// address. Use a folder or gs://.")
    from shardwright.stores.gcs import shared_store

    return shared_store()
