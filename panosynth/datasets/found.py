"""Walking a dataset's folders, and what the walk finds. Paths stay strings, for speed."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..cache.layout import PLAN, SHARDS
from ..errors import UserError
from ..images.encoding import Encoding

LITTER_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


@dataclass(slots=True)
class FoundSample:
    id: str
    files: dict[str, str]
    """Paths by role."""
    scene: str | None = None
    split: str | None = None
    """Where the layout decides it."""
    encoding: Encoding | None = None
    intrinsics_key: str = ""


@dataclass
class Found:
    samples: list[FoundSample] = field(default_factory=list)
    lone_colour: list[str] = field(default_factory=list)
    lone_depth: list[str] = field(default_factory=list)

    @property
    def unpaired(self) -> list[str]:
        return sorted(self.lone_colour + self.lone_depth)


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, or in how macOS stores accents."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def absolute(root: Path) -> str:
    """With forward slashes, and one at the end. Links stay, as their names may be the layout."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. Give the folder that holds the unpacked files.")
    return os.path.abspath(root).replace(os.sep, "/").rstrip("/") + "/"  # noqa: PTH100


def walk(
    folder: str, skip: Callable[[str], bool] = lambda folder: False, above: tuple[str, ...] = ()
) -> Iterator[tuple[str, list[str]]]:
    """Each folder, ending in a slash, with its file names: sorted, and without hidden litter.

    `above` holds the real paths of the folders that links were followed from.
    """
    names, children = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if not entry.is_dir():
                names.append(entry.name)
            elif entry.name not in LITTER_FOLDERS and not skip(folder + entry.name):
                children.append((entry.name, entry.is_symlink()))
    if folder.endswith(f"/{SHARDS}/") and Path(folder).parent.joinpath(PLAN).exists():
        return  # A cache that was written among the files.
    if names:
        yield folder, sorted(names)
    for name, linked in sorted(children):
        route = above
        if linked:
            route = (*above, os.path.realpath(folder))
            target = os.path.realpath(folder + name)
            if any(Path(place).is_relative_to(target) for place in route):
                continue  # A link back up would never end.
        yield from walk(f"{folder}{name}/", skip, route)


def refuse_rivals(first: str, second: str, role: str) -> None:
    """Two paths for one role of one sample must be links to one file."""
    if os.path.realpath(first) != os.path.realpath(second):
        raise UserError(
            f"{first} and {second} are both the {role} file of one sample. "
            "Give a folder that holds only one copy, or move one of them away."
        )
