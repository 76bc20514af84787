"""A definition, and what was asked of it."""

import copy
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from shardwright import catalog, settings
from shardwright.builds.cluster import check_executor
from shardwright.builds.mending import Mending
from shardwright.catalog import checks, registry
from shardwright.catalog.main_module import main_definition_hash
from shardwright.catalog.published import PublishedDataset
from shardwright.catalog.python_files import load_with_files, own_code_files
from shardwright.definition import BuildHooks, Dataset, hooks_of
from shardwright.engine.budget import Budget
from shardwright.engine.split_config import digest
from shardwright.engine.user_errors import wrap_user_errors
from shardwright.errors import NotFoundError, UsageError
from shardwright.features import FeaturesDict
from shardwright.features.base import Feature
from shardwright.features.stored import dump_features
from shardwright.formats import shards, splits
from shardwright.formats.names import Reference
from shardwright.formats.splits import Term
from shardwright.options import Options, conceal_options, is_free_text
from shardwright.sources.source import SourceDirs, SourceRecord
from shardwright.stores import is_remote, store_for
from shardwright.stores.hashing import hash_bytes
from shardwright.versions.bucket import Bucket
from shardwright.versions.data_dir import build_id, incomplete_dir, partial_folder, work_folder
from shardwright.versions.manifest import Manifest

#: A shorter value may be part of any URL by chance.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Job:
    """One dataset to build, with its options and every folder settled."""

    dataset: Dataset
    options: Options
    data_dir: str
    bucket: Bucket
    source_dirs: SourceDirs
    budget: Budget
    #: The user's own code, and its hash when the job began: a later edit must not count as built.
    code_files: tuple[Path, ...]
    code_hash: str
    #: The result will lack a required split, so it is kept out of stock TFDS's sight.
    is_incomplete: bool = False
    #: The build whose work folder is used, if this job stores what another has generated.
    work_of: str | None = None
    #: As they were given: the text that named the dataset, if one did, and the options.
    given: str | None = None
    given_options: Options = field(default_factory=Options)
    mending: Mending = field(default_factory=Mending)
    #: The name of `staged`. Examples are dropped by writing into another such folder.
    staged_as: str = "staged"

    @classmethod
    def create(cls, dataset: str | Dataset, options: Options) -> "Job":
        """Check the options, and resolve the dataset and the folders."""
        _check(options)
        given = None if isinstance(dataset, Dataset) else os.fspath(dataset)
        if isinstance(dataset, Dataset):
            checks.check(dataset)
        else:
            dataset = _resolve(dataset, options)
        if options.as_name and dataset.name in registry.built_in_names():
            raise UsageError(
                f"{dataset.name} is the name of a built-in dataset, so other data cannot take it. "
                f"Choose another, such as --as my_{dataset.name}."
            )
        data_dir = settings.data_dir(options.data_dir)
        store_for(data_dir)  # Refuses an unknown scheme.
        bucket = Bucket(settings.bucket(data_dir, options.publish))
        if hooks_of(dataset).needs_parents:
            may_ask = not (options.offline and is_remote(bucket.root)) and bucket.is_reachable
            asked = bucket if may_ask else None
            dataset = hooks_of(dataset).with_parents(data_dir, asked, load_with_files)
            checks.check(dataset)
        downloads = settings.download_dir(data_dir, options.download_dir)
        manual = settings.manual_dir(downloads, options.manual_dir)
        code_files = (*own_code_files(dataset), *hooks_of(dataset).code_files)
        code = [file.read_bytes() for file in code_files if file.is_file()]
        job = cls(
            dataset,
            options,
            data_dir,
            bucket,
            SourceDirs(downloads, manual, tuple(options.mirror), options.offline),
            Budget.of(options.memory, options.workers),
            code_files,
            digest([*code, *main_definition_hash(dataset)]),
            given=given,
            given_options=options,
            mending=Mending.of(options, hooks_of(dataset)),
        )
        if job.mending:
            _check_may_mend(job)
        return job

    def as_version(self, number: str) -> "Job":
        """Give the same job under another version number."""
        dataset = copy.copy(self.dataset)
        dataset.version = number
        return replace(self, dataset=dataset)

    @property
    def is_shuffled(self) -> bool:
        """Whether examples are ordered by the hashes of their keys, and not by the keys."""
        return not (self.dataset.disable_shuffling or self.hooks.keys_are_positions)

    @property
    def hooks(self) -> BuildHooks:
        return hooks_of(self.dataset)

    @property
    def is_stock(self) -> bool:
        """Whether it builds a built-in dataset, or one of TFDS's catalogue, under its own name."""
        is_from_catalogue = self.hooks.outline is not None and not self.code_files
        is_known = is_from_catalogue or self.dataset.name in registry.built_in_names()
        return self.dataset.official and is_known

    @cached_property
    def asked(self) -> dict[str, list[Term]]:
        """The terms of each split string that is to be built. Without any, all splits are."""
        known = list(self.dataset.splits)
        asked = {spec: splits.expand(spec, known) for spec in self.options.split}
        return {} if self.mending else asked  # What leaves one split depends on the others.

    @property
    def stored_options(self) -> dict[str, Any]:
        """The definition's options as shardwright.json holds them, with no secret in them."""
        dataset = self.dataset
        return conceal_options(dataset.options, dataset.default_options, dataset.public_options)

    def without_secrets(self, source: SourceRecord) -> SourceRecord:
        """Leave out a source's name and URL where they hold an option's concealed value."""
        stored = self.stored_options
        secrets = [
            text
            for name, value in self.dataset.options.items()
            for text in (value if isinstance(value, list | tuple) else [value])
            if isinstance(text, str) and len(text) >= _SHORTEST_SECRET
            if not is_free_text(stored[name])
        ]
        url = source.url
        if url and any(secret in unquote(url) or secret in url for secret in secrets):
            url = None
        is_secret = any(secret in source.name for secret in secrets)
        return replace(source, name="source" if is_secret else source.name, url=url)

    @cached_property
    def features(self) -> Feature:
        with wrap_user_errors(f"stating the features of {self.dataset.name}"):
            stated = self.dataset.features()
        return stated if isinstance(stated, Feature) else FeaturesDict(stated)

    @cached_property
    def feature_files(self) -> dict[str, bytes]:
        """features.json, the label files and the licence, by name."""
        if files := self.hooks.stated_files():
            return dict(files)
        licence = {"LICENSE": self.dataset.license.encode()} if self.dataset.license else {}
        return dump_features(self.features) | licence

    def matches(self, manifest: Manifest) -> bool:
        """Tell whether a stored version has this job's features, classes and options."""
        ours = {name: hash_bytes(data) for name, data in self.feature_files.items()}
        return manifest.files == ours and self.has_options_of(manifest)

    def has_options_of(self, manifest: Manifest) -> bool:
        """Tell whether a stored version agrees on each option that both sides know."""
        theirs = manifest.settings.get("options", {})
        ours = self.stored_options
        differing = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        # One side may hold the text, and the other its digest.
        one, other = ({name: side[name] for name in differing} for side in (ours, theirs))
        return conceal_options(one, {}) == conceal_options(other, {})

    @property
    def is_partial(self) -> bool:
        """Whether it builds a slice, or only the first examples."""
        sliced = any(not term.is_whole for terms in self.asked.values() for term in terms)
        return sliced or self.options.max_examples_per_split is not None

    def terms(self, split: str) -> list[Term]:
        """Give the terms that name the split."""
        return [term for terms in self.asked.values() for term in terms if term.split == split]

    def slices(self, split: str) -> list[Term]:
        """Give the split's terms, or none when it is wanted whole."""
        terms = self.terms(split)
        return [] if all(term.is_whole for term in terms) else terms

    @property
    def build_id(self) -> str:
        selection = digest(list(self.asked), self.options.max_examples_per_split)[:12]
        return build_id(self.dataset.reference, selection if self.is_partial else None)

    @property
    def whole_folder(self) -> str:
        return f"{self.data_dir}/{self.dataset.reference.path}"

    @property
    def incomplete_folder(self) -> str:
        return f"{incomplete_dir(self.data_dir)}/{self.dataset.reference.path}"

    @property
    def folder(self) -> str:
        """Where this job puts what it builds."""
        if self.is_partial:
            return partial_folder(self.data_dir, self.build_id)
        return self.incomplete_folder if self.is_incomplete else self.whole_folder

    @property
    def work_folder(self) -> str:
        return work_folder(self.data_dir, self.work_of or self.build_id)

    @property
    def staged(self) -> str:
        """Where finished files wait for the commit."""
        return f"{self.work_folder}/{self.staged_as}"


