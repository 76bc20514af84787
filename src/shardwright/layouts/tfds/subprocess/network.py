"""Keeping TFDS, and under --offline the builder too, from the network."""

import os
import sys
from typing import Any

from tensorflow_datasets.core import visibility
from tensorflow_datasets.core.utils import gcs_utils

from shardwright.errors import SourceError

_NO_METADATA_SERVER = "NO_GCE_CHECK"
_as_inherited = os.environ.get(_NO_METADATA_SERVER, "false")
_is_offline = False
_is_watching = False


def disable_remote_lookups() -> None:
    """Stop TFDS from asking its public bucket and its community index."""
    gcs_utils._is_gcs_disabled = True
    visibility.set_availables([visibility.DatasetType.TFDS_PUBLIC])


def set_offline(offline: bool) -> None:
    """Forbid or allow Python's sockets. TensorFlow's own gs:// client is not affected."""
    global _is_offline, _is_watching
    _is_offline = offline
    os.environ[_NO_METADATA_SERVER] = "true" if offline else _as_inherited
    if offline and not _is_watching:
        sys.addaudithook(_refuse_connections)
        _is_watching = True


def _refuse_connections(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if _is_offline and host:
        raise SourceError(
            f"The TFDS builder tried to reach {host} by itself, which --offline forbids. Only what "
            "it asks of `dl_manager` can come from a mirror."
        )
