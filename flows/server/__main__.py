"""Runs a Prefect server on an inherited socket, for as long as its standard input stays open."""

import logging
import os
import socket
import sys
import threading

from shardwright.engine.tuning import loading_fast
from shardwright.flows.server.guard import RefuseForeign
from shardwright.flows.server.retry import RetryWhenBusy


def main(descriptor: int, embedded: bool) -> None:
    """Serve until the parent closes the pipe, or dies."""
    server = None

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        if not (server and server.started):
            os._exit(0)
        logging.disable(logging.ERROR)  # Each request and flush that is cut off logs a traceback.
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    with loading_fast():
        import uvicorn
        from prefect.server.api.server import create_app
        from prefect.settings import get_current_settings

        origins = get_current_settings().server.api.cors_allowed_origins.split(",")
        app = RefuseForeign(RetryWhenBusy(create_app(ephemeral=embedded)), origins)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
    server.run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "embedded")
    os._exit(0)  # The database is closed, and freeing every object would take another second.
