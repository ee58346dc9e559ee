"""Tables of text, for the terminal and for pages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    """Empty for a list of names and values."""
    rows: Sequence[Sequence[str]]
    numeric: bool = False
    """Whether the columns after the first hold numbers."""
    wide: bool = False
    """Whether it takes a page's whole width."""

    def text(self) -> str:
        rows = [[printable(cell) for cell in row] for row in (self.head, *self.rows) if row]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [self.title]
        for first, *others in rows:
            pad = str.rjust if self.numeric else str.ljust
            cells = [first.ljust(widths[0]), *map(pad, others, widths[1:])]
            lines.append(f"  {'  '.join(cells)}".rstrip())
        return "\n".join(lines)


def printable(text: str) -> str:
    """Control characters in a name must not steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def facts_table(title: str, facts: Mapping[str, Any]) -> Table:
    return Table(title, (), list(_flattened(facts, "")))


def _flattened(facts: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            more = f" and {len(value) - 8:,} more" if len(value) > 8 else ""
            yield f"{prefix}{key}", ", ".join(map(str, value[:8])) + more or "none"
        else:
            yield f"{prefix}{key}", "none" if value is None else str(value)
