"""From shards to their features, splits and units."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

from shardwright import features
from shardwright.definition import Example, Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SetAside, Skip, SourceError, UsageError, brief
from shardwright.features.media.content import Content, read_all
from shardwright.features.media.streams import is_sound_only
from shardwright.layouts import image_features, links, media, split_words, splitting
from shardwright.layouts.base import Contents, quoted, some
from shardwright.layouts.listing import File, Listing, location_of
from shardwright.layouts.options import MEDIA, Options
from shardwright.layouts.webdataset import fields
from shardwright.layouts.webdataset.fields import NEEDED, Field
from shardwright.layouts.webdataset.samples import Sample, samples_of, unpacked
from shardwright.layouts.webdataset.survey import MOST_FIELDS, Survey, surveys_of
from shardwright.stores import store_for

KEY = "__key__"

_FILES_TO_LOOK_AT = 32
#: So many samples may lack a picture or hold a damaged value, and not change the field's type.
_MOST_FAULTY = 0.02
#: With fewer compressed shards than this, one reader hands the samples to all the workers.
_ENOUGH_SHARDS = 8

#: For each feature: the fields that it is taken from, of which a sample has one, and how.
Schema = Mapping[str, tuple[Sequence[str], Field]]


class Shard(NamedTuple):
    """One tar file of the input."""

    #: Its path below the folder that holds all shards. It starts the keys of its samples.
    name: str
    file: File
    survey: Survey
    is_outside: bool


def read_shards(
    listing: Listing, options: Options, files: Sequence[File], others: Sequence[File]
) -> Contents:
    """Read the shards `files`, or with none the listed archive, and skip the `others`."""
    shards = _survey_all(listing, files)
    by_split = _by_split(listing, shards)
    if not options.layout:
        _refuse_other_archives(listing, shards)
    schema = _schema(listing, shards, options)
    fractions = options.splits
    if isinstance(fractions, str) or (fractions and list(by_split) != ["train"]):
        raise UsageError(
            f"`splits` does not suit {listing.where}. It takes fractions, such as "
            "train:0.8,test:0.2, for shards that are not in splits already."
        )
    by_split = dict.fromkeys(fractions, shards) if fractions else by_split
    # The checkpoint of a shard holds values of these types, whatever the other shards hold.
    setting = digest(
        fractions, [(name, sources, f.detail) for name, (sources, f) in schema.items()]
    )
    splits, units, example = {}, {}, partial(_example, schema)
    for split in splitting.in_usual_order(by_split):
        own = by_split[split]
        sizes = [(shard.survey.num_samples, shard.survey.num_bytes) for shard in own]
        splits[split] = Split() if fractions else Split(*map(sum, zip(*sizes, strict=True)))
        units[split] = [
            Unit(
                shard.name,
                partial(
                    _items, shard, split, fractions, is_first=not fractions or len(splits) == 1
                ),
                partial(_outside, example) if shard.is_outside else example,
                sequential=not shard.survey.is_plain and len(own) < _ENOUGH_SHARDS,
                stamp=digest(setting, shard.name, shard.file, shard.is_outside),
            )
            for shard in own
        ]
    notes = []
    if others:
        names = [file.name for file in others]
        first = Unit("other files", partial(_skipped, names), stamp=digest(names))
        next(iter(units.values())).append(first)
        notes.append(f"other files are skipped ({len(names):,}): {some(names, 3)}")
    sizes_shown = ", ".join(
        f"{name} {100 * fractions[name]:g}%" if fractions else f"{name} {split.num_examples:,}"
        for name, split in splits.items()
    )
    summary = [
        (name, fields.kind_of(src[0]), field.detail) for name, (src, field) in schema.items()
    ]
    return Contents(
        features={KEY: features.Text()} | {name: f.feature for name, (_, f) in schema.items()},
        splits=splits,
        units=units,
        settings=options.classes,
        revisions=lambda: ((shard.file.name, shard.file.revision) for shard in shards),
        supervised_keys=_supervised_keys(schema),
        uses_spans=all(shard.survey.is_plain for shard in shards)
        and any(field.convert is fields.unchanged for _, field in schema.values()),
        summary=[*summary, ("(layout)", "", "webdataset"), ("(splits)", "", sizes_shown)],
        notes=notes,
    )


def _survey_all(listing: Listing, files: Sequence[File]) -> list[Shard]:
    if listing.form == "folder":
        names = [file.name for file in files]
        files = [file._replace(name=location_of(listing.location, file.name)) for file in files]
    else:
        where = listing.location
        files = files or [File(where, *store_for(where).stat(where) or ())]
        folders = [posixpath.dirname(file.name).split("/") for file in files]
        levels = zip(*folders, strict=False)
        depth = next((n for n, each in enumerate(levels) if len(set(each)) > 1), None)
        depth = min(map(len, folders)) if depth is None else depth
        names = [file.name.split("/", depth)[-1] for file in files]
    return [
        Shard(name, file, survey, name in listing.outside)
        for name, file, survey in zip(names, files, surveys_of(files), strict=True)
    ]


def _by_split(listing: Listing, shards: Sequence[Shard]) -> dict[str, list[Shard]]:
    """Share the shards among the splits that a definition states, or that their names do."""
    if None not in listing.paths:
        by_location = {shard.file.name: shard for shard in shards}
        return {str(s): [by_location[f.name] for f in each] for s, each in listing.by_split.items()}
    found: dict[str | None, list[Shard]] = defaultdict(list)
    for shard in shards:
        found[_split_in(shard.name)].append(shard)
    if None in found and len(found) > 1:
        raise SourceError(
            f"In {listing.where}, some shards are named for a split, and some are not: "
            f"{quoted([shard.name for shard in found[None]])}. Rename them, or give a pattern for "
            "each split as `data` in a YAML definition."
        )
    return {split or "train": each for split, each in found.items()}


def _split_in(name: str) -> str | None:
    """Find the split in such names as val/000.tar and imagenet-train-0001-of-0100.tar."""
    *folders, base = name.split("/")
    for folder in folders:
        if (found := split_words.find(folder)) and found.is_last and not found.is_short:
            return found.word if found.rest else split_words.split_for(folder)
    stem = re.sub(r"(?i)(?<![a-z])(of|shards?|part|chunk)(?![a-z])", "", base.partition(".")[0])
    found = split_words.find(stem)
    return found.word if found and found.is_last and not found.is_short else None


def _refuse_other_archives(listing: Listing, shards: Sequence[Shard]) -> None:
    """Raise for tars whose folders or names hold what a sample's fields should."""
    settle = "or add --option layout=webdataset to read each file as a field of a sample"
    for shard in shards:
        survey = shard.survey
        if len(survey.split_folders) > 1:
            raise SourceError(
                f"{shard.file.name} holds folders that look like splits "
                f"({some(sorted(survey.split_folders.values()))}), and a shard has one split. "
                f"Pack each by itself, {settle}."
            )
    num_members = sum(sum(shard.survey.counts.values()) for shard in shards)
    if num_members < 1.5 * sum(shard.survey.num_samples for shard in shards):
        raise SourceError(
            f"{listing.where} holds tar files ({quoted([shard.name for shard in shards])}), but "
            "most of their files share a name with no other, as those of WebDataset samples do. "
            f"Give one of the archives or unpack them, {settle}."
        )


