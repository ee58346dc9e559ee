"""The error that commands print without a traceback."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any


class UserError(ValueError):
    """A mistake that the user can fix. The message names the file, the cause and the next step."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the likeliest correction."""
    names = list(known)
    guess = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {guess[0]!r}?" if guess else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def refuse_newer(path: Path, version: int, known: int) -> None:
    """`version` is that of the file's format, and `known` the latest that this release reads."""
    if version > known:
        raise UserError(
            f"{path} has format version {version}, from a newer release; this one reads up to "
            f"{known}. Upgrade panosynth."
        )


def spare_other_file(path: Path | None, suffixes: Sequence[str]) -> None:
    """A slip such as `--csv RUN/model.safetensors` must not replace that file."""
    if path and path.exists() and path.suffix.lower() not in suffixes:
        raise UserError(f"{path} exists and is not a {suffixes[0]} file. Give another name.")


def differences(saved: Mapping[str, Any], asked: Mapping[str, Any], prefix: str = "") -> list[str]:
    """One line for each nested setting in which a request differs from what is on disk."""
    lines = []
    for key in dict.fromkeys([*saved, *asked]):
        old, new = saved.get(key), asked.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            lines += differences(old, new, f"{prefix}{key}.")
        elif old != new:
            lines.append(f"  {prefix}{key}: was {old!r}, now {new!r}")
    return lines
