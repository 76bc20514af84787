"""The WebDataset layout: tar shards, in which neighbouring files of one name make a sample."""

import re
from collections import Counter

from shardwright.layouts.base import Contents
from shardwright.layouts.listing import File, Listing, is_about_the_data
from shardwright.layouts.options import Options

INPUT = "WebDataset shards"
NAMES: tuple[str, ...] = ("webdataset",)
OPTIONS: tuple[str, ...] = ("splits", "classes", "layout")

_SHARD = re.compile(r"(?i)\.(tar(\.(gz|bz2|xz|zst))?|tgz)$")
#: What the tools that write shards leave beside them: counts, indexes and logs.
_INDEX = re.compile(
    r"(?i)(.*/)?(__len__|nshards\.txt|(sizes|_?info|wids-meta|shardindex|.*_stats|.*index)\.json"
    r"|.*\.(idx|index|log|ya?ml|py|sh))"
)
# One archive of pictures and such files is as likely to be some other layout.
_TYPICAL = re.compile(r"(.*\.)?(cls2?|json|txt|npy|npz|pyd|pkl|pickle|pth|mp|msgpack)(\.gz)?")
_NAMES_TO_LOOK_AT = 2000


def claims(listing: Listing, options: Options) -> bool:
    """Claim tar files with nothing else beside them, or one tar whose members form samples."""
    is_stated = options.layout in NAMES
    if listing.form in ("tar", "stream"):
        is_zip = listing.location.lower().endswith(".zip")
        return not is_zip and (is_stated or _has_samples(listing))
    shards, others = _sort_files(listing)
    if listing.form == "files":
        return is_stated or not others
    if not shards:
        return False
    # img2dataset writes a table of the same name beside each shard, with what its JSON holds.
    tables = {f"{_SHARD.sub('', shard.name)}.parquet" for shard in shards}
    names = (file.name for file in others if file.name not in tables)
    return is_stated or all(is_about_the_data(name) or _INDEX.fullmatch(name) for name in names)


def read(listing: Listing, options: Options) -> Contents:
    """Go through each shard once, to find the fields and their types."""
    from shardwright.layouts.webdataset.contents import read_shards

    if listing.form == "folder":
        return read_shards(listing, options, *_sort_files(listing))
    return read_shards(listing, options, listing.files if listing.form == "files" else [], [])


def _sort_files(listing: Listing) -> tuple[list[File], list[File]]:
    """Part the shards from the other files."""
    if not any(".t" in file.name[-8:].lower() for file in listing.files):  # Quick, for photos.
        return [], listing.files
    shards = [file for file in listing.files if _SHARD.search(file.name)]
    return shards, [file for file in listing.files if not _SHARD.search(file.name)]


def _has_samples(listing: Listing) -> bool:
    """Tell whether most members of an archive share their key with one of another field."""
    paths = [file.name.rpartition("/") for file in listing.files[:_NAMES_TO_LOOK_AT]]
    parts = [(folder, *base.lower().partition(".")) for folder, _, base in paths]
    num_keys = len({part[:2] for part in parts})
    counts = Counter(part[3] for part in parts)
    common = [field for field, count in counts.items() if 2 * count > num_keys]
    return len(common) > 1 and any(map(_TYPICAL.fullmatch, common)) and "xml" not in common
