"""Repeats a request that met a busy database.

SQLite refuses at once, whatever its timeout, a transaction that has read and then finds another
writer. Prefect rolls it back and answers 503, which its own client retries and others do not.
"""

import asyncio
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

_SECONDS_TO_RETRY = 30


@dataclass
class RetryWhenBusy:
    """ASGI middleware that holds back a 503 and runs the request again."""

    app: Any

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        deadline = time.monotonic() + _SECONDS_TO_RETRY
        received: list[Any] = []
        busy = False

        async def receive_or_replay() -> Any:
            if replay:
                return replay.pop(0)
            received.append(await receive())
            return received[-1]

        async def send_unless_busy(message: Any) -> None:
            nonlocal busy
            if message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE:
                busy = time.monotonic() < deadline
            if not busy:
                await send(message)

        while True:
            replay, busy = received.copy(), False
            try:
                await self.app(dict(scope), receive_or_replay, send_unless_busy)
            except Exception:  # The app raises the database's error after it has answered.
                if not busy:
                    raise
            if not busy:
                return
            await asyncio.sleep(0.1)
