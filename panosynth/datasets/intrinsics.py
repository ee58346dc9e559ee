"""Pinhole intrinsics, as people type them and as datasets store them."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..cameras import Camera, Intrinsics
from ..config import read_text
from ..errors import UserError

MATRIX_COLUMNS = {9: 3, 12: 4, 16: 4}
"""By its count of numbers: a camera matrix, a projection matrix, or one padded to 4×4."""
LABELLED = re.compile(r"""\b([fc][xy])["']?\s*[:=]\s*([-+\d.e]+)""", re.IGNORECASE)
"""As in JSON, YAML and INI files."""
HEADER = re.compile(r"\A\s*fx\W+fy\W+cx\W+cy\b", re.IGNORECASE)
FORMS = "Give fx,fy,cx,cy in pixels, or the 3×3 camera matrix row by row."


def parse_intrinsics(given: str | Path | Sequence[float]) -> Intrinsics:
    """From four numbers or a matrix, or from the file that holds them."""
    if isinstance(given, list | tuple):
        given = " ".join(map(str, given))
    text = str(given)
    if not re.fullmatch(r"[-+\d.eE,; \[\]()]+", text):
        if not Path(text).expanduser().exists():
            raise UserError(f"The intrinsics {text!r} are neither numbers nor a file. {FORMS}")
        return read_intrinsics(Path(text).expanduser())
    return _from_text(text, f"The intrinsics {text!r}")


def read_intrinsics(path: Path, key: str | None = None) -> Intrinsics:
    """`key` picks the line `KEY: numbers` from a file that describes several cameras."""
    text = read_text(path)
    if key and (line := re.search(rf"^{re.escape(key)}:(.*)$", text, re.MULTILINE)):
        text = line[1]
    text = HEADER.sub("", re.sub(r"#.*", "", text))
    labelled = [(name.lower(), value) for name, value in LABELLED.findall(text)]
    if sorted(name for name, _ in labelled) == sorted(Intrinsics._fields):
        text = " ".join(map(dict(labelled).__getitem__, Intrinsics._fields))
    return _from_text(text, f"The intrinsics in {path}")


def _from_text(text: str, origin: str) -> Intrinsics:
    try:
        numbers = [float(word) for word in re.findall(r"[^\s,;\[\]()]+", text)]
    except ValueError as error:
        raise UserError(f"{origin} are not all numbers ({error}). {FORMS}") from None
    if columns := MATRIX_COLUMNS.get(len(numbers)):
        if numbers[2 * columns : 2 * columns + 3] != [0, 0, 1]:
            raise UserError(f"{origin} are a matrix whose third row is not 0 0 1. {FORMS}")
        numbers = [numbers[0], numbers[columns + 1], numbers[2], numbers[columns + 2]]
    if len(numbers) != len(Intrinsics._fields):
        raise UserError(f"{origin} are {len(numbers)} numbers. {FORMS}")
    try:
        Camera.pinhole(1, 1, *numbers)
    except UserError as error:
        raise UserError(f"{origin}: {error}") from None
    return Intrinsics(*numbers)
