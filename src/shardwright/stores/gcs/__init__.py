"""Google Cloud Storage. Importing this loads Google's client, so import it only for gs://."""

from shardwright.stores.gcs.store import GcsStore

__all__ = ["GcsStore", "shared_store"]

_STORE = GcsStore()


def shared_store() -> GcsStore:
    return _STORE
