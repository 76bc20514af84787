"""MNIST. The sizes and hashes of its files are in mnist.tsv."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from shardwright.definition import Dataset, Files, Split, Unit
from shardwright.errors import SourceError
from shardwright.features import ClassLabel, Image
from shardwright.features.columns import Columns
from shardwright.sources.idx import read_idx
from shardwright.sources.source import Download

# Each unit unpacks the whole file, so they are few.
_UNITS = 2


class Mnist(Dataset):
    """Handwritten digits, read from IDX files."""

    name = "mnist"
    version = "3.0.1"
    description = "70,000 handwritten digits, as 28x28 greyscale images."
    homepage = "http://yann.lecun.com/exdb/mnist/"
    citation = "LeCun, Cortes and Burges. MNIST handwritten digit database. 2010."
    splits: Mapping[str, Split] = {
        "train": Split(60_000, 18_800_000),
        "test": Split(10_000, 3_200_000),
    }
    supervised_keys = ("image", "label")
    base_url = "https://storage.googleapis.com/cvdf-datasets/mnist"
    pins = Path(__file__).with_suffix(".tsv")

    def features(self) -> Mapping[str, Any]:
        return {"image": Image(shape=(28, 28, 1)), "label": ClassLabel(num_classes=10)}

    def sources(self, split: str) -> Mapping[str, Download]:
        rows = (line.split("\t") for line in self.pins.read_text("utf-8").splitlines()[1:])
        return {
            role: Download(
                f"{self.base_url}/{file}",
                size=int(size),
                sha256=sha256,
                content_sha256=content.strip("-") or None,
            )
            for owner, role, file, size, sha256, content in rows
            if owner == split
        }

    def units(self, split: str, files: Files) -> list[Unit]:
        return [Unit(f"part {n}", partial(_examples, files, n)) for n in range(_UNITS)]


def _examples(files: Files, part: int) -> Columns:
    images, labels = read_idx(files["images"], (28, 28)), read_idx(files["labels"])
    if len(images) != len(labels):
        raise SourceError(
            f"{files['images']} has {len(images):,} images, and {files['labels']} has "
            f"{len(labels):,} labels. Use two files that belong together."
        )
    whole = Columns(range(len(labels)), {"image": images[..., None], "label": labels.tolist()})
    return whole[len(labels) * part // _UNITS : len(labels) * (part + 1) // _UNITS]
