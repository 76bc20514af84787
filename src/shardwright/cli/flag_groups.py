"""Flags that reach a command as one value, above all those made from the classes of options."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

from typer import Option

from shardwright.errors import UsageError
from shardwright.options import GateOptions, OptionGroup, Options

Command = Callable[..., None]
#: Flags by parameter name, each an annotation for Typer and a default.
Flags = Mapping[str, tuple[Any, Any]]


def flag_group(
    parameter: str, flags: Flags, combine: Callable[[dict[str, Any]], Any]
) -> Callable[[Command], Command]:
    """Show Typer the flags in place of `parameter`, which gets what `combine` makes of them."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    group = [
        inspect.Parameter(name, keyword, annotation=kind, default=default)
        for name, (kind, default) in flags.items()
    ]

    def decorate(command: Command) -> Command:
        shown: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            shown += group if own.name == parameter else [own.replace(kind=keyword)]

        @wraps(command)
        def run(**arguments: Any) -> None:
            value = combine({name: arguments.pop(name) for name in flags})
            command(**arguments, **{parameter: value})

        run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in shown}
        del run.__wrapped__
        return run

    return decorate


def flags_of(group: type[OptionGroup], *names: str) -> Flags:
    """Make a flag for each option of the group, or for those named."""
    flags: dict[str, tuple[Any, Any]] = {}
    for option in fields(group):
        if names and option.name not in names:
            continue
        kind, text, default = option.type, option.metadata["help"], None
        spelling = option.metadata["flag"] or f"--{option.name.replace('_', '-')}"
        if kind is bool:
            default = option.default
            spelling += f"/--no-{spelling[2:]}" if default else ""
        elif kind in (Sequence[str], Mapping[str, Any]):
            kind, text = list[str] | None, f"{text} Repeatable."
        flag = Option(spelling, metavar=option.metadata["metavar"] or None, help=text)
        flags[option.name] = Annotated[kind, flag], default
    return flags


def _options(given: dict[str, Any]) -> Options:
    pairs = [text.partition("=") for text in given.get("option") or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise UsageError(f"--option takes NAME=VALUE; {name!r} has no value.")
    return Options.from_parameters(given | {"option": {k.strip(): v for k, _, v in pairs}})


def with_options(*names: str) -> Callable[[Command], Command]:
    """Give a command's `options` parameter a flag for each option of a build, or those named."""
    return flag_group("options", flags_of(Options, *names), _options)


with_gate_options = flag_group("gate", flags_of(GateOptions), GateOptions.from_parameters)
