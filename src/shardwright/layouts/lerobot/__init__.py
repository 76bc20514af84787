"""The layout of LeRobot datasets, versions 2 and 3. Each episode becomes one RLDS example."""

from shardwright.errors import SourceError
from shardwright.layouts.base import Contents, quoted
from shardwright.layouts.listing import Listing
from shardwright.layouts.options import Options

INPUT = "a LeRobot dataset"
NAMES: tuple[str, ...] = ("lerobot",)
OPTIONS: tuple[str, ...] = ("splits", "layout")

_INFO = "meta/info.json"


def claims(listing: Listing, options: Options) -> bool:
    """Claim a folder or archive that has meta/info.json, with episodes listed or stored by it."""
    return listing.form != "files" and bool(_roots(listing, is_stated=options.layout in NAMES))


def read(listing: Listing, options: Options) -> Contents:
    """Read the metadata and the first episode, to find the features and each episode's files."""
    root, *others = _roots(listing, is_stated=options.layout in NAMES)
    if others:
        raise SourceError(
            f"{listing.where} holds several LeRobot datasets: {quoted([root or '.', *others])}. "
            "Build each by its own folder. A derived dataset can then join them."
        )
    if listing.form == "stream":
        raise SourceError(
            f"{listing.where} can only be read in order, which does not suit {INPUT}. Unpack it, "
            "and give the folder."
        )
    from shardwright.layouts.lerobot.contents import read_episodes

    return read_episodes(listing, root, options)


def _roots(listing: Listing, *, is_stated: bool) -> list[str]:
    """List the folders that hold a dataset, each with its closing slash."""
    names = [file.name for file in listing.files]
    roots = [name.removesuffix(_INFO) for name in names if f"/{name}".endswith(f"/{_INFO}")]
    return [
        root
        for root in roots
        if is_stated
        or any(name.startswith((f"{root}meta/episodes", f"{root}data/chunk-")) for name in names)
    ]
