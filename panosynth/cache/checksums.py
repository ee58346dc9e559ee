"""Checksums (64-bit XXH3) of chunks, files and JSON documents. They guard against accidents."""

import json
import operator
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import xxhash

from ..errors import UserError, refuse_newer
from .layout import REPAIR

FORMAT_VERSION = 1
BLOCK_BYTES = 2**18


class Damage(UserError):
    """A file of a cache that is not as it was written."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.finding = f"{path} {cause}"

    def __str__(self) -> str:
        return f"{self.finding}. {REPAIR}: it rewrites only what is damaged."


class FileCheck(TypedDict):
    bytes: int
    xxh3: str


chunk_checksum = xxhash.xxh3_64_intdigest


def json_checksum(values: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def file_check(path: Path) -> FileCheck:
    digest = xxhash.xxh3_64()
    with path.open("rb", buffering=0) as file:
        while block := file.read(BLOCK_BYTES):
            digest.update(block)
        return {"bytes": file.tell(), "xxh3": digest.hexdigest()}


def unreadable(path: Path | str, error: OSError) -> UserError:
    if isinstance(error, PermissionError):
        return UserError(f"Cannot read {path}: {error.strerror}. Ask its owner for read access.")
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Damage(path, "is missing")
    return Damage(path, f"cannot be read ({error.strerror})")


def check_size(path: Path, expected: FileCheck) -> None:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise unreadable(path, error) from None
    if size != expected["bytes"]:
        raise Damage(path, f"has {size:,} bytes instead of {expected['bytes']:,}")


def check_contents(path: Path, expected: FileCheck) -> None:
    check_size(path, expected)
    try:
        found = file_check(path)
    except OSError as error:
        raise unreadable(path, error) from None
    if found != expected:
        raise Damage(path, "does not match its checksum")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def read_checked(path: Path, expected: FileCheck) -> bytes:
    content = _read(path)
    if xxhash.xxh3_64_hexdigest(content) != expected["xxh3"]:
        raise Damage(path, "does not match its checksum")
    return content


def sealed(values: Mapping[str, Any]) -> str:
    """JSON, one top-level key a line, with the format's version and a checksum of the values."""
    document = {"format_version": FORMAT_VERSION, "checksum": json_checksum(values), **values}
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_sealed(path: Path) -> dict[str, Any]:
    content = _read(path)
    try:
        values = json.loads(content)
        version = operator.index(values.pop("format_version"))
        checksum = values.pop("checksum", None)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Damage(path, "is damaged, or was not written by panosynth") from None
    refuse_newer(path, version, FORMAT_VERSION)
    if version != FORMAT_VERSION or checksum != json_checksum(values):
        raise Damage(path, "does not match its checksum")
    return values
