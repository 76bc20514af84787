"""Fashion-MNIST. The sizes and hashes of its files are in fashion_mnist.tsv."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shardwright.datasets import mnist
from shardwright.definition import Split
from shardwright.features import ClassLabel

_CLASSES = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"


class FashionMnist(mnist.Mnist):
    """Pictures of clothes, in MNIST's format."""

    name = "fashion_mnist"
    description = "70,000 Zalando articles of ten kinds, as 28x28 greyscale images."
    homepage = "https://github.com/zalandoresearch/fashion-mnist"
    citation = (
        "Xiao, Rasul and Vollgraf. Fashion-MNIST: a Novel Image Dataset for Benchmarking Machine "
        "Learning Algorithms. arXiv:1708.07747, 2017."
    )
    license = "MIT"
    splits: Mapping[str, Split] = {
        "train": Split(60_000, 34_500_000),
        "test": Split(10_000, 5_800_000),
    }
    base_url = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com"
    pins = Path(__file__).with_suffix(".tsv")

    def features(self) -> Mapping[str, Any]:
        return {**super().features(), "label": ClassLabel(names=_CLASSES.split(","))}
