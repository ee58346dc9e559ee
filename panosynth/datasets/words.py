"""What the words in a path say about one of a user's own files: its role, and its sample."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from ..images import COLOUR_SUFFIXES, DEPTH_SUFFIXES
from .entry import DEPTH, INTRINSICS, RGB, SPARSE
from .found import folded

TRUTH = "truth"
"""Dense depth that says so. Plain depth beside it is the sensor's."""
PICTURE = "picture"
"""Colour unless something else says otherwise: `depth/image_1.png` is depth."""
WORDS = {
    SPARSE: "sparse sparsedepth lidar velodyne prior",
    TRUTH: "gt gtdepth groundtruth dense densedepth",
    DEPTH: "depth distance",
    INTRINSICS: "intrinsic",
    RGB: "rgb rgba color colour emission",
    PICTURE: "image img photo pano panorama equirect frame",
}
"""Earlier roles win within one run of words: `sparse_depth` is sparse."""
ROLE_OF_WORD = {
    word + ending: role
    for role, words in WORDS.items()
    for word in words.split()
    for ending in ("", "s", "map", "maps", "image", "images")
}
FILLERS = {"map", "maps", "raw", "files", "mm", "cm"} | {
    suffix[1:] for suffix in COLOUR_SUFFIXES + DEPTH_SUFFIXES
}
"""Words that may stand beside those, as in `velodyne_raw` and `depth_png`."""
SUFFIXES: dict[str | None, tuple[str, ...]] = {
    **dict.fromkeys((SPARSE, TRUTH, DEPTH), DEPTH_SUFFIXES),
    **dict.fromkeys((RGB, PICTURE, None), COLOUR_SUFFIXES),
    INTRINSICS: (".txt",),
}
GROUND_TRUTH = re.compile(r"ground[-_ ]?truth", re.IGNORECASE)
WORD = re.compile(r"([A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+)")
RARER_DEPTH = re.compile(
    r"(?<![a-z])(range|(aligned|registered)_depth(_to_colou?r)?|depth_(aligned|registered))(?![a-z])",
    re.IGNORECASE,
)
PADDING = re.compile(r"(?<![\d.])0+(?=\d)")
"""Zeros after a point are digits of a time, and count."""
SEPARATORS = "_-. "
UNNAMED = "frame"
"""The id of plain `rgb.png` and `depth.png` at the top."""


class File(NamedTuple):
    key: str
    """Equal for the files of one sample."""
    id: str
    """Its sample's, if this is the colour file."""
    role: str | None
    """None for an image that nothing describes."""
    path: str


def describe(path: str, top: str = "", loosely: bool = False) -> File | None:
    """Of the path below `top`. None for a file whose format does not suit its role.

    Read `loosely`, a folder such as `train_depth` says both where and what. Otherwise it says only
    where, as `lidar_room` does.
    """
    folder, slash, name = path.removeprefix(top).rpartition("/")
    stem, dot, suffix = name.rpartition(".")
    suffix = dot + suffix.lower()
    if stem.lower().endswith(COLOUR_SUFFIXES):  # As in 1.jpg.npy.
        stem = stem.rpartition(".")[0]
    place, placed = _read_folder(folder + slash, loosely)
    rest, label, named = _read_name(stem)
    role = named if named == RGB and suffix not in DEPTH_SUFFIXES else _strongest(named, placed)
    if role in (None, PICTURE):
        if suffix not in COLOUR_SUFFIXES:
            role = DEPTH
        elif suffix not in DEPTH_SUFFIXES:
            role = RGB
    if suffix not in SUFFIXES[role]:
        return None
    if rest:
        return File(folded(place + rest), place + label, role, path)
    return File(folded(unnamed := place.rstrip("/") or UNNAMED), unnamed, role, path)


def respelt(path: str, top: str) -> File | None:
    """For a file with no partner otherwise: `range` is depth, and `0007` is 7.

    These come last because `range/1_rgb.png` is more likely a place.
    """
    plain = RARER_DEPTH.sub(DEPTH, path.removeprefix(top))
    file = describe(plain, loosely=True)
    return file and file._replace(key=PADDING.sub("", file.key), path=path)


@cache
def _strongest(*roles: str | None) -> str | None:
    return next((role for role in WORDS if role in roles), None)


def _pieces(name: str) -> list[str]:
    """Words at the odd places, and what lies between them at the even ones."""
    return WORD.split(GROUND_TRUTH.sub("Groundtruth", name))


@lru_cache(maxsize=64)
def _read_folder(folder: str, loosely: bool) -> tuple[str, str | None]:
    """The folders that say where, and the role named by the last of those that say what."""
    place, role = "", None
    for name in folder.split("/")[:-1]:
        words = {word.lower() for word in _pieces(name)[1::2]} - FILLERS
        if words and words <= ROLE_OF_WORD.keys():
            role = _strongest(*{ROLE_OF_WORD[word] for word in words})
        elif loosely and words & ROLE_OF_WORD.keys():
            rest, _, role = _read_name(name)
            place += f"{rest}/"
        else:
            place += f"{name}/"
    return place, role


@lru_cache(maxsize=2**14)  # Parallel folders repeat their names.
def _read_name(stem: str) -> tuple[str, str, str | None]:
    """The name without any role words, the same but with `img` and its like, and the role."""
    pieces = _pieces(stem)
    rest = label = pieces[0]
    role = None
    run: set[str | None] = set()
    for word, after in zip(pieces[1::2], pieces[2::2], strict=True):
        if named := ROLE_OF_WORD.get(word.lower()):
            run.add(named)
            if named != PICTURE or role is None:
                role = _strongest(*run)
            if run == {PICTURE}:
                label += word + after
        elif not (run - {PICTURE} and word.lower() in FILLERS):
            run.clear()
            rest += word + after
            label += word + after
    return rest.strip(SEPARATORS), label.strip(SEPARATORS), role
