"""The rows of a list file, in any of the forms that circulate."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from ..config import parse_yaml, read_text
from ..errors import UserError
from .found import folded
from .splits import SPELLINGS, split_name, split_named

CELL = re.compile(r'"([^"]*)"|([^\t,;"]+)')
AFTER_FILE_NAME = re.compile(r"(?<=\.[A-Za-z]{3})\s+|(?<=\.(?:jpeg|tiff|webp))\s+", re.IGNORECASE)


def read_rows(path: Path, split: str | None, ids: Container[str]) -> list[str]:
    """Each row that may name samples of `split`, with forward slashes.

    A row that starts with # is a comment, unless it is one of the folded `ids`.
    """
    text = read_text(path)
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    match path.suffix.lower():
        case ".yaml" | ".yml":
            rows = list(_flatten(parse_yaml(text, path), "", split, path))
        case ".json":
            try:
                rows = list(_flatten(json.loads(text), "", split, path))
            except json.JSONDecodeError as error:
                raise UserError(f"{path} is not JSON: {error}. Correct it.") from None
        case _:
            lines = map(str.strip, text.splitlines())
            rows = [row for row in lines if not row.startswith("#") or folded(row) in ids]
    rows = [re.sub(r"[\\/]+", "/", row).strip() for row in rows if re.search(r"\w", row)]
    if rows and len(SPELLINGS.keys() & _columns(rows[0])) > 1:
        raise UserError(f"{path} has a column for each split. Save one list for each instead.")
    return _rows_for(split, rows, path) if split else rows


def cells(row: str) -> list[str]:
    """Split at tabs, commas and semicolons, and at only those spaces that follow a file name."""
    found = []
    for quoted, plain in CELL.findall(row):
        found += AFTER_FILE_NAME.split((quoted or plain).strip())
    return [cell for cell in (cell.strip("' ") for cell in found) if cell and not split_named(cell)]


def _rows_for(split: str, rows: list[str], path: Path) -> list[str]:
    """All the rows, unless they are one table for all splits, with a column that says which."""
    table = [_columns(row) for row in rows]
    body = [columns for columns in table[1:] if len(columns) > 1]
    # Some rows marked as train, and the others by a word of the user's own, are such a table too.
    marked = {bool(SPELLINGS.keys() & columns) for columns in body}
    has_column = len(marked) > 1 or any(split in columns for columns in body)
    labels = [
        columns if len(columns) > 1 else [split_name(word.strip('"')) for word in row.split()]
        for row, columns in zip(rows, table, strict=True)
    ]
    named = SPELLINGS.keys() & chain.from_iterable(labels)
    if not (has_column or len(named) > 1):
        return rows
    if chosen := [row for row, own in zip(rows, labels, strict=True) if split in own]:
        return chosen
    raise _lacking(path, sorted(named), split)


def _lacking(path: Path, splits: Iterable[str], split: str) -> UserError:
    return UserError(
        f"{path} holds the splits {', '.join(splits)}, but not {split}. "
        "Use the list's own word in --split NAME=LIST."
    )


def _columns(row: str) -> list[str]:
    """Those that are not empty, with each split's name in its usual spelling."""
    texts = (text.strip("\"' .") for text in re.split(r"[\t,;]", row))
    return [split_name(text) for text in texts if text]


def _flatten(node: Any, folder: str, split: str | None, path: Path) -> Iterator[str]:
    """Keys are splits or folders, and a list's items are names or tables of paths."""
    if isinstance(node, dict):
        keys = {split_name(str(key)): key for key in node}
        if split in keys:
            node = {split: node[keys[split]]}
        elif split and len(keys) > 1 and all(map(split_named, keys)):
            raise _lacking(path, keys, split)
        for key, child in node.items():
            below = folder if key == split or split_named(str(key)) else f"{folder}{key}/"
            yield from _flatten(child, below, split, path)
    elif isinstance(node, list):
        for item in node:
            if isinstance(item, dict):
                yield "\t".join(value for value in item.values() if isinstance(value, str))
            else:
                yield from _flatten(item, folder, split, path)
    elif isinstance(node, str):
        yield folder + node
    elif node is not None:
        raise UserError(f"{path} holds {node!r}, which is not read as a name. Put it in quotes.")
