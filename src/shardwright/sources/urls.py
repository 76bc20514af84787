"""Remove the secrets from URLs."""

import re
from collections.abc import Callable

from shardwright.stores import has_store

_URL = re.compile(r"([^:/]+://)([^/?#]*@)?([^?#]*)(?:\?([^#]*))?.*", re.DOTALL)
_SECRET_NAME = re.compile(
    r"sig|token|key|secret|pass|pwd|auth|cred|session|policy|expires|code|hmac|jwt|ticket|^x-",
    re.IGNORECASE,
)
_NAMES_A_FILE = re.compile(
    r"(?:id|dl|download|export|file|filename|format|generation|name|path|ref|revision|version)="
)
#: What S3, GCS, CloudFront and Azure add to sign a URL.
_SIGNATURE = re.compile(
    r"(?:x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|policy|key-pair-id|awsaccesskeyid"
    r"|googleaccessid|sig|se|st)=",
    re.IGNORECASE,
)
_OPAQUE = 16


def is_fetched(url: str) -> bool:
    """Tell whether a URL needs fetching, as a plain path and file:// do not."""
    return "://" in url and not url.startswith(("file://", "/"))


def public_url(url: str) -> str:
    """Make a URL fit for logs and metadata: no user, password or query that grants access."""

    def harmless(parameters: list[str]) -> list[str]:
        naming = [item for item in parameters if _NAMES_A_FILE.match(item)]
        others = (item for item in parameters if item not in naming)
        return naming if any(map(_may_be_secret, others)) else parameters

    return _rewritten(url, harmless)


def identity(url: str) -> str:
    """Give a URL without its signature. It may still hold secrets: store only its hash."""

    def unsigned(parameters: list[str]) -> list[str]:
        signed = any(re.match(r"(?i)(?:[\w-]*signature|sig)=", item) for item in parameters)
        return [item for item in parameters if not (signed and _SIGNATURE.match(item))]

    return _rewritten(url, unsigned)


def _may_be_secret(parameter: str) -> bool:
    name, _, value = parameter.partition("=")
    return bool(_SECRET_NAME.search(name)) or not 0 < len(value) < _OPAQUE


def _rewritten(url: str, keep: Callable[[list[str]], list[str]]) -> str:
    match = _URL.fullmatch(url)
    if not match or has_store(url):
        return url
    scheme, _, place, query = match.groups()
    # A password with an unescaped slash, question mark or hash reads as a port that is no number.
    if re.match(r"[^/:\[]*:(?!\d*(?:/|$))", place) and "@" in url:
        return _rewritten(scheme + url.rpartition("@")[2], keep)
    query = "&".join(keep(query.split("&"))) if query else ""
    return scheme + place + ("?" + query if query else "")
