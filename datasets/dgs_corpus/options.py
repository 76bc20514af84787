"""The corpus's options, and the config names that spell them out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shardwright.errors import UsageError, brief

FPS = 50
_SPLIT_PREFIX = "3.0.0-uzh-"
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ALLOWED: Mapping[str, tuple[Mapping[str, Any], str]] = {
    "include_video": (_FLAGS, "true or false"),
    "process_video": (_FLAGS, "true or false"),
    "include_pose": (
        {"openpose": "openpose", "holistic": "holistic", "none": None},
        "openpose, holistic or none",
    ),
    "fps": ({str(n): n for n in range(1, FPS + 1)}, f"a whole number from 1 to {FPS}"),
    "split": (
        {"document": "document", "sentence": "sentence", "none": None},
        "document, sentence or none",
    ),
}


class CorpusOptions(NamedTuple):
    """What a build of the corpus includes, and how it is split."""

    include_video: bool = False
    process_video: bool = True
    include_pose: str | None = None
    fps: int = FPS
    split: str | None = None


PRESETS = {
    "default": CorpusOptions(include_video=True, include_pose="openpose"),
    "annotations": CorpusOptions(),
    "videos": CorpusOptions(include_video=True),
    "openpose": CorpusOptions(include_pose="openpose"),
    "holistic": CorpusOptions(include_pose="holistic"),
    "sentences": CorpusOptions(),
}


def resolve_options(preset: str, given: Mapping[str, Any]) -> CorpusOptions:
    """Apply the given options to a preset. One that is None keeps the preset's value."""
    values = {name: _value(name, value) for name, value in given.items() if value is not None}
    options = PRESETS[preset]._replace(**values)
    if options.split == "sentence" and preset != "sentences":
        raise UsageError(
            f"split=sentence divides sentences, and dgs_corpus/{preset} holds documents. Use "
            "dgs_corpus/sentences, or split=document."
        )
    # An option with no effect must not give the same data a second name.
    if not options.include_video:
        options = options._replace(process_video=True)
    if not (options.include_pose or (options.include_video and options.process_video)):
        options = options._replace(fps=FPS)
    return options


def config_name(preset: str, options: CorpusOptions) -> str:
    """Name a config by its preset and each option that differs: `sentences+fps-25`.

    TFDS allows no equals sign in the name of a config.
    """
    pairs = zip(CorpusOptions._fields, options, PRESETS[preset], strict=True)
    changes = (f"{name}-{value}".lower() for name, value, usual in pairs if value != usual)
    return "+".join([preset, *changes])


def parse_config_name(name: str) -> tuple[str, dict[str, str]]:
    """Split a config's name into its preset and options."""
    preset, *changes = name.split("+")
    return preset, dict(change.partition("-")[::2] for change in changes)


def _value(name: str, given: Any) -> Any:
    values, wanted = _ALLOWED[name]
    text = str(given).strip().lower().removeprefix(_SPLIT_PREFIX)
    if text not in values:
        raise UsageError(f"The option {name} takes {wanted}, not {brief(given)}.")
    return values[text]