def _schema(listing: Listing, shards: Sequence[Shard], options: Options) -> Schema:
    total = sum(shard.survey.num_samples for shard in shards)
    counts, bad = Counter[str](), Counter[str]()
    for shard in shards:
        counts.update(shard.survey.counts)
        bad.update(shard.survey.bad)
    if not 0 < len(counts) <= MOST_FIELDS or KEY in counts:
        raise SourceError(
            f"{listing.where} has {len(counts):,} fields, and 1 to {MOST_FIELDS} are read, none "
            f"named {KEY}. Name the files of a sample as in 0001.jpg and 0001.cls."
        )
    schema, few = {}, max(1, _MOST_FAULTY * total)
    for name, sources in _alternatives(shards, sorted(counts)).items():
        kind, lacking = fields.kind_of(sources[0]), total - sum(counts[each] for each in sources)
        if kind in MEDIA:
            field = _media_field(name, kind, sources, shards)
        else:
            forms = (shard.survey.forms.get(name) for shard in shards)
            form = reduce(partial(fields.merge, kind), forms, None) if bad[name] <= few else None
            classes = options.classes if name == "cls" else None
            field = fields.field_for(kind, form, classes, optional=lacking > 0)
        if field.absent == NEEDED and lacking > few:
            feature, convert = features.Sequence(field.feature), partial(_listed, field.convert)
            field = Field(feature, f"a list of one or none {field.detail}".strip(), convert, [])
        schema[name] = sources, field
    label = schema["cls"][1].feature if "cls" in schema else None
    if options.classes and not isinstance(label, features.ClassLabel):
        raise UsageError(
            f"`classes` is stated, but {listing.where} has no numbers in a .cls field."
        )
    return schema


