"""Decoders that give pictures of one size, for `decoders=` of `load` and `data_source`."""

from shardwright.read.decoding.crops import CenterCrop, RandomResizedCrop, Resize

__all__ = ["CenterCrop", "RandomResizedCrop", "Resize"]
