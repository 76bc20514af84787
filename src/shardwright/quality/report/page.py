"""Reports and examples as HTML, with no script and nothing to fetch."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from shardwright.quality.report.blocks import Section, data_uri, one_line


@dataclass(frozen=True)
class ExamplePage:
    """Examples to look at. A notebook displays them, and `save` writes them to a file."""

    dataset: str
    #: How they were chosen, in words.
    selection: str
    sections: list[Section] = field(repr=False)

    def save(self, path: str | Path) -> None:
        """Write one HTML file, which opens offline."""
        Path(path).write_text(render("examples", self), "utf-8")

    def _repr_html_(self) -> str:
        return render("examples", self, whole=False)


def render(template: str, page: Any, *, whole: bool = True, **more: Any) -> str:
    """Fill in a template, which escapes all text. Unless `whole`, give a part of a page."""
    filled = _environment().get_template(f"{template}.jinja").render(page=page, whole=whole, **more)
    return filled.encode(errors="backslashreplace").decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        text=lambda text: one_line(text, 2000),
        uri=data_uri,
        kind=lambda block: type(block).__name__,
    )
    return environment
