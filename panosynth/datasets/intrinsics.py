"""Pinhole intrinsics, as people type them and as datasets store them."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..cameras import Camera, Intrinsics
from ..config import read_text
from ..errors import UserError

MATRIX_COLUMNS = {9: 3, 12: 4, 16: 4}
"""By its count of numbers: a camera matrix, a projection matrix, or one padded to 4×4."""
LABELLED = re.compile(
    r"""\b([fc][xy])["']?\s*[:=][ \t]*["']?((?:[^\s,;"'})]|[, ](?=\d))*)""", re.IGNORECASE
)
"""As in JSON, YAML and INI files. The value is taken whole, lest 1,529.5 be read as 1."""
FORMS = "Give fx,fy,cx,cy in pixels, a file with those keys, or the 3×3 camera matrix row by row."
OFF_CENTRE = 0.1
"""As a share of the frame's side. Only cropping moves a principal point further than this."""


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
    text, origin = re.sub(r"#.*", "", text), f"The intrinsics in {path}"
    if labelled := LABELLED.findall(text) or _columns(text):
        text = " ".join(_value_of(name, labelled, origin) for name in Intrinsics._fields)
    return _from_text(text, origin)


def doubts(intrinsics: Intrinsics, width: int, height: int) -> list[str]:
    """A note, if they seem to be for another size, in another order or not in pixels."""
    _, _, cx, cy = intrinsics
    if max(abs((cx + 0.5) / width - 0.5), abs((cy + 0.5) / height - 0.5)) <= OFF_CENTRE:
        return []
    return [
        f"Check the intrinsics: cx={cx:g}, cy={cy:g} is far from the middle of the colour's "
        f"{width}×{height}. Unless the frames were cropped, give fx,fy,cx,cy in this order, in "
        "pixels of that size."
    ]


def _columns(text: str) -> list[tuple[str, str]]:
    """The cells under a header, if their count leaves no doubt which is whose."""
    header, *rows = [re.findall(r'[^\s,;"]+', row) for row in text.strip().split("\n")]
    if not set(Intrinsics._fields) & set(map(str.lower, header)):
        return []
    return [
        pair for row in rows if len(row) == len(header) for pair in zip(header, row, strict=True)
    ]


def _value_of(name: str, labelled: list[tuple[str, str]], origin: str) -> str:
    values = [value for label, value in labelled if label.lower() == name]
    if len(values) != 1:
        raise UserError(
            f"{origin} have {len(values) or 'no'} values named {name}. "
            "Give one camera's fx, fy, cx and cy under those names."
        )
    try:
        float(values[0])
    except ValueError:
        raise UserError(
            f"{origin} have {values[0]!r} for {name}. Give a number of pixels, written like 1529.5."
        ) from None
    return values[0]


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
