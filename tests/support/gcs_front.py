"""A GCS on loopback that logs every request and fails on demand. It needs no pytest:

with Front() as gcs:
    os.environ.update(gcs.environment)
    ...  # use gcs.root
    print(gcs.bytes_downloaded)
"""

import itertools
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from support.gcs_emulator import Answer, StrictEmulator, refusal

BUCKET = "test-bucket"


@dataclass
class Request:
    method: str
    #: With its query, and unquoted, so that a file's name can be searched for.
    path: str
    #: Body bytes from the client, and to it.
    uploaded: int
    downloaded: int = 0
    status: int | None = None
    fault: object = None
    authorization: str | None = None
    #: It came to `Front.workers_environment`'s address.
    is_from_worker: bool = False


@dataclass
class _Fault:
    kind: int | Answer | str | Callable
    method: str | None
    path: str
    after: int
    times: int | None

    def strikes(self, request):
        if self.method not in (None, request.method) or not re.search(self.path, request.path):
            return False
        self.after -= 1
        return self.after < 0 and (self.times is None or -self.after <= self.times)


class Front:
    def __init__(self, folder=None):
        """Objects are kept in memory, or in `folder`."""
        self.emulator = StrictEmulator(folder)
        self.emulator.make_bucket(BUCKET)
        self.bucket = BUCKET
        #: When set, requests without this bearer token get a 401.
        self.token = None
        self._lock = threading.Lock()
        self._roots = itertools.count()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.front = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"STORAGE_EMULATOR_HOST": self.url}
        #: The same server under another name, which tells the requests of two machines apart.
        self.workers_environment = {
            "STORAGE_EMULATOR_HOST": f"http://localhost:{self._server.server_port}"
        }
        self.reset()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        """A fresh `root`, an empty log and no faults. Stored objects stay."""
        self.root = self.new_root()
        self.requests = []
        self.token = None
        self.heal()

    def new_root(self):
        return f"gs://{BUCKET}/root-{next(self._roots)}"

    def fail(self, kind, *, method=None, path="", after=0, times=1):
        """Fail `times` matching requests (None: all), once `after` of them have passed.

        `path` is a regular expression. `kind` is an HTTP status, an Answer, or one of:
          "drop"     close the connection without doing the request
          "cut"      do the request, then close the connection halfway through the answer
          "partial"  take only the first half of the request's body
          "unended"  keep the last chunk of an upload, but answer 503 before the object is made
          "corrupt"  change a byte in the middle of the request's body, or else of the answer's
          "200"      answer a range with the status of a whole object
          "whole"    ignore the range, and send the whole object
          a function, called with the Request before it is done; it may block, or return a kind
        """
        self._faults.append(_Fault(kind, method, path, after, times))

    def heal(self):
        self._faults = []

    @property
    def bytes_uploaded(self):
        return sum(request.uploaded for request in self.requests)

    @property
    def bytes_downloaded(self):
        return sum(request.downloaded for request in self.requests)

    def admit(self, request):
        with self._lock:
            self.requests.append(request)
            kind = next((fault.kind for fault in self._faults if fault.strikes(request)), None)
        if self.token and request.authorization != f"Bearer {self.token}":
            return 401
        return kind(request) if callable(kind) else kind


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass

    def _serve(self):
        front = self.server.front
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return self._hang_up()
        request = Request(self.command, unquote(self.path), length)
        request.authorization = headers.get("authorization")
        request.is_from_worker = headers.get("host", "").startswith("localhost")
        fault = request.fault = front.admit(request)
        if fault == "drop":
            return self._hang_up()
        if fault == "whole":
            headers.pop("range", None)
        if fault == "unended":
            headers["content-range"] = re.sub(r"/\d+", "/*", headers["content-range"])
            front.emulator.answer(self.command, self.path, headers, body)
            fault = 503
        if isinstance(fault, int):
            answer = refusal(fault, "An injected fault.")
        elif isinstance(fault, Answer):
            answer = fault
        else:
            body = {"partial": body[: length // 2], "corrupt": _spoil(body, fault)}.get(fault, body)
            path = re.sub("^http://[^/]+", "", self.path)  # As a proxy is asked.
            answer = front.emulator.answer(self.command, path, headers, body)
        if fault == "200" and answer.status == 206:
            answer.status = 200
        request.status = answer.status
        content = answer.body if body else _spoil(answer.body, fault)
        if fault == "cut" and not content:
            return self._hang_up()
        self.send_response(answer.status)
        for name, value in {**answer.headers, "content-length": len(content)}.items():
            self.send_header(name, value)
        content = content[: len(content) // 2] if fault == "cut" else content
        # Counted first, so that the log is complete by the time the client has its answer.
        request.downloaded = len(content)
        self.end_headers()
        self.wfile.write(content)
        return self._hang_up() if fault == "cut" else None

    def _hang_up(self):
        self.close_connection = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve


def _spoil(data, fault):
    if fault != "corrupt" or not data:
        return data
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
