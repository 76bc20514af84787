"""Plain tables for a terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Escape the control characters in stored text, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def print_columns(rows: Sequence[Sequence[str]]) -> None:
    """Print rows with their columns aligned."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip())
