"""The password of the servers that are started here, and how Prefect's own command gets it."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock
from prefect import settings
from prefect.context import get_settings_context

#: Tells a generated password from one that the user has set.
_GENERATED = "shardwright:generated-"
_PRIVATE = 0o600

_log = logging.getLogger("shardwright")


def password_file() -> Path:
    """Give the file that holds the generated `user:password`."""
    return settings.Settings().home / "shardwright-password"


def read_password() -> str:
    """Give the `user:password` that the user has set for Prefect, or else the generated one."""
    return own_password() or _generated()


def own_password() -> str | None:
    """Give the `user:password` that the user has set for Prefect's server or client."""
    current = settings.Settings()
    for secret in filter(None, (current.server.api.auth_string, current.api.auth_string)):
        # The profile may hold a generated one, from a `serve` that runs or was killed.
        if not secret.get_secret_value().startswith(_GENERATED):
            return secret.get_secret_value()
    return None


def _generated() -> str:
    file = password_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        file.touch(_PRIVATE)
        # One that others could read is replaced.
        if file.stat().st_mode & 0o077 or not file.read_text().strip():
            file.chmod(_PRIVATE)
            file.write_text(f"{_GENERATED}{secrets.token_urlsafe(24)}\n")
        return file.read_text().strip()


@contextmanager
def in_profile(password: str) -> Iterator[None]:
    """Keep the password in the active Prefect profile for the block, unless that has the user's.

    It may not stay, because Prefect would send it to any server, and in place of an API key.
    """
    with ExitStack() as stack:
        stated = get_settings_context().profile.settings.get(settings.PREFECT_API_AUTH_STRING)
        if not stated or stated.startswith(_GENERATED):
            try:
                stack.enter_context(_added_to_profile(password, is_left_over=bool(stated)))
            except OSError as error:
                _log.warning(
                    "The Prefect profile cannot be written (%s). Give Prefect's own command the "
                    "password in PREFECT_API_AUTH_STRING.",
                    os.strerror(error.errno or 0),
                )
        yield


@contextmanager
def _added_to_profile(password: str, *, is_left_over: bool) -> Iterator[None]:
    file = Path(str(settings.get_current_settings().profiles_path))
    if is_left_over:
        _set_in_profile(None)
    original = file.read_bytes() if file.exists() else None
    if original is not None:
        file.chmod(_PRIVATE)
    _set_in_profile(password)
    written = file.read_bytes()
    try:
        yield
    finally:
        if not file.exists() or file.read_bytes() != written:  # The user has changed it since.
            _set_in_profile(None)
        elif original is None:
            file.unlink()
        else:
            file.write_bytes(original)  # Prefect's writer drops comments.


def _set_in_profile(password: str | None) -> None:
    profiles = settings.load_profiles()
    name = get_settings_context().profile.name
    profiles.update_profile(name, {settings.PREFECT_API_AUTH_STRING: password})
    settings.save_profiles(profiles)
