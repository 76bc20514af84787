"""What a dataset definition states, and all that a build may ask of one."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from shardwright.errors import DefinitionError, UsageError
from shardwright.formats.names import Reference
from shardwright.formats.sharding import Key
from shardwright.sources.source import Download, Source, SourceDirs, SourceRecord

if TYPE_CHECKING:
    from shardwright.versions.bucket import Bucket
    from shardwright.versions.manifest import ParentRecord
    from shardwright.versions.version import Version

Example = Mapping[str, Any]
#: The location (a path or a gs:// URL) of each source, by the name that `sources` gave it.
Files = Mapping[str, str]


@dataclass(frozen=True)
class Split:
    """What is known of a split before it is built. Counts serve `plan` and the progress bars."""

    num_examples: int | None = None
    num_bytes: int | None = None
    _: KW_ONLY
    #: A version cannot be published without its required splits.
    required: bool = True


@dataclass(frozen=True)
class Unit:
    """An independent piece of work: an inner tar, a document, a range of rows.

    `items()` lists `(key, item)` pairs without decoding anything, and `example(item)` makes the
    example. Both run in worker processes. An item, or the example, may be a `SetAside` or `Skip`.
    """

    name: str
    items: Callable[[], Iterable[tuple[Key, Any]]]
    #: Without it, the items are the examples.
    example: Callable[..., Example] | None = None
    _: KW_ONLY
    #: The input can only be read in order, so one reader hands its items to all the workers.
    sequential: bool = False
    #: Files that `example` needs and `items` does not. They are fetched only when one of the
    #: unit's examples is wanted, and their locations are passed as keyword arguments.
    sources: Mapping[str, Source] = field(default_factory=dict)
    #: Changes when the unit's input does. Needed only for input that `sources` does not state.
    stamp: str = ""
    #: Each item says all there is to say about its example, down to its files' sizes and times.
    #: A later version then reuses the checks of the items that it finds again in this unit.
    reusable: bool = False


class Dataset:
    """A dataset definition. Subclass it, and write `features` and one of `examples` and `units`."""

    name: str = ""
    version: str = "1.0.0"
    description: str = ""
    homepage: str = ""
    citation: str = ""
    #: The terms of use. They are shown by `plan` and stored with the dataset.
    license: str = ""
    #: Descriptions by config name. The first is the default.
    configs: Mapping[str, str] = {}
    splits: Mapping[str, Split] = {"train": Split()}
    supervised_keys: Any = None
    #: Store examples in the order of their integer keys.
    disable_shuffling: bool = False
    #: Examples are mostly spans of the sources. They then need no spill space, and all can be
    #: checked cheaply, so a slice is cut knowing every example that the whole would set aside.
    uses_spans: bool = False
    #: Units have sources of their own, so `plan` and the download step list the units to see them.
    has_unit_sources: bool = False
    #: A Great Expectations suite in YAML, applied on top of the defaults.
    expectations: str | None = None
    #: Options and their defaults, which `--option NAME=VALUE` changes.
    default_options: ClassVar[Mapping[str, Any]] = {}
    #: Options whose values may be published. Free text in the others is stored as a digest.
    public_options: Collection[str] = ()

    def __init__(self, config: str | None = None, **options: Any) -> None:
        if config is not None and config not in self.configs:
            choices = f"Choose from: {', '.join(self.configs)}" if self.configs else "It has none"
            raise UsageError(f"{self.name} has no config {config!r}. {choices}.")
        if unknown := sorted(options.keys() - self.default_options.keys()):
            known = ", ".join(self.default_options) or "none"
            raise UsageError(f"{self.name} has no option {unknown[0]!r}. Its options: {known}.")
        self.config = config or next(iter(self.configs), None)
        self.options = {**self.default_options, **options}
        #: False under `--as`: the sources are others, and no pin or stated count holds for them.
        self.official = True

    @property
    def reference(self) -> Reference:
        return Reference(self.name, self.config, self.version)

    def features(self) -> Mapping[str, Any]:
        """Give the features by name: those of `shardwright.features`, NumPy dtypes, or dicts."""
        raise DefinitionError(f"{self.name} states no features. Give it a `features` method.")

    def sources(self, split: str) -> Mapping[str, Source]:
        """Give the files that every build of the split needs, under names of your choice."""
        return {}

    def stamp(self) -> str:
        """Give a text that changes when input outside `sources` changes. Keep it quick."""
        return ""

    def examples(self, split: str, files: Files) -> Iterable[tuple[Key, Example]]:
        """Yield each example with a unique key. This is the plain way."""
        raise DefinitionError(
            f"{self.name} gives no examples. Give it an `examples` or a `units` method."
        )

    def units(self, split: str, files: Files) -> Iterable[Unit]:
        """Give independent units of work with unique names. This is the fast way."""
        return [Unit(split, partial(self.examples, split, files), sequential=True)]


#: Gives the location of each download, fetched and checked.
Fetch = Callable[[Sequence[Download]], list[str]]
#: Runs a user's Python file, and gives its module and the user's files that it is made of.
LoadCode = Callable[[Path], tuple[ModuleType, list[Path]]]


@dataclass(frozen=True)
class Outline:
    """What is known so far of a dataset that only its own code can describe: a TFDS builder."""

    #: The builder's own name and version, which `--as` does not change.
    builder: str
    #: features.json and the other small files of the version, by name.
    files: Mapping[str, bytes]
    #: Empty while they are not known.
    splits: Sequence[str] = ()
    downloads: Sequence[Download] = ()
    #: If the builder reads the manual dir: the names at its top when the builder last ran.
    manual_names: Sequence[str] = ()
    #: Changes with the files there. None when none of those names is left.
    manual_stamp: str | None = ""


class BuildHooks:
    """What a build also asks of the definitions that layouts make. Others get these defaults.

    They are kept apart from Dataset, so that they never clash with a name in a user's subclass.
    """

    #: The user's code, where it is not in the definition's own file.
    code_files: Sequence[Path] = ()
    #: For the user's own data: the layout that it was found to have, which `plan` shows.
    layout: str | None = None
    #: Lines for `plan`, and further entries for dataset_info.json.
    remarks: Sequence[str] = ()
    extra_info: Mapping[str, Any] = {}
    #: The expectations that a YAML definition lets through, each as NAME@VERSION.
    accept: Sequence[str] = ()
    #: What a YAML definition says for `--drop` and `--exclude`.
    drop: Sequence[str] = ()
    exclude: str | None = None
    #: A YAML definition asks for the gate that decodes no media.
    quick = False
    #: With an outline, a build calls `discover` before it asks for units, and `finish` after.
    outline: Outline | None = None
    #: No version is stated, so a build takes the next number when the content changes.
    takes_next_version = False
    #: The examples come in their final order, and have no keys but their positions.
    keys_are_positions = False
    #: There is input to build from. A definition made from a published version has none.
    has_input = True
    #: Stock TFDS builds this dataset from only some of its manual files, so it may see it so.
    may_lack_manual_splits = False
    #: The versions that a derived dataset is made from.
    parents: Sequence["ParentRecord"] = ()
    #: It has no features or splits until `with_parents` has been called.
    needs_parents = False

    def with_parents(self, data_dir: str, bucket: "Bucket | None", load_code: LoadCode) -> Dataset:
        """Give a copy of a derived definition that has found its parents."""
        raise NotImplementedError

    def following(self, predecessor: "Version | None") -> Dataset | None:
        """Give a copy that keeps a version's class numbers and splits, or None if all is stated.

        The copy's `stamp` is unchanged, and it keeps nothing of a version followed before.
        """
        return None

    def stated_files(self) -> Mapping[str, bytes] | None:
        """Give features.json and the files beside it, where they are not made from `features`."""
        return self.outline.files if self.outline else None

    def input_paths(self) -> Iterable[str]:
        """List the files and folders that are read outside `sources`, which a build must spare."""
        return ()

    def source_records(self, split: str) -> list[SourceRecord]:
        """Describe the files that a split was read from outside `sources`, for its provenance."""
        return []

    def changed_file(self) -> str | None:
        """Name an input file that has changed since the definition was resolved."""
        return None

    def with_outline(self, outline: Outline, assumed_splits: Sequence[str] = ()) -> Dataset:
        """Give a copy of the definition that states this outline."""
        raise NotImplementedError

    def discover(self, source_dirs: SourceDirs, fetch: Fetch, cap: int | None) -> Dataset:
        """Give a copy with the true outline. `cap` is the most examples that a split must give."""
        raise NotImplementedError

    def finish(self) -> Dataset:
        """Give a copy with the outline as it is after the examples have been made."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what the build used, whether or not it had anything to do."""


def hooks_of(dataset: Dataset) -> BuildHooks:
    """Give a definition's hooks, or the defaults."""
    return dataset if isinstance(dataset, BuildHooks) else BuildHooks()
