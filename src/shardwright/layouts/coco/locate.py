"""Find the pictures that COCO files name. The format does not say where their paths start."""

from collections import Counter
from collections.abc import Sequence

from shardwright.errors import SourceError
from shardwright.layouts.coco.document import Document
from shardwright.layouts.coco.entries import Id
from shardwright.layouts.detection import paths
from shardwright.layouts.detection.files import Input
from shardwright.layouts.listing import File
from shardwright.layouts.options import nfc

#: How many of a file's paths choose its folder.
_VOTERS = 500


def locate(files: Input, documents: Sequence[Document]) -> list[dict[Id, File]]:
    """Give, for each document, the pictures that were found, by their ids."""
    index = paths.PictureIndex(files.pictures)
    by_name = {nfc(file.name): file for file in files.pictures}
    located = []
    for document in documents:
        folder = _folder_of(files, document, index)
        names = ((key, folder + image.path) for key, image in document.images.items())
        located.append({key: by_name[name] for key, name in names if name in by_name})
    # Labelling tools write the paths of their own machine. Such a path stands for the picture of
    # its name, unless an exact path has taken that one, or another path would take it too.
    taken = {file.name for found in located for file in found.values()}
    guesses: list[tuple[dict[Id, File], Id, File]] = []
    claims: dict[str, set[tuple[str | None, str]]] = {}
    for document, found in zip(documents, located, strict=True):
        for key, image in document.images.items():
            if key in found:
                continue
            free = [file for file in index.closest(image.path) if file.name not in taken]
            if len(free) > 1:
                ranks = [_nearness(files, document, file.name) for file in free]
                free = [file for file, rank in zip(free, ranks, strict=True) if rank == max(ranks)]
            if len(free) == 1:
                guesses.append((found, key, free[0]))
                claims.setdefault(free[0].name, set()).add((document.split, image.path))
    for found, key, file in guesses:
        if len(claims[file.name]) == 1:
            found[key] = file
    return located


def _folder_of(files: Input, document: Document, index: paths.PictureIndex) -> str:
    """Choose the folder at which a document's paths start, with its final slash."""
    images = list(document.images.values())
    votes = Counter(
        name.removesuffix(image.path)
        for image in images[:: len(images) // _VOTERS + 1]
        for name in (nfc(file.name) for file in index.named_like(image.path))
        if f"/{name}".endswith(f"/{image.path}")
    )
    ranks = {folder: (*_nearness(files, document, folder), n) for folder, n in votes.items()}
    best = sorted(folder for folder, rank in ranks.items() if rank == max(ranks.values()))
    if len(best) > 1 and votes[best[0]] > min(len(images), _VOTERS) / 2:
        raise SourceError(
            f"The pictures that {document.name} names are in both {best[0] or './'} and {best[1]} "
            f"of {files.where}. Give the JSON file as the dataset, and their folder with --option "
            "root=FOLDER."
        )
    return best[0] if len(best) == 1 else ""


def _nearness(files: Input, document: Document, name: str) -> tuple[int, ...]:
    """Rank a place for a document's pictures: by its split, its role, then its distance."""
    folder = paths.folder_of(name.removeprefix(files.wrapper))
    fits = (
        0 if None in (folder.split, document.split) else 1 if folder.split == document.split else -1
    )
    shared = paths.shared_length(name.split("/")[:-1], document.file.name.split("/")[:-1])
    is_named = set(folder.identity) <= set(paths.words(document.name))
    return fits, not folder.holds_masks, shared, is_named
