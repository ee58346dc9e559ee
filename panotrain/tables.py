"""Tables of scores as aligned text, Markdown or CSV, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from panosynth.report.tables import Table, printable

Cell = str | int | float | None
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]")


def figure(metric: str, value: float) -> str:
    """A score with as many decimals as the papers print."""
    decimals = 1 if metric.endswith("_mm") else 2 if metric in ("imae", "irmse") else 4
    return f"{value:.{decimals}f}"


def describe_protocol(summary: Mapping[str, Any]) -> str:
    """Such as `cap 10 m, valid pixels, averaged per image`."""
    cap = summary["max_depth"]
    parts = ["no cap" if cap is None else f"cap {cap:g} m", f"{summary['pixels']} pixels"]
    if summary["weighting"] != "pixel":
        parts.append(f"weighted by {summary['weighting']}")
    if summary["denoise"]:
        parts.append("measured pixels predicted too")
    return ", ".join([*parts, f"averaged {summary['averaging']}"])


def as_text(header: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    return Table(printable(caption), header, rows, numeric=True).text() + "\n"


def as_markdown(header: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    def escaped(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", printable(text))

    rule = ["---"] + ["--:"] * (len(header) - 1)
    lines = (header, rule, *(map(escaped, row) for row in rows))
    return f"{escaped(caption)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_csv(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """Numbers in full. Text that a spreadsheet would run as a formula gets a leading `'`."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()
