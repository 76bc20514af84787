"""The corpus's documents, their files and the published splits."""

import lzma
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from shardwright.sources.source import Download

CORPUS = "https://www.sign-lang.uni-hamburg.de/meinedgs"
# The misspelling is the host's.
_HOLISTIC = "https://sign-lanugage-datasets.sign-mt.cloud/poses/holistic/dgs_corpus"
_VIDEO_ENDINGS = {"a": "1a1", "b": "1b1", "c": "1c"}
_HERE = Path(__file__).parent


class Document(NamedTuple):
    """A recorded conversation, and the downloads that it has."""

    id: str
    #: Its place in the published document split; two documents have none.
    split: str | None
    cameras: str
    has_subtitles: bool
    #: The bytes of each signer's holistic poses. No other file's size is published.
    holistic_sizes: dict[str, int]

    def elan(self) -> Download:
        """Give the ELAN file."""
        return Download(f"{CORPUS}/eaf/{self.id}.eaf")

    def annotations(self) -> dict[str, Download]:
        """Give the ELAN, iLex, CMDI and subtitle files."""
        files = {kind: Download(f"{CORPUS}/{kind}/{self.id}.{kind}") for kind in ("ilex", "cmdi")}
        if self.has_subtitles:
            files["srt"] = Download(f"{CORPUS}/srt/{self.id}_en.srt")
        return {"eaf": self.elan(), **files}

    def videos(self, cameras: str) -> dict[str, Download]:
        """Give the video of each of these cameras that the document has."""
        return {
            f"video_{camera}": Download(f"{CORPUS}/videos/{self.id}/{self.id}_{ending}.mp4")
            for camera, ending in _VIDEO_ENDINGS.items()
            if camera in self.cameras and camera in cameras
        }

    def poses(self, kind: str) -> dict[str, Download]:
        """Give the pose files of one kind: openpose or holistic."""
        if kind == "openpose":
            return {"openpose": Download(f"{CORPUS}/openpose/{self.id}_openpose.json.gz")}
        return {
            f"holistic_{signer}": Download(f"{_HOLISTIC}/{self.id}_{signer}.pose", size=size)
            for signer, size in self.holistic_sizes.items()
        }


@cache
def documents() -> list[Document]:
    """List the corpus's documents."""
    return [
        Document(
            name,
            None if split == "-" else split,
            cameras,
            subtitles == "1",
            {signer: int(size) for signer, size in zip("ab", sizes, strict=True) if int(size)},
        )
        for name, split, cameras, subtitles, *sizes in _rows((_HERE / "documents.tsv").read_bytes())
    ]


@cache
def sentence_split() -> dict[str, dict[str, frozenset[str]]]:
    """Give the ids of the sentences, by split and document."""
    splits: dict[str, dict[str, frozenset[str]]] = {}
    table = lzma.decompress((_HERE / "sentence_split.tsv.xz").read_bytes())
    for split, document, steps in _rows(table):
        numbers = accumulate(map(int, steps.split()))
        splits.setdefault(split, {})[document] = frozenset(f"a{number}" for number in numbers)
    return splits


def _rows(table: bytes) -> Iterator[list[str]]:
    return (line.split("\t") for line in table.decode().splitlines() if not line.startswith("#"))
