"""`build`, `validate` and `publish`: from Python's arguments to the calls that commands make."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, replace
from difflib import get_close_matches
from functools import wraps
from typing import Any, TypeVar

from shardwright import api, catalog, settings
from shardwright.builds.cluster import on_cluster
from shardwright.builds.run import check_and_run
from shardwright.catalog.lookup import definition_of, find_built
from shardwright.definition import Dataset
from shardwright.engine.budget import Budget
from shardwright.errors import ShardwrightError, UsageError, brief, from_os_error
from shardwright.notebook.results import Built, Published, Result, Validated
from shardwright.options import GateOptions, Options
from shardwright.parameter_names import with_parameter_names
from shardwright.progress import console
from shardwright.publisher import why_incomplete
from shardwright.versions.bucket import Bucket
from shardwright.versions.verdict import current_verdict
from shardwright.versions.version import Version

Given = str | os.PathLike[str] | type[Dataset] | Dataset | Result
R = TypeVar("R")

_TO_BUILD = [each.name for each in fields(Options)]
_INHERITED = {*_TO_BUILD} - {"overwrite", "register_checksums"}
_TO_FIND = ("data_dir", "as_name", "publish", "executor", "beam_pipeline_options")
_TO_VALIDATE = (*_TO_FIND, "deep", "workers", "memory", *(f.name for f in fields(GateOptions)))


def _step(function: Callable[[Given, dict[str, Any]], R]) -> Callable[[Given, dict[str, Any]], R]:
    """Word a step's errors for Python, and leave the library's frames out of their tracebacks."""

    @wraps(function)
    def run(dataset: Given, options: dict[str, Any]) -> R:
        try:
            return function(dataset, options)
        except (ShardwrightError, OSError) as error:
            failure = from_os_error(error) if isinstance(error, OSError) else error
        raise type(failure)(with_parameter_names(str(failure)))

    return run


@_step
def build(dataset: Given, given: dict[str, Any]) -> Built:
    """Build a dataset. An earlier result is built again as it was, but for the options given."""
    given = _checked(given, _TO_BUILD, "build")
    if isinstance(dataset, Result):
        dataset, given = dataset.source, {**dataset.options, **given}
    options = Options.from_parameters(given)
    with on_cluster(options):
        plan = api.plan(_resolved(dataset, options), options)
        built = check_and_run(plan, console)
    return Built(built, dataset, _pinned(given), plan.job.dataset)


@_step
def validate(dataset: Given, given: dict[str, Any]) -> Validated:
    """Run the gate."""
    given = _checked(given, _TO_VALIDATE, "validate")
    return _validated(_find(dataset, given), GateOptions.from_parameters(given))


@_step
def publish(dataset: Given, given: dict[str, Any]) -> Published:
    """Publish a version, after running the gate if its present content has no verdict."""
    found = _find(dataset, _checked(given, _TO_FIND, "publish"))
    if isinstance(dataset, Validated):
        dataset.report.raise_if_failed()
    if not (current_verdict(found.version) or why_incomplete(found.version, found.definition)):
        _validated(found, GateOptions()).report.raise_if_failed()
    with on_cluster(Options.from_parameters(found.options), found.location):
        done = api.publish(found.location, _bucket(found).root, definition=found.definition)
    return Published(**vars(found), published=done.location, was_there=done.no_op)


def _validated(found: Result, gate: GateOptions) -> Validated:
    options = Options.from_parameters(found.options)
    with on_cluster(options, found.location):
        report = api.validate(
            found.location,
            _bucket(found),
            gate,
            definition=found.definition,
            deep=options.deep,
            budget=Budget.of(options.memory, options.workers),
        )
    # It is read anew, since a version that TFDS built has only now got its manifest.
    version = Version(found.location)
    _ = version.manifest
    return Validated(**vars(replace(found, version=version)), report=report)


def _find(dataset: Given, given: dict[str, Any]) -> Result:
    """Find the built version that is meant. An earlier result brings its options along."""
    if isinstance(dataset, Result):
        options = _pinned({**dataset.options, **given})
        for name in ("data_dir", "as_name"):
            if options.get(name) != dataset.options.get(name):
                raise UsageError(f"{dataset.dataset} is in {dataset.location}. Leave out {name}.")
        version = Version.at(dataset.location)
        if version is None or _fingerprint(version) != _fingerprint(dataset.version):
            raise UsageError(
                f"{dataset.location} was replaced or deleted after this result was made. Use the "
                "result of the last build."
            )
        return Result(version, dataset.source, options, dataset.definition)
    asked = Options.from_parameters(given)
    data_dir, resolved = settings.data_dir(asked.data_dir), _resolved(dataset, asked)
    if isinstance(resolved, Dataset):
        return Result(
            find_built(str(resolved.reference), data_dir), dataset, _pinned(given), resolved
        )
    version = find_built(resolved, data_dir, asked.as_name)
    return Result(version, dataset, _pinned(given), definition_of(resolved, version))


def _resolved(dataset: Given, options: Options) -> str | Dataset:
    if isinstance(dataset, str | os.PathLike):
        return os.fspath(dataset)
    if isinstance(dataset, Dataset) or (isinstance(dataset, type) and issubclass(dataset, Dataset)):
        return catalog.resolve(dataset, as_name=options.as_name, options=options.option)
    raise UsageError(
        f"{brief(dataset)} is no dataset. Give a name, a path, a subclass of shardwright.Dataset "
        "or the result of an earlier step."
    )


def _checked(given: Mapping[str, Any], known: Collection[str], step: str) -> dict[str, Any]:
    """Refuse an unknown option, drop those that are None, and turn paths into text."""
    for name in given.keys() - set(known):
        near = get_close_matches(name, known, 1)
        hint = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}."
        raise UsageError(f"{step} has no option {name!r}. {hint}")
    checked = {name: _plain(value) for name, value in given.items() if value is not None}
    for option in (*fields(Options), *fields(GateOptions)):
        if option.name in checked and not _fits(checked[option.name], option.type):
            raise UsageError(
                f"{option.name} cannot be {brief(given[option.name])}. {option.metadata['help']}"
            )
    return checked


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _fits(value: Any, kind: Any) -> bool:
    if kind == Sequence[str]:  # One text is a list of one.
        return isinstance(value, str | list | tuple) and all(isinstance(x, str) for x in value)
    return isinstance(value, Mapping if kind == Mapping[str, Any] else kind)


def _pinned(given: Mapping[str, Any]) -> dict[str, Any]:
    """Give the options that later steps inherit, with folders that hold after a `cd`."""
    data_dir = settings.data_dir(given.get("data_dir"))
    places = {"data_dir": data_dir, "publish": settings.bucket(data_dir, given.get("publish"))}
    return {name: given[name] for name in given.keys() & _INHERITED} | places


def _bucket(found: Result) -> Bucket:
    return Bucket(found.options["publish"])


def _fingerprint(version: Version) -> str | None:
    return version.manifest.fingerprint() if version.manifest else None
