"""Pairing a user's own files by the words in their names and folders.

A file's role comes from words such as `rgb`, `depth` and `sparse`. Files whose paths are the same
without those words are one sample.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..images import COLOUR_SUFFIXES, DEPTH_SUFFIXES
from .entry import DEPTH, INTRINSICS, RGB, SPARSE
from .found import Found, FoundSample, absolute, folded, refuse_rivals, walk
from .splits import split_named

PICTURE = "picture"
"""Colour unless something else says otherwise: `depth/image_1.png` is depth."""
WORDS = {
    SPARSE: "sparse lidar velodyne prior",
    DEPTH: "depth depthmap gt groundtruth dense",
    INTRINSICS: "intrinsic",
    RGB: "rgb rgba color colour emission",
    PICTURE: "image img photo pano panorama frame",
}
"""Earlier roles win within one run of words: `sparse_depth` is sparse."""
ROLE_OF_WORD = {
    word + plural: role for role in WORDS for word in WORDS[role].split() for plural in ("", "s")
}
FILLERS = {"map", "maps", "raw", "files", "ground", "truth"}
"""Words that may stand beside those, as in `velodyne_raw`."""
SUFFIXES = {
    RGB: COLOUR_SUFFIXES,
    DEPTH: DEPTH_SUFFIXES,
    SPARSE: DEPTH_SUFFIXES,
    INTRINSICS: (".txt",),
}
WORD = re.compile(r"([A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+)")
SEPARATORS = "_-. "
UNNAMED = "frame"
"""The id of plain `rgb.png` and `depth.png` at the top."""


class _File(NamedTuple):
    key: str
    id: str
    """Its sample's, if this is the colour file."""
    role: str | None
    """None for an image that nothing describes."""
    path: str


class FolderFinder:
    def __init__(self, skips: Callable[[str], bool]) -> None:
        self.skips = skips

    def find(self, root: Path) -> Found:
        found = _pair(_files_under(root, self.skips))
        places = []
        for sample in found.samples:
            *folders, _ = sample.id.split("/")
            sample.split = next(filter(None, map(split_named, folders)), None)
            places.append("/".join(name for name in folders if not split_named(name)))
        # The root's name keeps one user's `kitchen` apart from another's.
        prefix, several = f"folder/{root.resolve().name}", len(set(places)) > 1
        for sample, place in zip(found.samples, places, strict=True):
            sample.scene = f"{prefix}/{place if several and place else sample.id}"
        return found

    def listed(self, path: str) -> Iterator[FoundSample]:
        """The samples that a list's path may mean: it can start at any folder above ROOT."""
        folder, slash, name = path.rpartition("/")
        if file := _describe(folder + slash, name, path):
            parts = file.id.split("/")
            for start in range(len(parts)):
                yield FoundSample("/".join(parts[start:]), {})


def pair_folder(root: Path) -> Found:
    """The samples under `root`, in parallel folders or told apart by words in their names."""
    return _pair(_files_under(root))


def pair_folders(colour_root: Path, sparse_root: Path) -> Found:
    """Colour under one folder with sparse depth under another, whatever those are called."""
    if colour_root.samefile(sparse_root):
        found = pair_folder(colour_root)
        for sample in found.samples:
            sample.files.setdefault(SPARSE, sample.files.pop(DEPTH, ""))
        return found
    files = [
        file._replace(role=role)
        for role, root in ((RGB, colour_root), (SPARSE, sparse_root))
        for file in _files_under(root)
        if file.path.lower().endswith(SUFFIXES[role])
    ]
    return _pair(files)


def _files_under(root: Path, skips: Callable[[str], bool] = lambda path: False) -> Iterator[_File]:
    top = absolute(root)
    for folder, names in walk(top, skips):
        for name in names:
            if file := _describe(folder.removeprefix(top), name, folder + name):
                yield file


def _describe(folder: str, name: str, path: str) -> _File | None:
    stem, dot, suffix = name.rpartition(".")
    suffix = dot + suffix.lower()
    place, placed = _read_folder(folder)
    rest, label, named = _read_name(stem)
    role = named if named == RGB and suffix not in DEPTH_SUFFIXES else _strongest({named, placed})
    if role in (None, PICTURE):
        if suffix not in COLOUR_SUFFIXES:
            role = DEPTH
        elif role == PICTURE or suffix not in DEPTH_SUFFIXES:
            role = RGB
    if suffix not in SUFFIXES[role or RGB]:
        return None
    key, sample_id = ((place + end).rstrip("/") or UNNAMED for end in (rest, rest and label))
    return _File(folded(key), sample_id, role, path)


def _strongest(roles: set[str | None]) -> str | None:
    return next((role for role in WORDS if role in roles), None)


@lru_cache(maxsize=64)
def _read_folder(folder: str) -> tuple[str, str | None]:
    """The folders that say where, and the role named by the last of those that say only what."""
    place, role = "", None
    for name in folder.split("/")[:-1]:
        words = {word.lower() for word in WORD.findall(name)}
        if {"ground", "truth"} <= words:
            words.add("groundtruth")
        if (words := words - FILLERS) and words <= ROLE_OF_WORD.keys():
            role = _strongest({ROLE_OF_WORD[word] for word in words})
        else:
            place += f"{name}/"
    return place, role


def _read_name(stem: str) -> tuple[str, str, str | None]:
    """The name without any role words, the same but with `img` and its like, and the role."""
    pieces = WORD.split(stem)  # Words at the odd places, and what lies between at the even ones.
    rest = label = pieces[0]
    role = None
    run: set[str | None] = set()
    for word, after in zip(pieces[1::2], pieces[2::2], strict=True):
        if named := ROLE_OF_WORD.get(word.lower()):
            run.add(named)
            if named != PICTURE or role is None:
                role = _strongest(run)
            if run == {PICTURE}:
                label += word + after
        elif not (run - {PICTURE} and word.lower() in FILLERS):
            run.clear()
            rest += word + after
            label += word + after
    return rest.strip(SEPARATORS), label.strip(SEPARATORS), role


def _pair(files: Iterable[_File]) -> Found:
    groups: dict[str, list[_File]] = defaultdict(list)
    for file in files:
        groups[file.key].append(file)
    _join_only_pairs(groups)
    found = Found()
    for group in groups.values():
        roles: dict[str, _File] = {}
        # Undescribed images come last, and are depth if there is colour already: 1.jpg and 1.png.
        for file in sorted(group, key=lambda file: file.role is None):
            role = file.role or (DEPTH if RGB in roles and DEPTH not in roles else RGB)
            if roles.setdefault(role, file) is not file:
                refuse_rivals(roles[role].path, file.path, role)
        paths = {role: file.path for role, file in roles.items()}
        depths = [paths[role] for role in (DEPTH, SPARSE) if role in paths]
        if RGB in paths and depths:
            found.samples.append(FoundSample(roles[RGB].id, paths))
        else:
            found.lone_colour += [paths[RGB]] if RGB in paths else []
            found.lone_depth += depths
    return found


def _join_only_pairs(groups: dict[str, list[_File]]) -> None:
    """A plain `depth.png` belongs to the only colour file in its folder, whatever its name."""
    lone = [(key, group[0]) for key, group in groups.items() if len(group) == 1]
    colours = [(key, file) for key, file in lone if file.role == RGB]
    crowd = Counter(key.rpartition("/")[0] for key, _ in colours)
    for key, colour in colours:
        folder = key.rpartition("/")[0]
        plain = groups.get(folder or UNNAMED, [])
        if crowd[folder] == 1 and plain and all(file.role in (DEPTH, SPARSE) for file in plain):
            plain.append(colour)
            del groups[key]