def _resolve(text: str, options: Options) -> Dataset:
    """Make the definition. A name that has none may still be that of a published dataset."""
    try:
        return catalog.resolve(text, as_name=options.as_name, options=options.option)
    except NotFoundError as error:
        bucket = Bucket(settings.bucket(settings.data_dir(options.data_dir), options.publish))
        if options.as_name or options.option or (options.offline and is_remote(bucket.root)):
            raise
        try:
            return PublishedDataset(bucket.find(Reference.parse(text)))
        except (NotFoundError, UsageError):
            raise error from None


def _check_may_mend(job: Job) -> None:
    """Refuse to drop examples from a dataset that others know by its name, or that has no input."""
    dataset, outline = job.dataset, job.hooks.outline
    is_from_catalogue = outline and not job.code_files
    has_its_name = outline and Reference.parse(outline.builder).name == dataset.name
    if job.is_stock or (is_from_catalogue and has_its_name):
        raise UsageError(
            f"Without some of its examples, {dataset.name} is no longer the official dataset. Give "
            f"the mended one a name of its own, as in --as {dataset.name}_mended."
        )
    if not job.hooks.has_input:
        raise UsageError(
            f"The input of {dataset.reference} is not known here. Name its folder or definition, "
            f"or mend a copy: from:{dataset.name} --as {dataset.name}_mended."
        )


def _check(options: Options) -> None:
    for name in ("workers", "max_examples_per_split", "num_shards", "max_shard_size_mb"):
        value = getattr(options, name)
        if value is not None and value < 1:
            raise UsageError(f"--{name.replace('_', '-')} must be at least 1, not {value}.")
    check_executor(options)
    if options.file_format:
        shards.check_available(options.file_format)
