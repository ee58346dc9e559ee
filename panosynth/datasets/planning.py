"""Settling how samples are loaded, and refusing at once what would fail for every one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..cameras import Camera
from ..errors import UserError
from ..images.decoding import read_size
from ..images.reading import same_shape
from ..images.units import to_metres
from ..seeding import evenly
from .entry import DEPTH, INTRINSICS, RGB, SPARSE, Entry
from .intrinsics import doubts, read_intrinsics
from .loading import FileLoader, encodings, is_panorama, not_a_panorama, read_depths
from .options import Size, SourceOptions
from .records import FileRecord

PROBED = 25
"""How many samples' headers decide the usual size."""
LEAST_DENSE = 1 / 3
"""Ground truth covers more of a frame than this, and most sensors' maps cover less."""


def plan_loader(
    entry: Entry,
    records: Sequence[FileRecord],
    panoramic: bool,
    options: SourceOptions,
    notes: list[str],
) -> FileLoader:
    probes = evenly(records, PROBED)
    if options.depth_scale or probes[0].encoding.scale is None:
        notes += _check_depth(probes, bool(options.depth_scale))
    intrinsics = options.intrinsics or entry.intrinsics
    intrinsics_size = None if options.intrinsics else entry.intrinsics_size
    if intrinsics and not intrinsics_size:
        intrinsics_size = _usual_size(probes, RGB, panoramic)
        notes += doubts(intrinsics, *intrinsics_size)
    elif not (intrinsics or panoramic or entry.layouts):
        files = probes[0].by_role
        with suppress(UserError):  # The run names it among the bad files.
            notes += doubts(read_intrinsics(files[INTRINSICS]), *read_size(files[RGB], RGB))
    crop = None if options.no_crop or panoramic else entry.crop
    if crop:
        notes.append("Taking the dataset's standard crop; --no-crop keeps the whole frame.")
    size = options.size or (entry.default_size if crop else entry.size)
    if size is None:
        size = _own_size(probes, panoramic)
        notes.append(f"Keeping the files' size, {size[0]}×{size[1]}; --size changes it.")
    if panoramic:
        Camera.equirectangular(*size)
    return FileLoader(size, panoramic, intrinsics, intrinsics_size, crop, entry.sparse_is_raster)


def _check_depth(probes: Sequence[FileRecord], scaled: bool) -> list[str]:
    """A unit that fits none of the probes is the command's mistake, not some files' fault.

    Returns notes on the first probe that it fits.
    """
    errors = []
    for record in probes:
        try:
            stored = read_depths(record)
        except UserError:
            return []  # The run names it among the bad files.
        try:
            metres = {
                role: to_metres(stored[role], encoding, record.by_role[role])
                for role, encoding in encodings(record, stored).items()
            }
        except UserError as error:
            errors.append(error)
            continue
        return list(_depth_notes(record, metres, scaled))
    raise errors[0]


def _depth_notes(record: FileRecord, metres: dict[str, np.ndarray], scaled: bool) -> Iterator[str]:
    role, depth = next(iter(metres.items()))
    # A unit that is ten times off is still plausible, but not to one who knows the place.
    if scaled and depth.any():
        yield (
            f"The median depth of {record.by_role[role]} is {np.median(depth[depth > 0]):.3g} m. "
            "If it should not be, change --depth-scale."
        )
    if SPARSE not in metres and (covered := (depth > 0).mean()) < LEAST_DENSE:
        yield (
            f"{record.by_role[DEPTH]} has depth at only {covered:.0%} of its pixels, yet is taken "
            "for ground truth. If these are a sensor's sparse maps, give --depth-is-sparse."
        )


def _own_size(probes: Sequence[FileRecord], panoramic: bool) -> Size:
    """The smaller of colour and dense depth, so that neither is made up by enlarging."""
    width, height = size = _usual_size(probes, RGB, panoramic)
    if dense := [each for each in _sizes(probes, DEPTH)[0].values() if same_shape(each, size)]:
        width, height = min(size, _commonest(dense))
    return (2 * height if panoramic else width), height


def _usual_size(probes: Sequence[FileRecord], role: str, panoramic: bool) -> Size:
    sizes, errors = _sizes(probes, role)
    if not sizes:
        raise UserError("\n".join(errors))
    fitting = [size for size in sizes.values() if not panoramic or is_panorama(*size)]
    if not fitting:
        path, size = next(iter(sizes.items()))
        raise not_a_panorama(path, *size)
    return _commonest(fitting)


def _sizes(probes: Sequence[FileRecord], role: str) -> tuple[dict[Path, Size], list[str]]:
    """The size of each file that has one, and why the others do not."""
    sizes, errors = {}, []
    for path in filter(None, (record.by_role.get(role) for record in probes)):
        try:
            sizes[path] = read_size(path, role)
        except UserError as error:
            errors.append(str(error))
    return sizes, errors


def _commonest(sizes: list[Size]) -> Size:
    return Counter(sizes).most_common(1)[0][0]
