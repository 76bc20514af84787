"""Where things are, from arguments and the environment."""

import os
from urllib.parse import unquote, urlsplit

Pathish = str | os.PathLike[str]

_HOME = "~/tensorflow_datasets"


def location(given: Pathish) -> str:
    """Normalize a location: a URL without its last slash, or an absolute path."""
    text = os.fspath(given)
    if text.startswith("file://"):
        text = unquote(urlsplit(text).path)
    return text.rstrip("/") if "://" in text else os.path.abspath(os.path.expanduser(text))


def data_dir(given: Pathish | None = None) -> str:
    """Give the folder where datasets are kept."""
    env = os.environ
    return location(given or env.get("SHARDWRIGHT_DATA_DIR") or env.get("TFDS_DATA_DIR") or _HOME)


def download_dir(data: str, given: Pathish | None = None) -> str:
    """Give the download cache, which is on a local disk even when the data dir is a bucket."""
    return location(given or f"{_HOME if '://' in data else data}/downloads")


def manual_dir(downloads: str, given: Pathish | None = None) -> str:
    """Give the folder of the files that the user supplies."""
    return location(given or f"{downloads}/manual")


def cache_dir() -> str:
    """Give the user's cache folder, for what can be worked out again whatever the data dir."""
    return location(f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/shardwright")


def bucket(data: str, given: Pathish | None = None) -> str:
    """Give the root for publishing and `try_gcs`."""
    return location(given or os.environ.get("SHARDWRIGHT_BUCKET") or f"{data}/.bucket")
