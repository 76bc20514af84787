"""The definition of a derived dataset: it finds the parents, and puts the steps together."""

import copy
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from shardwright.definition import BuildHooks, Dataset, Files, LoadCode, Split, Unit
from shardwright.engine.split_config import digest
from shardwright.errors import SourceError, UsageError
from shardwright.features.base import Feature
from shardwright.features.dtypes import STRING
from shardwright.formats.sharding import Key
from shardwright.layouts.class_numbers import keep_class_numbers
from shardwright.layouts.derived import classes, joining, selection
from shardwright.layouts.derived.finding import find_parent
from shardwright.layouts.derived.inference import Inference
from shardwright.layouts.derived.mapping import Mapper
from shardwright.layouts.derived.options import Function, Options, Wanted, parse, parse_parents
from shardwright.layouts.derived.parent import Parent
from shardwright.layouts.derived.resize import Resize
from shardwright.layouts.derived.selection import Part
from shardwright.layouts.derived.tree import Values
from shardwright.layouts.derived.units import Recipe, units_of
from shardwright.stores import is_remote
from shardwright.versions.bucket import Bucket
from shardwright.versions.version import Version


class Derived(Dataset, BuildHooks):
    """The base of the classes that `definition_for` makes. `with_parents` completes one."""

    default_options: ClassVar[Mapping[str, Any]] = dict.fromkeys(Options._fields)
    public_options: Collection[str] = (*Options._fields, "group")
    wanted: ClassVar[Sequence[Wanted]]
    #: The options that a YAML definition states. Those of the command go on top of them.
    stated: ClassVar[Mapping[str, Any]] = {}
    layout = "derived"
    needs_parents = True
    remarks = ("The parents are only read. Values that no option touches are copied as they are.",)
    #: With the class numbers of the version that is followed.
    _features: Feature

    def __init__(self, config: str | None = None, **options: Any) -> None:
        super().__init__(config, **options)
        self.takes_next_version = "version" not in vars(type(self))
        self.official = False
        given = {name: _parse(name, value) for name, value in options.items() if value is not None}
        self._asked = Options(**{**self.stated, **given})
        self._function: Callable[[Any], Any] | None = None
        self._earlier: Version | None = None

    def with_parents(self, data_dir: str, bucket: Bucket | None, load_code: LoadCode) -> Self:
        new, notes = copy.copy(self), list[str]()
        new._take([Parent(find_parent(each, data_dir, bucket, notes)) for each in self.wanted])
        new._plan(notes)
        if self._asked.map:
            new._plan_map(self._asked.map, load_code)
        new._features = new._own_features
        if not _has_features(new.supervised_keys, new._features):
            new.supervised_keys = None
        lines = [f"Deriving {new.name} from {', '.join(map(str, new._parents))}."]
        _log_once("\n".join(lines + [f"  Note: {note}." for note in notes]))
        return new

    def _take(self, parents: list[Parent]) -> None:
        """Take over what the parents say of themselves."""
        self._parents, self.parents = parents, [parent.record for parent in parents]
        self.needs_parents = False
        for parent in parents:
            self._check(parent)
        infos = [parent.version.info for parent in parents]
        names = ", ".join(dict.fromkeys(info.name for info in infos))
        self.description = self.description or f"Derived from {names}."
        self.homepage = self.homepage or (infos[0].homepage if len(infos) == 1 else "")
        self.citation = _joined([("", self.citation), *(("", info.citation) for info in infos)])
        self.license = _joined([(self.name, self.license), *((i.name, i.license) for i in infos)])
        self.supervised_keys = next(filter(None, (info.supervised_keys for info in infos)), None)
        self.disable_shuffling = all(info.disable_shuffling for info in infos)
        asked = self._asked
        self.options = {
            **asked._asdict(),
            "classes": [f"{n}={'+'.join(of)}" if of else n for n, of in asked.classes or ()]
            or None,
            "map": asked.map and str(asked.map),
            "group": next(filter(None, (parent.group for parent in parents)), None),
        }
        # A condition on keys or texts may name what is left out, so only its digest is stored.
        slots = parents[0].version.features.slots()
        texts = [slot.path.rpartition("/")[2] for slot in slots if slot.leaf.dtype == STRING]
        if any(name in (asked.where or "") for name in ("key", *texts)):
            self.public_options = [name for name in self.public_options if name != "where"]

    def _check(self, parent: Parent) -> None:
        manifest = parent.manifest
        if parent.version.reference.name == self.name:
            raise UsageError(
                f"{self.name} cannot be derived from itself: each version would be the parent of "
                f"the next. Give it another name, as in --as {self.name}_small."
            )
        if [str(each) for each in self._parents].count(str(parent)) > 1:
            raise UsageError(f"The parent {parent} is there twice. Keep one.")
        lacking = set(manifest.required_splits) - manifest.splits.keys()
        if manifest.partial is not None or (lacking and not self._asked.splits):
            raise SourceError(
                f"The parent {parent} is only partly built. Build all of it"
                + (", or choose its splits with --option splits=..." if lacking else ".")
            )

    def _plan(self, notes: list[str]) -> None:
        """Work out the splits, and the features before the user's function. No example is read."""
        asked = self._asked
        self._cuts = selection.cut(self._parents, asked.splits)
        features, numbers = joining.join(self._parents)
        choice = (
            classes.choose(features, asked.classes, self.supervised_keys) if asked.classes else {}
        )
        if choice:
            notes.append(f"the classes apply to {', '.join(choice)}")
        self._tables = [classes.tables_for(each, choice) for each in numbers]
        self._resize = [Resize(features, asked.resize, notes)] if asked.resize else []
        self._unmapped = self._own_features = features
        sizes = {n: sum(len(r) for cuts in self._cuts for r in cuts[n]) for n in self._cuts[0]}
        is_known = not (asked.where or asked.classes or asked.map)
        self.splits = {
            name: Split(size if is_known else None)
            for name, size in sizes.items()
            if size or asked.splits
        }

    def _plan_map(self, function: Function, load_code: LoadCode) -> None:
        """Load the function, and call it on a few examples to learn the features of its results."""
        module, self.code_files = load_code(Path(function.file))
        inference = Inference(module, function, copy.deepcopy(self._unmapped))
        for parts in self._parts.values():
            inference.sample(self._values(parts))
        self._function, self._own_features = inference.call, inference.features()

    def _values(self, parts: list[Part]) -> Iterator[tuple[Key, Parent, Callable[[], Values]]]:
        for part in parts:
            recipe = self._recipe(part.parent, self._unmapped)
            for unit in units_of(part, recipe, in_order=self.disable_shuffling):
                for key, item in unit.items():
                    yield key, part.parent, partial(recipe.values, item, [])

    def following(self, predecessor: Version | None) -> Self:
        new = copy.copy(self)
        vars(new).pop("_parts", None)
        new._features, new._earlier = self._own_features, None
        if predecessor and predecessor.manifest:
            labels = [joining.label_of(slot.leaf) for slot in self._own_features.slots()]
            stated = [label.names for label in labels if label and self._asked.classes]
            new._features = keep_class_numbers(self._own_features, predecessor.features, stated)
            # Other split strings ask for other splits. The gate then judges what has moved.
            if predecessor.manifest.settings.get("options", {}).get("splits") == self._asked.splits:
                new._earlier = predecessor
        return new

    def features(self) -> Any:
        return self._features

    def stamp(self) -> str:
        return digest(self.parents, self._asked.classes)

    def units(self, split: str, files: Files) -> Iterable[Unit]:
        for part in self._parts[split]:
            recipe = self._recipe(part.parent, self._features)
            yield from units_of(part, recipe, in_order=self.disable_shuffling)

    @cached_property
    def _parts(self) -> dict[str, list[Part]]:
        earlier = Parent(self._earlier) if self._earlier else None
        parts = selection.select(
            self._parents, self._cuts, self._passes, earlier, in_order=self.disable_shuffling
        )
        filled = [name for name in self.splits if any(len(part.rows) for part in parts[name])]
        if empty := [name for name in self.splits if name not in filled]:
            others = f", or leave it out with --option splits={','.join(filled)}" if filled else ""
            raise SourceError(f"No example is left for the split {empty[0]}. Choose more{others}.")
        return parts

    def _passes(self, parent: Parent, split: str) -> NDArray[np.bool_]:
        passes = classes.has_kept_class(parent, split, self._tables[self._parents.index(parent)])
        if self._asked.where:
            from shardwright.quality.where import Condition

            passes &= Condition.parse(self._asked.where).rows(parent.profile, split)
        return passes

    def _recipe(self, parent: Parent, result: Feature) -> Recipe:
        tables, mapper = self._tables[self._parents.index(parent)], None
        if self._function:
            before = parent.bind(copy.deepcopy(self._unmapped))
            mapper = Mapper(self._function, str(self._asked.map), before, self._own_features)
        # Objects are filtered first, and masks are cheaper to renumber once they are small.
        steps: list[Any] = classes.relabelling(self._parents, parent, tables)
        steps = sorted([*self._resize, *steps], key=lambda step: not getattr(step, "parallel", ()))
        return Recipe(parent.version.features, result, steps, mapper, parent.version.is_from_tfds)

    def input_paths(self) -> Iterable[str]:
        return [p.version.folder for p in self._parents if not is_remote(p.version.folder)]

    def changed_file(self) -> str | None:
        for parent in self._parents:
            version = Version.at(parent.version.folder)
            if version is None or Parent(version).record != parent.record:
                return parent.version.folder
        return None


