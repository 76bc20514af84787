"""One text in several languages."""

from collections.abc import Iterable, Mapping
from typing import Any

from shardwright.errors import brief
from shardwright.features.base import MisfitError
from shardwright.features.containers import FeaturesDict, Sequence
from shardwright.features.text import Text
from shardwright.formats.documents import Json


class Translation(FeaturesDict):
    """A dict with one text for each of the languages."""

    tfds_class = "translation_feature.Translation"
    json_key = "translation"

    def __init__(self, languages: Iterable[str], *, doc: str = "") -> None:
        super().__init__({language: Text() for language in languages}, doc=doc)
        self.languages = list(self)

    def __repr__(self) -> str:
        return f"Translation({self.languages})"

    def json_content(self) -> Json:
        return {"languages": self.languages}


class TranslationVariableLanguages(Sequence):
    """Any number of texts by language, read as the lists `language` and `translation`."""

    tfds_class = "translation_feature.TranslationVariableLanguages"
    json_key = "translation"

    def __init__(self, languages: Iterable[str] | None = None, *, doc: str = "") -> None:
        super().__init__({"language": Text(), "translation": Text()}, doc=doc)
        self.languages = sorted(set(languages or ())) or None
        self.num_languages = len(self.languages) if self.languages else None

    def __repr__(self) -> str:
        return f"TranslationVariableLanguages({self.languages})"

    def flatten(self, value: Any, path: str) -> list[Any]:
        if not isinstance(value, Mapping):
            raise MisfitError(f"in {path!r}, texts by language are needed, not {brief(value)}")
        if value.keys() == {"language", "translation"}:
            return super().flatten(value, path)
        pairs = []
        for language, given in value.items():
            if self.languages and language not in self.languages:
                raise MisfitError(
                    f"in {path!r}, {brief(language)} is none of {brief(self.languages)}"
                )
            texts = given if isinstance(given, list | tuple) else [given]
            pairs += [(language, text) for text in texts]
        pairs.sort(key=lambda pair: [_sortable(part) for part in pair])
        return [[language for language, _ in pairs], [text for _, text in pairs]]

    def json_content(self) -> Json:
        languages = {"languages": self.languages} if self.languages else {}
        return {**languages, "variableLanguagesPerExample": True}


def _sortable(text: Any) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)
