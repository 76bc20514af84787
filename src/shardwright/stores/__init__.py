"""One interface over the places that keep files. A location is an absolute path or a URL."""

import functools
import pkgutil

from shardwright.errors import NotFoundError, UsageError
from shardwright.stores.base import Stat, Store
from shardwright.stores.local import LocalStore

__all__ = ["SCHEMES", "Stat", "Store", "has_store", "is_remote", "read_if_exists", "store_for"]

#: The store for each URL scheme. It is imported on first use, since clients are slow to load.
SCHEMES = {
    "gs": "shardwright.stores.gcs.store:GcsStore",
}

_LOCAL = LocalStore()


def is_remote(location: str) -> bool:
    """Tell whether `location` is a URL, of any scheme, and not a path."""
    return not location.startswith("/") and "://" in location


def has_store(location: str) -> bool:
    """Tell whether `location` is the URL of a store. A path or an https:// address is not."""
    return is_remote(location) and location.partition("://")[0] in SCHEMES


def store_for(location: str) -> Store:
    """Give the store that keeps `location`."""
    if not is_remote(location):
        return _LOCAL
    scheme = location.partition("://")[0]
    if scheme not in SCHEMES:
        known = " or ".join(f"{name}://" for name in SCHEMES)
        raise UsageError(f"Cannot keep files at a {scheme}:// address. Use a folder or {known}.")
    return _instance(SCHEMES[scheme])


def read_if_exists(location: str) -> bytes | None:
    """Read a whole file, or give None if there is none."""
    try:
        return store_for(location).read(location)
    except NotFoundError:
        return None


@functools.cache
def _instance(class_path: str) -> Store:
    store: Store = pkgutil.resolve_name(class_path)()
    return store