def definition_for(text: str) -> type[Derived]:
    """Make the definition for `from:PARENT[,PARENT...]`."""
    try:
        wanted = parse_parents(text.removeprefix("from:"), os.getcwd())
    except ValueError as error:
        raise UsageError(f"`from:` names the parent, as in from:pets; {error}.") from None
    return definition_with({"name": "derived", "wanted": wanted})


def definition_with(attributes: dict[str, Any]) -> type[Derived]:
    """Make a definition with these class attributes."""
    return type("Derived", (Derived,), {"__module__": Derived.__module__, **attributes})


def _has_features(keys: Any, features: Feature) -> bool:
    """Tell whether the features still have all that some supervised keys name."""
    if isinstance(keys, str):
        return any(f"{slot.path}/".startswith(f"{keys}/") for slot in features.slots())
    inner = keys.values() if isinstance(keys, Mapping) else keys or ()
    return all(_has_features(each, features) for each in inner)


def _joined(texts: list[tuple[str, str]]) -> str:
    """Join the distinct texts. Where some dataset has another or none, each says whose it is."""
    texts = [(name, text.strip()) for name, text in texts]
    texts = texts if texts[0][1] else texts[1:]
    if len({text for _, text in texts}) == 1:
        return texts[0][1]
    named = (f"{name}: {text}" if name else text for name, text in texts if text)
    return "\n\n".join(dict.fromkeys(named))


def _parse(name: str, value: Any) -> Any:
    try:
        return parse(name, value, os.getcwd())
    except ValueError as error:
        raise UsageError(f"The option {name} is wrong: {error}.") from None


@lru_cache(maxsize=1)  # Each step of a flow looks the dataset up again.
def _log_once(text: str) -> None:
    logging.getLogger("shardwright").info("%s", text)
