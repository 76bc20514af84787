"""The WebDataset layout: tar shards, in which neighbouring files of one name make a sample."""

import re
from collections import Counter

from shardwright.layouts.base import Contents
from shardwright.layouts.listing import File, Listing, is_about_the_data
from shardwright.layouts.options import Options
from shardwright.layouts.webdataset.contents import read_shards

INPUT = "WebDataset shards"
NAMES: tuple[str, ...] = ("webdataset",)
OPTIONS: tuple[str, ...] = ("splits", "classes", "layout")

_SHARD = re.compile(r"(?i)\.(tar(\.(gz|bz2|xz|zst))?|tgz)$")
#: What the tools that write shards leave beside them: counts, indexes and logs.
_INDEX = re.compile(
    r"(?i)(.*/)?(__len__|nshards\.txt|(sizes|_?info|wids-meta|shardindex|.*_stats|.*index)\.json"
    r"|.*\.(idx|index|parquet|log|ya?ml|py|sh))"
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
    names = (file.name for file in listing.files)
    if listing.form == "files":
        return is_stated or all(map(_SHARD.search, names))
    if not (is_stated or all(map(_may_lie_among_shards, names))):
        return False
    shards, others = _sort_files(listing)
    # img2dataset writes a table of the same name beside each shard, with what its JSON holds.
    tables = {file.name for file in others if file.name.endswith(".parquet")}
    tables -= {f"{_SHARD.sub('', shard.name)}.parquet" for shard in shards}
    return bool(shards) and (is_stated or not tables)


def read(listing: Listing, options: Options) -> Contents:
    """Go through each shard once, to find the fields and their types."""
    if listing.form == "folder":
        return read_shards(listing, options, *_sort_files(listing))
    return read_shards(listing, options, listing.files if listing.form == "files" else [], [])


def _may_lie_among_shards(name: str) -> bool:
    return bool(_SHARD.search(name) or _INDEX.fullmatch(name) or is_about_the_data(name))


def _sort_files(listing: Listing) -> tuple[list[File], list[File]]:
    """Part the shards from the other files."""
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
