"""A Prefect server in a child process that cannot outlive this one."""

import logging
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
from filelock import FileLock
from prefect.settings import Settings

from shardwright.errors import ShardwrightError, UsageError
from shardwright.flows.server.password import read_password

_HOST = "127.0.0.1"
_SECONDS_TO_STOP = 15

_log = logging.getLogger("shardwright")


@contextmanager
def start_server(
    *, embedded: bool, port: int = 0, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[str]:
    """Run a server for the block, and give its address. `meanwhile` is called as it loads.

    It asks for `read_password()`. An embedded one has no UI, schedules or automations.
    """
    settings = Settings()
    home, database = settings.home, settings.home / "prefect.db"
    url = settings.server.database.connection_url
    uses_home = url is not None and url.get_secret_value().endswith(str(database))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _listen(port) as listener, ExitStack() as stack:
        # Two servers that migrate one database at once would both fail.
        with FileLock(home / "shardwright-migration.lock"):
            is_new = uses_home and not database.exists()
            _log.info("Starting a Prefect server%s", " (slower the first time)" if is_new else "")
            if is_new:
                _create_database(database, meanwhile)
            address = stack.enter_context(_run(listener, home, embedded, meanwhile))
        yield address


def _create_database(database: Path, meanwhile: Callable[[], object]) -> None:
    """Have a server make it elsewhere, because a migration that is cut off cannot be resumed."""
    scratch = database.with_name("shardwright-new-database")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    env = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{scratch}/prefect.db"}
    with (
        _run(_listen(0), database.parent, embedded=True, meanwhile=meanwhile, **env),
        closing(sqlite3.connect(scratch / "prefect.db")) as source,
        closing(sqlite3.connect(database)) as target,
    ):
        if not target.execute("SELECT 1 FROM sqlite_master").fetchone():
            source.backup(target)
    shutil.rmtree(scratch)


@contextmanager
def _run(
    listener: socket.socket, home: Path, embedded: bool, meanwhile: Callable[[], object], **env: str
) -> Iterator[str]:
    address = f"http://{_HOST}:{listener.getsockname()[1]}"
    defaults = {
        # Prefect's default lets any web page that the user opens start runs.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        # Takes ten seconds the first time, and only the UI's catalogue of blocks needs it.
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(not embedded),
        # Automations take a fifth of the start, and this server would stop before they act.
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(not embedded),
        # Relative, so that the UI works through a forwarded port too.
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # The default is inside the installed package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    env["PREFECT_SERVER_API_AUTH_STRING"] = read_password()
    arguments = [str(listener.fileno()), "embedded" if embedded else "full"]
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        with listener:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "shardwright.flows.server", *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output if embedded else None,
                env={**defaults, **os.environ, **env},
                pass_fds=[listener.fileno()],
                # Ctrl-C must not reach it before the run's last state is recorded.
                start_new_session=True,
            )
        try:
            meanwhile()
            try:
                # The socket listens from the start, so one request waits as long as it takes.
                httpx.get(f"{address}/api/health", timeout=None, trust_env=False)
            except httpx.TransportError:
                process.wait()
                output.seek(0)
                errors = [line.strip() for line in output if "Error" in line.partition(":")[0]]
                raise ShardwrightError(
                    f"The Prefect server did not start{f' ({errors[-1]})' if errors else ''}. Its "
                    f"database is in {home}; set PREFECT_HOME to try another folder, or "
                    "PREFECT_API_URL to use a running server."
                ) from None
            yield address
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_SECONDS_TO_STOP)  # Closes its standard input.
            process.kill()
            process.wait()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with "
            f"--port, or set PREFECT_API_URL=http://{_HOST}:{port}/api to use a server there."
        ) from None
