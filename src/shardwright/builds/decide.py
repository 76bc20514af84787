"""What to do with each split, as a pure function of plain facts."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from enum import Enum, auto

from shardwright.errors import StorageError, VersionTakenError, WithdrawnError
from shardwright.formats import names


class Action(Enum):
    """What a build does with one split."""

    KEEP = auto()
    BUILD = auto()
    #: Copy it from the bucket.
    PULL = auto()
    #: Its input has changed: build it aside, and keep the stored one if the examples are equal.
    COMPARE = auto()
    #: Its input has changed and files are lost: build it, and store it if the examples are equal.
    REPAIR = auto()
    #: It was not asked for by name, and its manual files are not there.
    LEAVE_OUT = auto()


@dataclass(frozen=True)
class StoredFacts:
    """What a finished version holds, and how it stands to the job."""

    splits: Sequence[str]
    #: The splits with a file that is missing or of the wrong size.
    damaged: Set[str] = frozenset()
    #: The splits whose input fingerprint is no longer the recorded one.
    changed: Set[str] = frozenset()
    file_format: str = names.FILE_FORMATS[0]
    from_tfds: bool = False
    same_options: bool = True
    #: Features, classes and options are all the job's.
    same_features: bool = True
    #: The definition has another description or suite than the version.
    stale_metadata: bool = False
    #: The gate has failed it.
    refused: bool = False

    @property
    def intact(self) -> set[str]:
        return set(self.splits) - set(self.damaged)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """All that the decision depends on."""

    reference: names.Reference
    folder: str
    #: The definition's splits; those that a whole version needs; those asked for by name.
    splits: Sequence[str]
    required: Sequence[str]
    named: Sequence[str] = ()
    lack_manual_files: Set[str] = frozenset()
    #: The definition's own sources are used, and not others under `--as`.
    official: bool = True
    #: The splits and features are only the last ones known: a TFDS builder has yet to finish.
    provisional: bool = False
    is_partial: bool = False
    #: Examples are dropped. Which ones depends on all splits, so none is generated alone.
    mends: bool = False
    overwrite: bool = False
    try_gcs: bool = True
    file_format: str | None = None
    #: The version in `folder`; the whole version, for a slice; this number's version in the bucket.
    stored: StoredFacts | None = None
    whole: StoredFacts | None = None
    published: StoredFacts | None = None
    #: The job has no input of its own that could differ from what was published.
    may_pull: bool = True
    #: Why the number may never be built again: it was withdrawn, and the bucket has no copy.
    withdrawn: str | None = None

    @property
    def needed(self) -> Sequence[str]:
        """The splits that must be there at the end."""
        return self.named or self.required or self.splits


@dataclass(frozen=True)
class Decision:
    """One action for each split."""

    actions: Mapping[str, Action]
    file_format: str
    #: The stored splits that stay, whether or not they were asked for.
    kept: Sequence[str] = ()
    #: A slice is read from the whole version, so nothing is built for it.
    reads_whole: bool = False
    update_metadata: bool = False
    #: The stored version failed the gate and its input was mended, so it is built anew.
    replaces_refused: bool = False

    def splits_to(self, *actions: Action) -> list[str]:
        """List the splits that have one of the actions."""
        return [split for split, action in self.actions.items() if action in actions]

    @property
    def to_generate(self) -> list[str]:
        return self.splits_to(Action.BUILD, Action.COMPARE, Action.REPAIR)

    @property
    def to_pull(self) -> list[str]:
        return self.splits_to(Action.PULL)

    @property
    def is_done(self) -> bool:
        return not self.to_generate and not self.to_pull


def decide(facts: Facts) -> Decision:
    """Choose an action for each split, or raise StorageError if the stored version forbids it."""
    if whole := _whole_that_serves(facts):
        actions = dict.fromkeys(facts.named, Action.KEEP)
        return Decision(actions, _file_format(facts, whole), reads_whole=True)
    is_mended = _is_mended(facts)
    facts = _without_refused_splits(facts) if is_mended else facts
    stored = _reusable(facts)
    if stored and not facts.is_partial:
        _check_same_dataset(facts, stored)
    offer = facts.published if facts.may_pull and facts.try_gcs and not facts.overwrite else None
    offer = offer if offer and offer.same_features else None
    actions = {split: _action(facts, stored, offer, split) for split in facts.named or facts.splits}
    wanted = [split for split, action in actions.items() if action is not Action.LEAVE_OUT]
    if not wanted:  # Going on gives the error that names the missing files.
        actions = dict.fromkeys(facts.needed, Action.BUILD)
    elif facts.is_partial and any(actions[split] is not Action.KEEP for split in wanted):
        stored = None  # A partial build is replaced whole.
        actions |= dict.fromkeys(wanted, Action.BUILD)
    actions = {s: a for s, a in actions.items() if a is not Action.LEAVE_OUT or s in facts.needed}

    file_format = _file_format(facts, stored or (None if facts.file_format else offer))
    work = {s: a for s, a in actions.items() if a not in (Action.KEEP, Action.LEAVE_OUT)}
    can_pull = offer and offer.file_format == file_format and work.keys() <= set(offer.splits)
    if can_pull and all(action is Action.BUILD for action in work.values()):
        actions |= dict.fromkeys(work, Action.PULL)
    elif work and facts.mends:
        actions = {s: Action.COMPARE if a is Action.KEEP else a for s, a in actions.items()}
    stale = bool(stored and stored.stale_metadata)
    kept = _kept(facts, work)
    decision = Decision(
        actions, file_format, kept, update_metadata=stale, replaces_refused=is_mended
    )
    if work:
        _check_number_is_free(facts)
        check_compatible(facts, decision)
    return decision


def needs_bucket(facts: Facts) -> bool:
    """Tell whether there may be work to do, so that a look at the bucket is worth its time."""
    stored = _reusable(facts)
    is_current = stored and stored.intact >= set(facts.needed) and not is_outdated(facts, stored)
    return not (is_current or _whole_that_serves(facts))


def is_outdated(facts: Facts, stored: StoredFacts) -> bool:
    """Tell whether a stored version's input, options or splits are no longer the job's."""
    return bool(stored.changed or not stored.same_options or _splits_gone(facts, stored))


def check_compatible(facts: Facts, decision: Decision) -> None:
    """Refuse to put new splits beside, or in place of, ones that were made in another way."""
    stored = facts.stored
    if not stored or not (decision.kept or decision.splits_to(Action.REPAIR)):
        return
    same_features = stored.same_features or (facts.provisional and not stored.from_tfds)
    if same_features and stored.file_format == decision.file_format:
        return
    if facts.overwrite:
        raise StorageError(
            f"{facts.folder} also holds {', '.join(decision.kept)}, made by TFDS or with other "
            "features, options or file format, so it could not stay beside the new splits. Build "
            "every split, or use another --data-dir."
        )
    if stored.from_tfds:
        split = (decision.to_generate or decision.to_pull)[0]
        raise StorageError(
            f"TFDS built {facts.folder}, and it lacks the split {split!r}, which cannot be "
            "added to it. Build in another --data-dir, or every split with --overwrite."
        )
    raise needs_new_version(facts, "its features, classes or options")


def needs_new_version(facts: Facts, what: str) -> StorageError:
    """Word the refusal to change `what` under the same version number."""
    major, minor, _ = names.version_order(facts.reference.version or "")
    version, name = f"{major}.{minor + 1}.0", facts.reference.name
    how = f"set its version to {version}" if facts.official else f"--as {name}:{version}"
    if facts.published:
        return VersionTakenError(
            f"{facts.reference} is already published, and {what} would now differ. Give the new "
            f"data a new version ({how}), or another name with --as."
        )
    return VersionTakenError(
        f"{facts.reference} is already built, and {what} would now differ. Give the new data a "
        f"new version ({how}), or replace this one with --overwrite."
    )


def _check_number_is_free(facts: Facts) -> None:
    """Refuse what can be seen, before any work, to put other content under a published number."""
    if facts.withdrawn:
        raise WithdrawnError(
            f"{facts.withdrawn} Its number is never used again: state a new version."
        )
    if facts.is_partial or (published := facts.published) is None:
        return
    if facts.overwrite:
        raise VersionTakenError(
            f"{facts.reference} is published, and a published version never changes. Leave out "
            "--overwrite, and give changed data a new version. To mend a damaged copy, delete "
            f"{facts.folder} and build again."
        )
    comparable = not (facts.provisional or published.from_tfds)
    if not published.same_options or (comparable and not published.same_features):
        raise needs_new_version(facts, "its features, classes or options")


def _is_mended(facts: Facts) -> bool:
    stored = facts.stored
    is_free = facts.published is None and not facts.is_partial and not facts.overwrite
    return bool(stored and stored.refused and is_free and is_outdated(facts, stored))


def _without_refused_splits(facts: Facts) -> Facts:
    """Keep, of a refused version, only the splits that the mending has not touched."""
    stored = facts.stored
    if not stored or facts.mends or not stored.same_features or _splits_gone(facts, stored):
        return replace(facts, stored=None)
    sound = [split for split in stored.splits if split not in stored.changed]
    return replace(facts, stored=replace(stored, splits=sound, changed=set()) if sound else None)


def _splits_gone(facts: Facts, stored: StoredFacts) -> list[str]:
    is_known = not stored.from_tfds and not facts.provisional
    return sorted(set(stored.splits) - set(facts.splits)) if is_known else []


def _whole_that_serves(facts: Facts) -> StoredFacts | None:
    whole = facts.whole
    if whole and whole.same_options and not facts.overwrite:
        return whole if set(facts.named) <= whole.intact - set(whole.changed) else None
    return None


def _reusable(facts: Facts) -> StoredFacts | None:
    """Give the stored version, unless the job starts afresh."""
    stored = facts.stored
    if facts.overwrite or (stored and facts.is_partial and not stored.same_options):
        return None
    return stored


def _check_same_dataset(facts: Facts, stored: StoredFacts) -> None:
    if not stored.same_options:
        raise needs_new_version(facts, "its options")
    if stored.from_tfds and (facts.mends or not facts.official):
        raise StorageError(
            f"TFDS built {facts.folder}, so nothing shows that it holds this data. Choose "
            "another name or version with --as, or replace it with --overwrite."
        )
    if gone := _splits_gone(facts, stored):
        raise needs_new_version(facts, f"its splits, which no longer include {gone[0]!r},")


def _action(
    facts: Facts, stored: StoredFacts | None, offer: StoredFacts | None, split: str
) -> Action:
    if stored and split in stored.intact:
        return Action.COMPARE if split in stored.changed else Action.KEEP
    if stored and facts.is_partial and split in facts.named and not stored.damaged:
        return Action.KEEP  # A slice that came out empty left no split behind.
    if not facts.named and split in facts.lack_manual_files:
        return Action.BUILD if offer and split in offer.splits else Action.LEAVE_OUT
    return Action.REPAIR if stored and split in stored.changed else Action.BUILD


def _kept(facts: Facts, work: Mapping[str, Action]) -> list[str]:
    if facts.stored is None or facts.is_partial:
        return []
    kept = [s for s in facts.stored.splits if work.get(s, Action.COMPARE) is Action.COMPARE]
    return [split for split in kept if split in facts.splits or not facts.overwrite]


def _file_format(facts: Facts, existing: StoredFacts | None) -> str:
    asked = facts.file_format
    if existing and asked not in (None, existing.file_format):
        raise StorageError(
            f"{facts.reference} is built in the {existing.file_format} format, not {asked}. Leave "
            "out --file-format, or state a new version. If this one is not published, --overwrite "
            "replaces it."
        )
    return asked or (existing.file_format if existing else names.FILE_FORMATS[0])
