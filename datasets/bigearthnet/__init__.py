"""BigEarthNet-S2 v1.0."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from shardwright.datasets.bigearthnet import patches
from shardwright.datasets.bigearthnet.units import list_units
from shardwright.definition import Dataset, Files, Split, Unit
from shardwright.features import ClassLabel, Image, Sequence, Tensor, Text
from shardwright.sources.source import Download

_PATCHES = 590_326
_BYTES = {"rgb": 15_100_000_000, "all": 189_700_000_000}
_ARCHIVE = Download(
    "https://zenodo.org/records/12687186/files/BigEarthNet-S2-v1.0.tar.gz",
    # TFDS's spelling of the same address.
    mirrors=("https://zenodo.org/records/12687186/files//BigEarthNet-S2-v1.0.tar.gz",),
    size=70_032_164_579,
    sha256="58744cf96b8cf02a7bd339a4a9602deea774ae98c6fe209f0d48d7ee0eef5700",
    alternatives=tuple(
        stem + ending
        for ending in ("/", ".tar", ".tar.zst", ".tar.gz", ".tar.xz", ".tar.bz2", ".zip")
        for stem in ("BigEarthNet-v1.0", "BigEarthNet-S2-v1.0")
    ),
)


class BigEarthNet(Dataset):
    """Sentinel-2 patches with land cover labels, as RGB images or as twelve bands."""

    name = "bigearthnet"
    version = "1.0.0"
    description = (
        "590,326 Sentinel-2 patches of 1.2 km by 1.2 km in Europe, each labelled with some of 43 "
        "land cover classes."
    )
    homepage = "http://bigearth.net"
    citation = (
        "Sumbul, Charfuelan, Demir and Markl. BigEarthNet: A Large-Scale Benchmark Archive For "
        "Remote Sensing Image Understanding. arXiv:1902.06148, 2019."
    )
    license = "CDLA-Permissive-1.0"
    configs: Mapping[str, str] = {
        "rgb": "The red, green and blue bands, as an 8-bit image.",
        "all": "All twelve bands, as float32 arrays.",
    }
    splits: Mapping[str, Split] = {"train": Split(_PATCHES)}

    def __init__(self, config: str | None = None, **options: Any) -> None:
        super().__init__(config, **options)
        self.splits = {"train": Split(_PATCHES, _BYTES[str(self.config)])}
        self.supervised_keys = ("image", "labels") if self.config == "rgb" else None

    def features(self) -> Mapping[str, Any]:
        bands = {
            band: Tensor(shape=(side, side), dtype=np.float32)
            for band, side in patches.SIDES.items()
        }
        return {
            **({"image": Image(shape=(120, 120, 3))} if self.config == "rgb" else bands),
            "labels": Sequence(ClassLabel(names=patches.classes())),
            "filename": Text(),
            "metadata": {
                **{name: Text() for name in patches.TEXTS},
                "coordinates": dict.fromkeys(patches.CORNERS, np.int64),
            },
        }

    def sources(self, split: str) -> Mapping[str, Download]:
        return {"patches": _ARCHIVE}

    def units(self, split: str, files: Files) -> Iterator[Unit]:
        return list_units(files["patches"], rgb=self.config == "rgb")
