"""ImageNet, as in the ILSVRC 2012 classification task."""

from collections.abc import Iterator, Mapping
from typing import Any

from shardwright.datasets.imagenet2012 import labels
from shardwright.datasets.imagenet2012.image import ImagenetImage
from shardwright.datasets.imagenet2012.official import check_folder_is_official
from shardwright.datasets.imagenet2012.units import list_units
from shardwright.definition import BuildHooks, Dataset, Files, Split, Unit
from shardwright.features import ClassLabel, Text
from shardwright.sources.archives.folders import is_folder
from shardwright.sources.source import Manual


class _TestImages(Manual):
    # TFDS has users merge two tars under this name, so no two copies have the same bytes.
    unpinned_names = ("ILSVRC2012_img_test.tar",)


_INSTRUCTIONS = (
    "Register at https://image-net.org/download-images and download the ILSVRC 2012 images. "
    "Any one split is enough to build that split."
)
_KAGGLE = "ILSVRC/Data/CLS-LOC"
_SOURCES = {
    "train": Manual(
        "ILSVRC2012_img_train.tar",
        instructions=_INSTRUCTIONS,
        size=147_897_477_120,
        sha256="b08200a27a8e34218a0e58fde36b0fe8f73bc377f4acea2d91602057c3ca45bb",
        alternatives=("ILSVRC2012_img_train/", f"{_KAGGLE}/train/", "train/"),
    ),
    "validation": Manual(
        "ILSVRC2012_img_val.tar",
        instructions=_INSTRUCTIONS,
        size=6_744_924_160,
        sha256="c7e06a6c0baccf06d8dbeb6577d71efff84673a5dbdd50633ab44f8ea0456ae0",
        alternatives=("ILSVRC2012_img_val/", f"{_KAGGLE}/val/", "val/", "validation/"),
    ),
    "test": _TestImages(
        "ILSVRC2012_img_test_v10102019.tar",
        instructions=_INSTRUCTIONS,
        sha256="9cf7f8249639510f17d3d8a0deb47cd22a435886ba8e29e2b3223e65a4079eb4",
        alternatives=(
            *_TestImages.unpinned_names,
            "ILSVRC2012_img_test/",
            f"{_KAGGLE}/test/",
            "test/",
        ),
    ),
}


class Imagenet2012(Dataset, BuildHooks):
    """The ILSVRC 2012 photographs, from the official tars or from unpacked folders."""

    name = "imagenet2012"
    version = "5.1.0"
    may_lack_manual_splits = True
    description = (
        "The ILSVRC 2012 photographs, in 1,000 classes named by WordNet synset. "
        "The test split has no public labels, and carries -1."
    )
    homepage = "https://image-net.org/"
    citation = (
        "Russakovsky, Deng, Su, Krause, Satheesh, Ma, Huang, Karpathy, Khosla, Bernstein, Berg and "
        "Fei-Fei. ImageNet Large Scale Visual Recognition Challenge. IJCV 115(3), 211-252, 2015."
    )
    license = "ImageNet's terms of access, which you accept at image-net.org, apply."
    splits: Mapping[str, Split] = {
        "train": Split(1_281_167, 147_000_000_000),
        "validation": Split(50_000, 6_700_000_000),
        "test": Split(100_000, 13_600_000_000, required=False),
    }
    supervised_keys = ("image", "label")
    uses_spans = True

    def features(self) -> Mapping[str, Any]:
        return {
            # TFDS leaves EXIF orientation unapplied, and published results rest on that.
            "image": ImagenetImage(encoding_format="jpeg", upright=False, keep_location=True),
            "label": ClassLabel(names=labels.synsets()),
            "file_name": Text(),
        }

    def sources(self, split: str) -> Mapping[str, Manual]:
        return {"images": _SOURCES[split]}

    def units(self, split: str, files: Files) -> Iterator[Unit]:
        if self.official and is_folder(files["images"]):
            check_folder_is_official(split, files["images"], self.splits[split])
        return list_units(split, files["images"])
