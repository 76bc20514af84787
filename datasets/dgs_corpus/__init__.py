"""The Public DGS Corpus: German Sign Language with videos, poses and annotations."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

from shardwright.datasets.dgs_corpus import examples, index
from shardwright.datasets.dgs_corpus.options import (
    CorpusOptions,
    config_name,
    parse_config_name,
    resolve_options,
)
from shardwright.definition import Dataset, Files, Split, Unit
from shardwright.sources.source import Download

_SPLITS = ("train", "validation", "test")


class DgsCorpus(Dataset):
    """The corpus by document or by sentence. Each document is a unit with its own downloads."""

    name = "dgs_corpus"
    version = "3.0.0"
    description = (
        "Conversations in German Sign Language (DGS) from three cameras, with poses, glosses, "
        "mouthings, and translations into German and English."
    )
    homepage = f"{index.CORPUS}/"
    citation = """@misc{dgscorpus_3,
  title = {{MEINE DGS} -- annotiert. Öffentliches Korpus der Deutschen Gebärdensprache, 3. Release},
  author = {Konrad, Reiner and Hanke, Thomas and Langer, Gabriele and Blanck, Dolly and
    Bleicken, Julian and Hofmann, Ilona and Jeziorski, Olga and König, Lutz and König, Susanne and
    Nishio, Rie and Regen, Anja and Salden, Uta and Wagner, Sven and Worseck, Satu and
    Böse, Oliver and Jahn, Elena and Schulder, Marc},
  year = {2020},
  publisher = {Universität Hamburg},
  doi = {10.25592/dgs.corpus-3.0}
}"""
    license = (
        "The Public DGS Corpus has its own licence, from Universität Hamburg. It covers linguistic "
        "research only; other uses, which may include machine learning, need the DGS-Korpus "
        f"project's permission. Read it before you download or publish: {index.CORPUS}"
        "/ling/license_en.html"
    )
    configs: Mapping[str, str] = {
        "default": "Documents with annotations, videos and OpenPose poses.",
        "annotations": "Documents with annotations only.",
        "videos": "Documents with annotations and videos.",
        "openpose": "Documents with annotations and OpenPose poses.",
        "holistic": "Documents with annotations and MediaPipe Holistic poses.",
        "sentences": "One example for each sentence, with its glosses and mouthings.",
    }
    has_unit_sources = True
    #: None leaves each as the config has it.
    default_options: ClassVar[Mapping[str, Any]] = dict.fromkeys(CorpusOptions._fields)
    public_options = CorpusOptions._fields

    def __init__(self, config: str | None = None, **options: Any) -> None:
        preset, named = parse_config_name(config or "default")
        super().__init__(preset, **{**named, **options})
        self._options = resolve_options(preset, self.options)
        self._by_sentence = preset == "sentences"
        self.options = self._options._asdict()
        self.config = config_name(preset, self._options)
        self.configs = {**self.configs, self.config: self.configs[preset]}
        names = _SPLITS if self._options.split else ("train",)
        self.splits = {name: Split(num_examples=self._count(name)) for name in names}

    def documents(self) -> list[index.Document]:
        """List the documents. Override this to build a part of the corpus under another name."""
        return index.documents()

    def features(self) -> Mapping[str, Any]:
        if self._by_sentence:
            return examples.sentence_features(self._options)
        return examples.document_features(self._options)

    def sources(self, split: str) -> Mapping[str, Download]:
        documents = self._documents_of(split) if self._by_sentence else []
        return {document.id: document.elan() for document in documents}

    def units(self, split: str, files: Files) -> Iterator[Unit]:
        for document in self._documents_of(split):
            name, sources = document.id, self._media(document)
            if self._by_sentence:
                wanted = self._sentences_of(split, name)
                items = partial(examples.sentence_items, name, files[name], wanted)
                yield Unit(name, items, partial(examples.sentence, self._options), sources=sources)
            else:
                example = partial(examples.document, self._options)
                sources = document.annotations() | sources
                yield Unit(name, partial(list, [(name, name)]), example, sources=sources)

    def _media(self, document: index.Document) -> dict[str, Download]:
        cameras = "ab" if self._by_sentence else "abc"
        videos = document.videos(cameras) if self._options.include_video else {}
        kind = self._options.include_pose
        return videos | (document.poses(kind) if kind else {})

    def _documents_of(self, split: str) -> list[index.Document]:
        if self._options.split == "sentence":
            return [found for found in self.documents() if self._sentences_of(split, found.id)]
        return [d for d in self.documents() if not self._options.split or d.split == split]

    def _sentences_of(self, split: str, document: str) -> frozenset[str] | None:
        if self._options.split != "sentence":
            return None
        return index.sentence_split()[split].get(document, frozenset())

    def _count(self, split: str) -> int | None:
        documents = self._documents_of(split)
        if not self._by_sentence:
            return len(documents)
        return sum(len(self._sentences_of(split, found.id) or ()) for found in documents) or None
