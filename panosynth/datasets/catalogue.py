"""The bundled dataset entries, and users' own."""

from functools import cache
from pathlib import Path
from typing import Any

from ..config import read_yaml, validate
from ..errors import UserError, unknown_name
from .entry import Entry

ROOMS = "rooms"
"""The one dataset that is rendered rather than read, and so has no entry."""
BUNDLED = Path(__file__).with_name("datasets.yaml")


@cache
def _bundled_values() -> dict[str, Any]:
    return read_yaml(BUNDLED)


def dataset_names() -> list[str]:
    return [ROOMS, *_bundled_values()]


def load_entry(dataset: str) -> tuple[str, Entry]:
    """The name and entry of a bundled dataset, of `FILE.yaml`, or of `FILE.yaml:NAME`."""
    if (name := dataset.lower()) in _bundled_values():
        return name, _entry(_bundled_values()[name], BUNDLED)
    file, _, name = dataset.rpartition(":")
    if not _is_yaml(file):
        file, name = dataset, ""
    if not _is_yaml(file):
        if Path(file).is_dir():
            raise UserError(
                f"{file} is a folder. Put a dataset's name before it, such as `folder`."
            )
        raise unknown_name("dataset", dataset, dataset_names())
    path = Path(file)
    entries = read_yaml(path)
    if not (isinstance(entries, dict) and entries):
        raise UserError(f"{path} describes no dataset. Write `NAME:`, and its keys under that.")
    if entries.keys() & {"extends", *Entry.model_fields}:
        entries = {path.stem: entries}
    entries = {str(key): values for key, values in entries.items()}
    if not name and len(entries) > 1:
        raise UserError(
            f"{path} describes several datasets: {', '.join(entries)}. "
            f"Choose one as {path}:NAME, or indent its keys under one name."
        )
    name = name or next(iter(entries))
    if name not in entries:
        raise unknown_name(f"dataset in {path}:", name, entries)
    return name, _entry(entries[name], path)


def _is_yaml(file: str) -> bool:
    return file.lower().endswith((".yaml", ".yml"))


def _entry(values: Any, origin: Path) -> Entry:
    return validate(Entry, _extended(values), origin)


def _extended(values: Any) -> Any:
    """`values` over those of the bundled entry that they extend."""
    if not (isinstance(values, dict) and "extends" in values):
        return values
    if (parent := str(values["extends"]).lower()) not in _bundled_values():
        raise unknown_name("dataset to extend", parent, _bundled_values())
    inherited = _extended(_bundled_values()[parent])
    merged = inherited | values
    for key in ("fields", "encoding", "scenes"):
        if isinstance(values.get(key), dict):
            merged[key] = inherited.get(key, {}) | values[key]
    del merged["extends"]
    return merged
