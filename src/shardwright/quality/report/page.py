"""The report as one HTML file, with no script and nothing to fetch."""

from pathlib import Path

import jinja2

from shardwright.quality.report import FORMAT_VERSION, Report
from shardwright.quality.report.blocks import join_offenders, one_line


def render(report: Report) -> str:
    """Fill in page.jinja, which escapes all text."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        text=lambda text: one_line(text, 2000),
        some=join_offenders,
        kind=lambda block: type(block).__name__,
    )
    template = environment.from_string(Path(__file__).with_suffix(".jinja").read_text("utf-8"))
    return template.render(report=report, format_version=FORMAT_VERSION)
