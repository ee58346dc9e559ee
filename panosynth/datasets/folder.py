"""Pairing a user's own files by the words in their names and folders.

A file's role comes from words such as `rgb`, `depth` and `sparse`. Files whose paths are the same
without those words are one sample.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from .entry import DEPTH, RGB, SPARSE
from .found import Found, FoundSample, absolute, refuse_rivals, walk
from .splits import split_named
from .words import PICTURE, SUFFIXES, TRUTH, UNNAMED, File, describe, respelt

SPLIT_ENDING = re.compile(r"[-_ ]?(set|data|split)$", re.IGNORECASE)

Test = Callable[[str], bool]


def _never(name: str) -> bool:
    return False


class FolderFinder:
    def __init__(self, skips: Test) -> None:
        self.skips = skips

    def find(self, root: Path) -> Found:
        found = pair_folder(root, self.skips)
        places = []
        for sample in found.samples:
            sample.split, place = _split_and_place(sample.id.rpartition("/")[0])
            places.append(place)
        several = len(set(places)) > 1
        for sample, place in zip(found.samples, places, strict=True):
            sample.scene = f"folder/{place if several and place else sample.id}"
        return found

    def listed(self, path: str) -> Iterator[FoundSample]:
        """The samples that a list's path may mean: it can start at any folder above ROOT."""
        for loosely in (False, True):
            if file := describe(path, loosely=loosely):
                parts = file.id.split("/")
                for start in range(len(parts)):
                    yield FoundSample("/".join(parts[start:]), {})


@lru_cache(maxsize=64)
def _split_and_place(folder: str) -> tuple[str | None, str]:
    """The first split that the folder's path names, and the path without any such names."""
    names = folder.split("/")
    splits = {name: split_named(SPLIT_ENDING.sub("", name)) for name in names}
    place = "/".join(name for name in names if not splits[name])
    return next(filter(None, splits.values()), None), place


def pair_folder(root: Path, skips: Test = _never, ignores: Test = _never) -> Found:
    """The samples under `root`, in parallel folders or told apart by words in their names.

    Folders whose path it `skips`, and files whose name it `ignores`, might as well be absent.
    """
    top = absolute(root)
    files = list(_files_under(top, skips, ignores))
    # What is left may lie in folders such as train_rgb and train_depth, or use rarer spellings.
    return _pair_patiently(
        files,
        lambda file: describe(file.path, top, loosely=True),
        lambda file: respelt(file.path, top),
    )


def pair_folders(colour_root: Path, sparse_root: Path, ignores: Test = _never) -> Found:
    """Colour under one folder with sparse depth under another, whatever those are called."""
    if colour_root.samefile(sparse_root):
        found = pair_folder(colour_root, ignores=ignores)
        for sample in found.samples:
            sample.files.setdefault(SPARSE, sample.files.pop(DEPTH, ""))
        return found
    tops: dict[str | None, str] = {RGB: absolute(colour_root), SPARSE: absolute(sparse_root)}
    files = [
        file._replace(role=role)
        for role, top in tops.items()
        for file in _files_under(top, _never, ignores)
        if file.path.lower().endswith(SUFFIXES[role])
    ]

    def read_again(file: File) -> File | None:
        again = respelt(file.path, tops[file.role])
        return again and again._replace(role=file.role)

    return _pair_patiently(files, read_again)


def _pair_patiently(files: list[File], *readings: Callable[[File], File | None]) -> Found:
    """Files that find no partner get each of the further `readings` in turn."""
    found = _pair(files)
    for read_again in readings:
        if not found.unpaired:
            break
        paired = _paths_in(found)
        more = _pair(filter(None, (read_again(file) for file in files if file.path not in paired)))
        paired = _paths_in(more)
        found = Found(
            found.samples + more.samples,
            [path for path in found.lone_colour if path not in paired],
            [path for path in found.lone_depth if path not in paired],
        )
    return found


def _files_under(top: str, skips: Test, ignores: Test) -> Iterator[File]:
    for folder, names in walk(top, skips):
        for name in names:
            if not ignores(name) and (file := describe(folder + name, top)):
                yield file


def _paths_in(found: Found) -> set[str]:
    return {path for sample in found.samples for path in sample.files.values()}


def _pair(files: Iterable[File]) -> Found:
    groups: dict[str, list[File]] = defaultdict(list)
    for file in files:
        groups[file.key].append(file)
    _join_only_pairs(groups)
    meanings = {TRUTH: DEPTH}
    if any({TRUTH, DEPTH} <= {file.role for file in group} for group in groups.values()):
        meanings[DEPTH] = SPARSE
    found = Found()
    for group in groups.values():
        roles = _by_role(group, meanings)
        colours, depths = roles.get(RGB, []), roles.get(DEPTH, []) + roles.get(SPARSE, [])
        if not (colours and depths):
            found.lone_colour += [file.path for file in colours]
            found.lone_depth += [file.path for file in depths]
            continue
        for role, (first, *rivals) in roles.items():
            for rival in rivals:
                refuse_rivals(first.path, rival.path, role)
        paths = {role: first.path for role, (first, *_) in roles.items()}
        found.samples.append(FoundSample(colours[0].id, paths))
    return found


def _by_role(group: list[File], meanings: dict[str, str]) -> dict[str, list[File]]:
    """Images that may be either come last, and are depth if there is colour: 1.jpg and 1.png."""
    roles: dict[str, list[File]] = {}
    for file in sorted(group, key=lambda file: (file.role is None, file.role == PICTURE)):
        if file.role is None or file.role == PICTURE:
            role = DEPTH if RGB in roles and DEPTH not in roles else RGB
        else:
            role = meanings.get(file.role, file.role)
        roles.setdefault(role, []).append(file)
    return roles


def _join_only_pairs(groups: dict[str, list[File]]) -> None:
    """A plain `depth.png` belongs to the only colour file in its folder, whatever its name."""
    lone = [(key, group[0]) for key, group in groups.items() if len(group) == 1]
    colours = [(key, file) for key, file in lone if file.role in (RGB, PICTURE)]
    crowd = Counter(key.rpartition("/")[0] for key, _ in colours)
    for key, colour in colours:
        folder = key.rpartition("/")[0]
        plain = groups.get(folder or UNNAMED, [])
        only_depth = all(file.role in (DEPTH, TRUTH, SPARSE) for file in plain)
        if crowd[folder] == 1 and plain and only_depth:
            plain.append(colour)
            del groups[key]
