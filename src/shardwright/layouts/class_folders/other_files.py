"""Refuse a folder whose other files say that it is more than folders of classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from posixpath import dirname, splitext

from shardwright.layouts import media
from shardwright.layouts.base import UnexplainedError, quoted
from shardwright.layouts.listing import File, is_about_the_data
from shardwright.layouts.skips import with_doubt
from shardwright.layouts.split_words import words_of

_DATA_SUFFIXES = (
    "xml json jsonl ndjson geojson csv tsv tab gz parquet pq arrow feather xlsx xls ods sqlite mat "
    "npy npz pkl pickle pt h5 hdf5 tfrecord record tfrecords pbtxt cls lab rttm textgrid eaf srt "
    "vtt ctm stm phn wrd pts pose flo pfm exr nii shp"
)
_is_data = re.compile(rf"(?i)\.({_DATA_SUFFIXES.replace(' ', '|')})(-\d+-of-\d+)?$").search
_is_named_as_labels = re.compile(
    r"(?i)label|anno|class|categor|train|test|val|split|list|caption|token|meta|box|truth|attr"
    r"|trans|prompt|identit|landmark|synset|wnid|words|(?<![a-z])gt(?![a-z])"
).search

_MASK = "mask|seg|segmentation|gt|groundtruth|label|annotation|anno|trimap|matte|depth"
_MASK_STARTS = ("mask", "seg", "gt", "ground", "label", "anno", "trimap", "matte", "depth")
_PICTURE = "image|img|jpegimage|photo|picture|frame|rgb|sat|input|original|raw|scan"
_is_mask_word = re.compile(rf"({_MASK}|ann|lbl|truth|target|semantic|manual)(map)?s?").fullmatch
_is_picture_word = re.compile(rf"({_PICTURE})s?").fullmatch
_MASK_IN_NAME = re.compile(rf"_mask_\d(?=\.)|(?<![a-z])(?:{_MASK})s?(?![a-z])")
_PICTURE_IN_NAME = re.compile(rf"(?<![a-z])(?:{_PICTURE})s?(?![a-z])")
#: Folders that hold two versions of each file, when their files have the same names.
_PAIRS = (("lr", "hr"), ("lq", "hq"), ("blur", "sharp"), ("noisy", "clean"), ("input", "output"))

_MOST_OTHER_MEDIA, _MOST_STRAYS = 0.02, 0.1


def refuse_other_files(
    kind: str, wanted: Sequence[str], others: Sequence[str], *, has_labels: bool
) -> None:
    """Raise if the files that would be skipped are annotations, or other media."""
    others = [name for name in others if not is_about_the_data(name)]
    if not others:
        return
    total = len(wanted) + len(others)
    not_media = [name for name in others if not media.kind_of(name)]
    stems = {splitext(name)[0] for name in wanted}.union(wanted) if not_media else set()
    if found := [name for name in not_media if _is_annotation(name, stems, has_labels)]:
        raise UnexplainedError(
            f"its annotation or data files would be dropped: {quoted(found)}",
            "If a table lists the files, give the table's path. If they are in a known format, "
            "state it, as with --option layout=voc, to learn what does not fit.",
        )
    mixed = [name for name in others if media.kind_of(name)]
    is_a_cover = len(mixed) == 1 and mixed[0].count("/") < wanted[0].count("/")
    if len(mixed) > _MOST_OTHER_MEDIA * total and not is_a_cover:
        raise UnexplainedError(
            f"it mixes kinds of media, and would keep the {kind} files without {quoted(mixed)}",
            "Give each kind a folder of its own, or pair the files in a table.",
        )


def refuse_many_skipped(skipped: Sequence[str], num_examples: int) -> None:
    """Raise if more than a few strays would be skipped."""
    others = [name for name in skipped if not is_about_the_data(name)]
    total = num_examples + len(others)
    if len(others) > min(max(3, _MOST_STRAYS * total), num_examples):
        raise UnexplainedError(
            f"{len(others):,} of its {total:,} files would be skipped: {quoted(others)}",
            "Move them into the class folders or away, or convert them.",
        )


def with_doubts(skipped: list[tuple[File, str]], used: Iterable[str]) -> list[tuple[File, str]]:
    """Mark the skipped files that are a loss: all but annotations, and the examples' sidecars."""
    stems = {stem for name in used for stem in (name, splitext(name)[0])} if skipped else set()
    folders = set(map(dirname, stems))
    return [
        (
            file,
            why if _is_annotation(file.name, stems, True) else with_doubt(file.name, why, folders),
        )
        for file, why in skipped
    ]


