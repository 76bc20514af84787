"""The flags of `tfds build` that are not options of a build, and what is said of the rest."""

import inspect
import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from shardwright.errors import UsageError

Datasets = Annotated[
    list[str] | None,
    Argument(
        metavar="DATASET",
        help="name[/config][:version], tfds:name, from:parent, a definition or TFDS builder file, "
        "an image folder or a manifest file.",
        show_default=False,
    ),
]
MoreDatasets = Annotated[
    list[str] | None,
    Option("--datasets", "--dataset", metavar="DATASET", help="The same as the argument."),
]
Config = Annotated[
    str | None, Option("--config", "-c", metavar="NAME", help="The same as DATASET/NAME.")
]
Imports = Annotated[
    str | None,
    Option(
        "--imports",
        "-i",
        metavar="MODULES",
        help="Modules, joined by commas, that register the TFDS builders named.",
    ),
]
FailIfExists = Annotated[bool, Option("--fail-if-exists", help="Fail if it is already built.")]
DownloadOnly = Annotated[
    bool, Option("--download-only", help="Fetch and check the sources, and build nothing.")
]
PublishDir = Annotated[
    str | None,
    Option(metavar="ROOT", help="Then run the quality gate, and publish under ROOT/datasets."),
]
SkipIfPublished = Annotated[
    bool, Option("--skip-if-published", help="Do nothing if --publish-dir has the version.")
]

#: For each flag, whether it takes a value, and what to do in its place.
_UNSUPPORTED = {
    "add_name_to_manual_dir": (False, "Give the dataset's own folder as --manual-dir."),
    "builder_config_id": (True, "Name the config with --config."),
    "config_idx": (True, "Name the config with --config."),
    "download_config": (True, "Use --overwrite, --num-shards, --max-shard-size-mb or --mirror."),
    "dry_run": (False, "Use `shardwright plan`."),
    "exclude_datasets": (True, "Name the datasets to build."),
    "experimental_latest_version": (False, "Name the version, as in name:2.0.0."),
    "extract_dir": (True, "Builders unpack into <download-dir>/extracted: set --download-dir."),
    "force_checksums_validation": (
        False,
        "Every pinned file is always checked; pin the others with --register-checksums.",
    ),
    "module_import": (True, "Use --imports."),
    "nondeterministic_order": (False, "Leave it out: only keys are sorted here, which is cheap."),
    "num_processes": (True, "Use --workers within a dataset, or run one command for each."),
    "pdb": (False, "An error names the builder's line; to debug it there, use `tfds build --pdb`."),
    "update_metadata_only": (False, "Leave it out: a rerun updates the description by itself."),
}
_VERSION_AT_END = re.compile(r"(.*?)(:[\d*]+\.[\d*]+\.[\d*]+)?", re.DOTALL)
_NAME = re.compile(r"(?:tfds:)?[A-Za-z]\w*(/[^/]+)?")


def refusing_other_tfds_flags(command: Callable[..., None]) -> Callable[..., None]:
    """They are left out of --help."""
    own = list(inspect.signature(command).parameters.values())
    others = [_refused(name, *rest) for name, rest in _UNSUPPORTED.items()]

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(**{name: value for name, value in arguments.items() if name not in _UNSUPPORTED})

    run.__signature__ = inspect.Signature([*own, *others])  # type: ignore[attr-defined]
    return run


def spelled_out(given: list[str], config: str | None, *, has_imports: bool) -> list[str]:
    """Each dataset as the other commands would be given it."""
    if config and config.lstrip().startswith("{"):
        raise UsageError(
            "--config as JSON is not supported. Add the config to BUILDER_CONFIGS, and name it."
        )
    if not given and _builder_in(os.curdir) is None:
        raise UsageError("Name a dataset to build, as in `shardwright build mnist`.")
    return [_spelled_out(text, config, has_imports) for text in given or [os.curdir]]


def _spelled_out(text: str, config: str | None, has_imports: bool) -> str:
    match = _VERSION_AT_END.fullmatch(text)
    assert match
    place, version = match[1], match[2] or ""
    if has_imports and _NAME.fullmatch(place) and not place.endswith(".py"):
        place = f"tfds:{place.removeprefix('tfds:')}"
    else:
        place = _builder_in(place) or place
    if config and not os.path.exists(place):
        name = _NAME.fullmatch(place)
        if (name and name[1]) or re.search(r"\.(py|ya?ml)/", place):
            raise UsageError(f"{text} names a config already. Leave it or --config out.")
    return place + (f"/{config}" if config else "") + version


def _builder_in(folder: str) -> str | None:
    """The layout that `tfds new` writes. A bare name stays a name unless it has that very one."""
    name = os.path.basename(os.path.abspath(folder))
    stems = [f"{name}_dataset_builder", *([] if _NAME.fullmatch(folder) else [name])]
    files = (os.path.join(folder, f"{stem}.py") for stem in stems)
    return next((file for file in files if folder and os.path.isfile(file)), None)


def _refused(name: str, takes_value: bool, advice: str) -> inspect.Parameter:
    def refuse(value: Any) -> None:
        if value is not None and value is not False:
            raise UsageError(f"--{name} of `tfds build` is not supported. {advice}")

    option = Option(f"--{name.replace('_', '-')}", hidden=True, callback=refuse)
    kind: Any = Annotated[str | None, option] if takes_value else Annotated[bool, option]
    default = None if takes_value else False
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
