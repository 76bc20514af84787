"""Refuses requests that a web page from elsewhere makes through the user's browser."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import httpx

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_REFUSAL = (
    b"This server answers only its own pages, on 127.0.0.1 or localhost. Behind a proxy, name the "
    b"proxy's address in PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS.\n"
)


@dataclass
class RefuseForeign:
    """ASGI middleware that answers 403 to a foreign Host or Origin, on websockets too."""

    app: Any
    #: Origins that are trusted besides the server's own, such as a proxy's.
    trusted: Collection[str]

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan" or self._allows(httpx.Headers(scope["headers"])):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            headers = [(b"content-type", b"text/plain")]
            await send({"type": "http.response.start", "status": 403, "headers": headers})
            await send({"type": "http.response.body", "body": _REFUSAL})

    def _allows(self, headers: httpx.Headers) -> bool:
        host, origin = headers.get("host", ""), headers.get("origin")
        # Any port will do, because it may be a forwarded one.
        is_own = host in _LOOPBACK or host.rpartition(":")[0] in _LOOPBACK
        is_proxy = any(each.partition("://")[2] == host for each in self.trusted)
        return (is_own or is_proxy) and origin in (None, f"http://{host}", *self.trusted)
