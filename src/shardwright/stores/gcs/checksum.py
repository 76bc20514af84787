"""CRC32C, as GCS spells it."""

import base64

import google_crc32c


class Crc32c:
    def __init__(self, data: bytes = b"") -> None:
        self._value = 0
        self.update(data)

    def update(self, data: bytes) -> None:
        self._value = google_crc32c.extend(self._value, data)

    def __str__(self) -> str:
        return base64.b64encode(self._value.to_bytes(4)).decode()