def _alternatives(shards: Sequence[Shard], names: Sequence[str]) -> dict[str, list[str]]:
    """Name the features. Fields such as jpg and png, of which no sample has two, become `image`."""
    groups = defaultdict(list)
    for name in names:
        kind, start = fields.kind_of(name), name.removesuffix(".gz").rpartition(".")[0]
        groups[f"{start}.{kind}".lstrip(".") if kind in MEDIA else name].append(name)
    found = {}
    for joined, group in groups.items():
        together = (set(group) & set(each) for s in shards for each in s.survey.combinations)
        if len(group) > 1 and joined not in names and all(len(each) < 2 for each in together):
            found[joined] = group
        else:
            found |= {name: [name] for name in group}
    return found


def _media_field(name: str, kind: str, sources: Sequence[str], shards: Sequence[Shard]) -> Field:
    """Look at the first files: for a picture's depth and channels, or a video with only sound."""
    contents, detail = _first_contents(sources, shards), ""
    if kind == "image" and not all(source.endswith(("jpg", "jpeg")) for source in sources):
        feature = image_features.for_column(name, list(map(read_all, contents)), lambda path: None)
        detail = image_features.describe(feature)
    elif kind == "video" and all(map(is_sound_only, contents)):
        feature, detail = media.feature_for("audio"), "with only sound"
    else:
        feature = media.feature_for(kind)
    return Field(feature, detail, fields.unchanged, NEEDED)


def _first_contents(sources: Sequence[str], shards: Sequence[Shard]) -> Iterator[Content]:
    shard = next(shard for shard in shards if shard.survey.counts.keys() & sources)
    samples = samples_of(shard.file.name, as_spans=shard.survey.is_plain)
    members = (member for sample in samples for member in sample.fields if member[0] in sources)
    for member in islice(members, _FILES_TO_LOOK_AT):
        with suppress(SetAside):
            yield unpacked(*member)


def _supervised_keys(schema: Schema) -> tuple[str, str] | None:
    inputs = [name for name, (_, field) in schema.items() if field.absent == NEEDED]
    is_label = "cls" in schema and isinstance(schema["cls"][1].feature, features.ClassLabel)
    return (inputs[0], "cls") if is_label and len(inputs) == 1 else None


def _items(
    shard: Shard, split: str, fractions: Mapping[str, float] | None, *, is_first: bool
) -> Iterator[tuple[str, Any]]:
    """List a shard's samples. Nothing makes their keys unique, so a repeated one is numbered."""
    seen = Counter[str]()
    for sample in samples_of(shard.file.name, as_spans=shard.survey.is_plain):
        seen[sample.key] += 1
        key = f"{shard.name}/{sample.key}" + (f".#{n}" if (n := seen[sample.key]) > 1 else "")
        if not sample.fields:
            if is_first:
                yield key, Skip("its name is not that of a sample's field")
        # By the sample's own key, so that packing the shards anew moves nothing.
        elif not fractions or splitting.split_names([sample.key], fractions) == [split]:
            yield key, sample


def _skipped(names: Sequence[str]) -> Iterator[tuple[str, Skip]]:
    return ((name, Skip("it is no shard")) for name in names)


def _example(schema: Schema, sample: Sample) -> Example:
    members = dict(sample.fields)
    if len(members) < len(sample.fields):
        raise SetAside("it has two files of one field")
    example: dict[str, Any] = {KEY: sample.key.encode(errors="surrogateescape")}
    for name, (sources, field) in schema.items():
        source = next((each for each in sources if each in members), None)
        if source is None and field.absent == NEEDED:
            raise SetAside(f"it has no {brief(name)} file")
        try:
            example[name] = (
                field.convert(unpacked(source, members[source])) if source else field.absent
            )
        except SetAside as error:
            raise SetAside(f"{name}: {error}") from None
    return example


def _listed(convert: Any, content: Content) -> list[Any]:
    return [convert(content)]


def _outside(example: Any, sample: Sample) -> Example:
    return links.noted_as_outside(example(sample))
