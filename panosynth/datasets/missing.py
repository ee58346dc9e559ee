"""Why a folder holds no sample of a dataset, and what to try instead."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..errors import UserError
from .catalogue import ROOMS, dataset_names, load_entry
from .entry import DEPTH, Entry
from .found import Found, absolute, walk
from .layouts import LayoutFinder
from .notes import some_of

ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")
FOLDERS_SEEN, FILES_SEEN = 200, 5
"""How much of the tree is looked at for a likelier dataset: a few files from each folder."""


def nothing_found(name: str, entry: Entry, root: Path, found: Found) -> UserError:
    lines = [f"Found no samples of {name} under {root}.", *_causes(name, root, found)]
    if entry.layouts:
        first = entry.layouts[0]
        lines.append(f"Colour is sought at {first.rgb[0]}")
        lines.append(f"and depth at {(first.depth or first.sparse)[0]}")
        lines.append("For other names, use the dataset `folder`, or your own YAML file.")
    return UserError("\n".join([*lines, entry.advice]).strip())


def _causes(name: str, root: Path, found: Found) -> Iterator[str]:
    folders = islice(walk(absolute(root)), FOLDERS_SEEN)
    paths = [folder + file for folder, files in folders for file in files[:FILES_SEEN]]
    if archive := next((path for path in paths if path.lower().endswith(ARCHIVES)), None):
        yield f"Archives such as {archive} are not read. Unpack them first."
    others = (other for other in dataset_names() if other not in (name, ROOMS))
    if likely := [other for other in others if _fits(other, root, paths)]:
        yield f"Its files are named as in the dataset {' or '.join(likely)}. Try that name."
    if found.unpaired:
        yield some_of("These have no partner", found.unpaired)
        yield "Give the folder that holds both colour and depth."


def _fits(dataset: str, root: Path, paths: list[str]) -> bool:
    """One name proves little: any `depth/1.png` could be SUN RGB-D's."""
    finder = LayoutFinder(*load_entry(dataset))
    plausible = any(any(finder.listed(path)) for path in paths)
    try:
        return plausible and any(DEPTH in sample.files for sample in finder.find(root).samples)
    except UserError:
        return False