def _is_annotation(name: str, stems: Collection[str], has_labels: bool) -> bool:
    stem, suffix = splitext(name)
    if suffix.lower() == ".gz" and stem.lower().endswith(".tar"):
        return False
    if stem in stems or _is_data(name):
        return True
    is_text = suffix.lower() in (".txt", ".lst", ".list", ".names", "")
    if not is_text:
        return False
    folder, _, base = name.rpartition("/")
    is_set_apart = re.search(r"(?i)label|anno|meta|imagesets", folder)
    return bool(_is_named_as_labels(base) or is_set_apart or (suffix and not has_labels))


def refuse_masks(wanted: Sequence[str], folders: Collection[str]) -> None:
    """Raise if some pictures belong to others, going by the names of their folders or their own."""
    advice = "For pictures with masks, add --option layout=masks, or pair them in a table."
    if pair := _paired_folders(wanted, folders):
        raise UnexplainedError(
            f"the folders {quoted(pair)} look like files and their masks or targets, not classes",
            advice,
        )
    if masks := _named_as_masks(wanted) or _same_but_for_suffix(wanted):
        raise UnexplainedError(f"some pictures look like masks of others: {quoted(masks)}", advice)


def _paired_folders(wanted: Sequence[str], folders: Collection[str]) -> list[str]:
    children: dict[str, set[str]] = defaultdict(set)
    for folder in folders:
        while folder:
            folder, _, name = folder.rpartition("/")
            children[folder].add(name)

    def stems(folder: str) -> set[str]:
        return {splitext(name[len(folder) :])[0] for name in wanted if name.startswith(folder)}

    for parent, names in children.items():
        # Among hundreds of classes, `mask` and `picture_frame` are two more.
        if not 1 < len(names) <= 12:
            continue
        words = {name: words_of(name) for name in sorted(names)}
        masks = [name for name in words if any(map(_is_mask_word, words[name]))]
        # `mask` beside `no_mask` or `unmasked` is a class.
        plain = [name for name in words if name not in masks and "mask" not in name.lower()]
        lower = {name.lower(): name for name in words}
        pairs = [(name, mask) for mask in masks for name in plain]
        pairs += [(lower[a], lower[b]) for a, b in _PAIRS if a in lower and b in lower]
        for one, other in pairs:
            paths = [f"{parent}/{name}/".lstrip("/") for name in (one, other)]
            if other in masks and any(map(_is_picture_word, words[one])):
                return paths
            if 2 * len(stems(paths[0]) & (theirs := stems(paths[1]))) > len(theirs):
                return paths
    return []


def _named_as_masks(wanted: Sequence[str]) -> list[str]:
    """Find such files as 1_mask.png beside 1.jpg, and mask_1.png beside image_1.png."""
    text = "\n".join(wanted).lower()
    # Counting is far quicker than the pattern, and rules out nearly every folder.
    if sum(map(text.count, _MASK_STARTS)) <= _MOST_STRAYS * len(wanted):
        return []
    masks, pictures = {}, set()
    for name in wanted:
        folder, _, base = name.lower().rpartition("/")
        bare, count = _MASK_IN_NAME.subn("", base)
        identity = folder, *words_of(splitext(_PICTURE_IN_NAME.sub("", bare))[0])
        if count:
            masks[name] = identity
        else:
            pictures.add(identity)
    found = [name for name, identity in masks.items() if identity in pictures]
    return found if len(found) > _MOST_STRAYS * len(wanted) else []


def _same_but_for_suffix(wanted: Sequence[str]) -> list[str]:
    """Find such files as 1.png beside 1.jpg, where that is the rule."""
    if len({name[-4:] for name in wanted}) == 1:
        return []
    counts = Counter(name.rpartition(".")[0] for name in wanted)
    if 2 * (len(wanted) - len(counts)) <= len(counts):
        return []
    return [name for name in wanted if counts[name.rpartition(".")[0]] > 1]
