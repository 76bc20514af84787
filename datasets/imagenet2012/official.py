"""Telling an unpacked official split from a subset, a resized copy or other data."""

from shardwright.datasets.imagenet2012.labels import label_of
from shardwright.definition import Split
from shardwright.errors import SourceError
from shardwright.sizes import format_size
from shardwright.sources.archives.folders import files_below
from shardwright.sources.checksums import OTHER_DATA

# The stated sizes are rounded, and inner tars add their headers.
_SIZE_TOLERANCE = 0.03


def check_folder_is_official(split: str, folder: str, official: Split) -> None:
    """Raise SourceError unless the folder's listing has the official count and size."""
    assert official.num_examples
    assert official.num_bytes
    images = tars = size = 0
    for name, stat in files_below(folder):
        if name.endswith(".tar"):
            tars += 1
        elif isinstance(label_of(split, name), int):
            images += 1
        else:
            continue
        size += stat.size
    # Counting inside tars would mean reading them. The gate counts what was stored.
    has_count = tars or images == official.num_examples
    if not has_count or abs(size / official.num_bytes - 1) > _SIZE_TOLERANCE:
        found = f"{images:,} images" + (f" and {tars:,} tars" if tars else "")
        raise SourceError(
            f"{folder} is not ImageNet's {split} split: it holds {found} in {format_size(size)}, "
            f"and the official split has {official.num_examples:,} images in about "
            f"{format_size(official.num_bytes)}. Complete it, or move it away. {OTHER_DATA}"
        )
