"""Tables of text, for the terminal and for pages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MOST_LISTED = 8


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
    """A row for each value that is set; deeper than one level, a row for each group."""
    for key, value in facts.items():
        if isinstance(value, Mapping) and not prefix:
            yield from _flattened(value, f"{key}.")
        elif text := _in_line(value):
            yield f"{prefix}{key}", text


def _in_line(value: Any) -> str:
    if isinstance(value, Mapping):
        texts = {key: _in_line(each) for key, each in value.items()}
        return ", ".join(
            f"{key}({text})" if isinstance(value[key], Mapping) else f"{key}={text}"
            for key, text in texts.items()
            if text
        )
    if isinstance(value, list | tuple):
        more = f" and {len(value) - MOST_LISTED:,} more" if len(value) > MOST_LISTED else ""
        return ", ".join(map(_in_line, value[:MOST_LISTED])) + more
    return "" if value is None else str(value)
