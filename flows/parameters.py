"""Flow parameters, made from the classes of options."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

from shardwright.options import OptionGroup

F = TypeVar("F", bound=Callable[..., Any])

#: A list may be given as its one item, as `prefect deployment run -p split=train` does.
_COLLECTIONS: dict[Any, Any] = {
    Sequence[str]: list[str] | str | None,
    Mapping[str, Any]: dict[str, Any] | None,
}


def with_parameters(*groups: type[OptionGroup]) -> Callable[[F], F]:
    """Show Prefect each option, with its type and help, in place of a function's `**parameters`."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *shown, _ = signature.parameters.values()
        function.__doc__ = inspect.getdoc(function)
        for option in (each for group in groups for each in fields(group)):
            kind = _COLLECTIONS.get(option.type, option.type)
            default = None if option.type in _COLLECTIONS else option.default
            keyword = inspect.Parameter.KEYWORD_ONLY
            shown.append(inspect.Parameter(option.name, keyword, default=default, annotation=kind))
            function.__doc__ = f"{function.__doc__}\n    {option.name}: {option.metadata['help']}"
        function.__signature__ = signature.replace(parameters=shown)  # type: ignore[attr-defined]
        function.__annotations__ = {each.name: each.annotation for each in shown}
        return function

    return decorate
