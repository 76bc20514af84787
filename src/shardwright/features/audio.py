"""Sound in TFDS's two forms: samples, or with `lazy_decode` the file's bytes in the record."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwright.errors import DefinitionError, SetAside, brief
from shardwright.features import base, dtypes
from shardwright.features.base import Context, Encoded, Field, Leaf, MisfitError
from shardwright.features.clip import Clip
from shardwright.features.file import content_of
from shardwright.features.media import audio_files
from shardwright.features.media.content import Content, UnreadableError
from shardwright.features.summary import ARRAY_MEASURES
from shardwright.features.tensor import Tensor
from shardwright.formats.documents import Json


class Audio(Tensor):
    """Sound, given as samples or as a file, and read as an array of samples."""

    tfds_class = "audio_feature.Audio"
    json_key = "audio"

    def __init__(
        self,
        *,
        file_format: str | None = None,
        shape: Iterable[int | None] = (None,),
        dtype: Any = np.int64,
        sample_rate: int | None = None,
        encoding: str = "none",
        doc: str = "",
        lazy_decode: bool = False,
    ) -> None:
        super().__init__(shape=shape, dtype=dtype, encoding=encoding, doc=doc)
        if len(self.shape) not in (1, 2) or self.dtype.kind not in "iuf":
            raise DefinitionError(
                f"Audio is numbers shaped (length,) or (length, channels); {self!r} is not."
            )
        if sample_rate is not None and (not isinstance(sample_rate, int) or sample_rate < 1):
            raise DefinitionError(
                f"sample_rate={brief(sample_rate)} is not a whole number of hertz."
            )
        if lazy_decode and self.encoding != "none":
            raise DefinitionError("Audio with lazy_decode keeps the file. Leave out `encoding`.")
        self.file_format = file_format
        self.sample_rate = sample_rate
        self.lazy_decode = lazy_decode
        self.measures = {**ARRAY_MEASURES, "duration": "float64"}
        if lazy_decode:
            self.fields = {"": Field("bytes")}
            self.measures = audio_files.MEASURES

    @property
    def sequence_measures(self) -> Mapping[str, str]:
        if not self.lazy_decode:
            return super().sequence_measures
        return {name: f"list<{kind}>" for name, kind in self.measures.items()}

    def encode(self, value: Any, context: Context) -> Encoded:
        if self.lazy_decode:
            return self._encode_file(value, context)
        samples, rate = self._samples(value, context)
        stored, measured = super().encode(samples, context)
        return stored, (*measured, len(samples) / rate if rate else None)

    def encode_many(self, values: Sequence[Any], context: Context) -> Encoded:
        if self.lazy_decode:
            return Leaf.encode_many(self, values, context)
        return super().encode_many([self._samples(v, context)[0] for v in values], context)

    def decode(self, *stored: Any) -> Any:
        if not self.lazy_decode:
            return super().decode(*stored)
        try:
            return self._decode_file(stored[0])[0].astype(self.dtype)
        except UnreadableError as error:
            raise ValueError(str(error)) from None

    def decode_many(self, *stored: Any) -> Any:
        return Leaf.decode_many(self, *stored) if self.lazy_decode else super().decode_many(*stored)

    def undecoded(self, *stored: Any) -> Any:
        return stored[0] if self.lazy_decode else self.decode(*stored)

    def json_content(self) -> Json:
        content = {
            **super().json_content(),
            "encoding": self.encoding.upper(),
            "fileFormat": self.file_format,
            "sampleRate": self.sample_rate and str(self.sample_rate),
            "lazyDecode": self.lazy_decode,
        }
        return {key: value for key, value in content.items() if value}

    def _samples(self, value: Any, context: Context) -> tuple[Any, int | None]:
        if isinstance(value, np.ndarray | list) or type(value) is tuple:
            return self._numbers(value), self.sample_rate
        try:
            samples, own_rates = self._decode_file(_whole_file(value))
        except UnreadableError as error:
            raise SetAside(str(error)) from None
        rate = self.sample_rate or max(own_rates)
        for own_rate in sorted(own_rates - {rate}):
            context.repaired(f"it was resampled from {own_rate} Hz to {rate} Hz")
        return dtypes.as_numbers(samples, self.dtype), rate

    def _decode_file(self, content: Content) -> tuple[NDArray[Any], set[int]]:
        samples, own_rates = audio_files.decode(content, self.sample_rate, self.dtype.itemsize * 8)
        if len(self.shape) == 1:
            return audio_files.mixed(samples, 1)[:, 0], own_rates
        return audio_files.mixed(samples, self.shape[1]), own_rates

    def _encode_file(self, value: Any, context: Context) -> Encoded:
        content = _whole_file(value)
        try:
            info = audio_files.survey(content)
            samples, rate, channels, *_ = info
            wanted = self.shape[1] if len(self.shape) > 1 else 1
            audio_files.mixed(np.empty((0, channels), np.int16), wanted)
        except UnreadableError as error:
            if context.as_stored:
                return (content,), (None, None, None)
            raise SetAside(str(error)) from None
        if not context.as_stored:
            info.flag(context)
            if self.sample_rate in (None, rate):
                base.check_shape((samples,), self.shape[:1])
            else:
                context.flagged(f"it is at {rate} Hz; Shardwright resamples it, and TFDS does not")
        return (content,), (samples / rate, rate, channels)


def _whole_file(value: Any) -> Content:
    if isinstance(value, Clip):
        raise MisfitError("Audio takes no Clip. Use features.AudioFile, which does")
    return content_of(value)
