"""The files of a run's folder that other commands read, and the form of its JSON documents."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from panosynth.config import read_text
from panosynth.errors import UserError, refuse_newer
from panosynth.files import write_whole

WEIGHTS_FILE = "model.safetensors"
RECORD_FILE = "run.json"
SCORES_FILE = "scores.json"
FORMAT_VERSION = 1


def write_document(path: Path, values: Mapping[str, Any]) -> None:
    write_whole(path, json.dumps({"format_version": FORMAT_VERSION, **values}, indent=2) + "\n")


@contextmanager
def reading_document(path: Path, advice: str) -> Iterator[dict[str, Any]]:
    """A field that the block finds missing is damage too. `advice` says what to do about that."""
    try:
        document = json.loads(read_text(path))
        refuse_newer(path, document["format_version"], FORMAT_VERSION)
        yield document
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged, or was not written by panotrain. {advice}") from None
