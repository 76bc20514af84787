"""gcp-storage-emulator, held to the rules of GCS that it leaves out.

Those are generation preconditions, paged listings, the rewrite token loop, range errors, stored
Content-Encoding and Cache-Control, and the way a resumable upload is cut, checked, asked about and
cancelled.
"""

import base64
import io
import json
import re
import threading
from dataclasses import dataclass, field
from email.message import Message
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c
from gcp_storage_emulator.handlers.buckets import create_bucket
from gcp_storage_emulator.server import Router
from gcp_storage_emulator.storage import Storage

_OBJECT = re.compile(r"/b/([^/]+)/o(?:/(.+?))??(?:/(?:rewriteTo|copyTo)/b/([^/]+)/o/(.+))?$")
_UPLOAD_UNIT = 256 << 10


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def json_answer(document, status=200):
    return Answer(status, json.dumps(document).encode(), {"content-type": "application/json"})


def refusal(status, message, reason="invalid"):
    error = {"code": status, "message": message, "errors": [{"reason": reason}]}
    return json_answer({"error": error}, status)


class _Storage(Storage):
    def _write_config_to_file(self):
        """The emulator would write out its whole index after every change."""


class StrictEmulator:
    def __init__(self, folder=None):
        self.page_size = 5
        self._storage = _Storage(use_memory_fs=folder is None, data_dir=folder and str(folder))
        self._lock = threading.Lock()
        self._uploads = {}

    def make_bucket(self, name):
        with self._lock:
            create_bucket(name, self._storage)["softDeletePolicy"]["retentionDurationSeconds"] = "0"

    def answer(self, method, url, headers, body):
        """`headers` has lower-case names."""
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        match = _OBJECT.search(parts.path)

        def forward(body=body):
            return self._forward(method, url, headers, body)

        with self._lock:
            if not match:
                return forward()
            bucket, name, to_bucket, to_name = (part and unquote(part) for part in match.groups())
            if not {bucket, to_bucket or bucket} <= self._storage.buckets.keys():
                return refusal(404, "The specified bucket does not exist.")
            if "upload_id" in query:
                return self._continue_upload(method, query, headers, body, forward)
            if "uploadType" in query:
                stated = json.loads((re.search(rb"\{.*\}", body) or [b"{}"])[0])
                name = query.get("name") or stated["name"]
                return self._unmet(bucket, name, query) or self._note_upload(
                    forward(), bucket, name, stated
                )
            if name is None:
                return self._page(forward(), query)
            found = self._find(bucket, name)
            if not found or query.get("generation", found["generation"]) != found["generation"]:
                return refusal(404, f"No such object: {bucket}/{name}")
            if unmet := self._unmet(to_bucket or bucket, to_name or name, query):
                return unmet
            if "/rewriteTo/" in parts.path:
                return self._rewrite(found, query, body, forward, to_bucket, to_name)
            if query.get("alt") == "media":
                return self._download(found, headers, forward)
            return forward()

    def resource(self, location):
        """An object's metadata, which a test may change."""
        return self._find(*location.removeprefix("gs://").split("/", 1))

    def _find(self, bucket, name):
        return self._storage.objects.get(bucket, {}).get(name)

    def _unmet(self, bucket, name, query):
        generation = (self._find(bucket, name) or {"generation": "0"})["generation"]
        if query.get("ifGenerationMatch", generation) != generation:
            return refusal(412, "At least one of the pre-conditions you specified did not hold.")
        return None

    def _note_upload(self, answer, bucket, name, stated):
        if url := answer.headers.get("location"):
            key = dict(parse_qsl(urlsplit(url).query))["upload_id"]
            self._uploads[key] = SimpleNamespace(
                bucket=bucket, name=name, stated=stated, data=[], done=None
            )
        elif answer.status == 200:
            self._label(bucket, name, stated)
        return answer

    def _label(self, bucket, name, stated):
        found = self._find(bucket, name)
        found.pop("cacheControl", None)
        found.update({key: stated[key] for key in ("contentType", "cacheControl") if key in stated})

    def _continue_upload(self, method, query, headers, body, forward):
        upload = self._uploads.get(query["upload_id"])
        if upload is None or method == "DELETE":
            self._uploads.pop(query["upload_id"], None)
            return refusal(499 if upload else 404, "The upload was cancelled.")
        if upload.done:
            return upload.done
        span, total = headers["content-range"].removeprefix("bytes ").split("/")
        kept = sum(map(len, upload.data))
        start = kept if span == "*" else int(span.split("-")[0])
        if start > kept:
            return refusal(400, "The upload's offset is past the bytes received.")
        if total == "*" and 0 < len(body) < _UPLOAD_UNIT:
            return refusal(400, f"Only the final request may hold under {_UPLOAD_UNIT} bytes.")
        new = body[kept - start :]
        if total == "*" or kept + len(new) < int(total):
            upload.data.append(new[: len(new) - len(new) % _UPLOAD_UNIT])
            kept += len(upload.data[-1])
            return Answer(308, headers={"range": f"bytes=0-{kept - 1}"} if kept else {})
        data = b"".join([*upload.data, new])
        crc32c = base64.b64encode(google_crc32c.value(data).to_bytes(4)).decode()
        if headers.get("x-goog-hash", f"crc32c={crc32c}") != f"crc32c={crc32c}":
            return refusal(400, f"Provided CRC32C doesn't match calculated CRC32C {crc32c}.")
        del headers["content-range"]
        upload.data, upload.done = [], forward(data)
        self._label(upload.bucket, upload.name, upload.stated)
        return upload.done

    def _page(self, answer, query):
        listing = json.loads(answer.body)
        entries = {item["name"]: item for item in listing["items"]}
        entries.update(dict.fromkeys(listing["prefixes"]))
        rest = sorted(name for name in entries if name > query.get("pageToken", ""))
        names = rest[: min(self.page_size, int(query.get("maxResults", self.page_size)))]
        page = {
            "kind": "storage#objects",
            "items": [entries[name] for name in names if entries[name]],
            "prefixes": [name for name in names if not entries[name]],
            "nextPageToken": len(rest) > len(names) and names[-1],
        }
        return json_answer({key: value for key, value in page.items() if value})

    def _rewrite(self, found, query, body, forward, to_bucket, to_name):
        token = f"rest-of-{found['generation']}"
        if query.get("rewriteToken") != token:
            sizes = {"totalBytesRewritten": "0", "objectSize": found["size"]}
            return json_answer({**sizes, "done": False, "rewriteToken": token})
        answer = forward()
        self._label(to_bucket, to_name, json.loads(body or "{}") or found)
        return answer

    def _download(self, found, headers, forward):
        size = int(found.get("size", 0))
        if asked := headers.get("range"):
            first, last = asked.removeprefix("bytes=").split("-")
            if not first:
                first, last = max(size - int(last), 0), ""
            if int(first) >= size:
                return refusal(416, "The requested range cannot be satisfied.")
            headers["range"] = f"bytes={first}-{last}"
        answer = forward()
        answer.headers["x-goog-generation"] = found["generation"]
        answer.headers["x-goog-stored-content-encoding"] = found.get("contentEncoding", "identity")
        if "contentEncoding" in found and "gzip" in headers.get("accept-encoding", ""):
            answer.headers["content-encoding"] = found["contentEncoding"]
        answer.headers["x-goog-hash"] = f"crc32c={found['crc32c']}"
        return answer

    def _forward(self, method, url, headers, body):
        """Run the emulator's own router, with no second socket in between."""
        message, answer = Message(), Answer(0)
        for name, value in {**headers, "content-length": str(len(body))}.items():
            message[name] = value
        exchange = SimpleNamespace(
            path=url,
            headers=message,
            storage=self._storage,
            server=SimpleNamespace(server_address=None),
            rfile=io.BytesIO(body),
            wfile=SimpleNamespace(write=lambda data: setattr(answer, "body", data)),
            send_response=lambda status, phrase: setattr(answer, "status", status),
            send_header=lambda name, value: answer.headers.update({name.lower(): value}),
            end_headers=lambda: None,
        )
        Router(exchange).handle(method)
        return answer
