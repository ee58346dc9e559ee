"""One sample of a cache as a sheet, or as ordinary image files."""

import json
import re
from pathlib import Path

import numpy as np

from ..cache import Cache
from ..errors import UserError
from ..files import write_whole
from ..images.writing import LARGEST_STORED, write_colour, write_depth
from ..source import MEASURED
from .painting import paint_edges, shrunk
from .sheets import sheet

DENSE = "dense depth"
DESCRIPTION = "sample.json"
PNG_SCALES = (1000, 256)
"""Units in a metre: millimetres, or KITTI's for a cache whose depth is too far for them."""


def depth_maps(cache: Cache, index: int) -> dict[str, np.ndarray]:
    """Dense depth, if the sample has it, and then every pattern."""
    maps = {DENSE: cache.read_depth(index)} if cache.has_depth[index] else {}
    return maps | {name: cache.read_sparse(index, name) for name in cache.patterns}


def sample_sheet(cache: Cache, index: int) -> np.ndarray:
    rgb, maps = cache.read_rgb(index), depth_maps(cache, index)
    panels = {"colour": rgb} | {_counted(label, depth): depth for label, depth in maps.items()}
    if len(panels) % 2 and DENSE in maps:  # fills the gap in the last row
        panels["depth edges over colour"] = paint_edges(shrunk(rgb), shrunk(maps[DENSE]))
    return sheet(panels, f"{cache.ids[index]} ({cache.splits[index]})")


def stages_sheet(cache: Cache, index: int) -> np.ndarray:
    """Each step from ground truth to the sparse map of the cache's chosen pattern."""
    from ..patterns import parse_pattern  # pydantic is slow to import.

    sample = cache[index]
    if cache.pattern == MEASURED or sample.depth is None:
        raise UserError(
            f"The sparse depth of {sample.id!r} in {cache.path} was measured, so it has no stages. "
            "Leave out --stages, or choose a synthetic --pattern and a sample with dense depth."
        )
    stages = parse_pattern(cache.pattern).stages(sample.depth, sample.camera, cache.seed, sample.id)
    panels = {"colour": sample.rgb}
    for label, stage in stages.items():
        if stage.shape != sample.depth.shape:  # six faces in a row: fold them into two rows
            stage = np.vstack(np.hsplit(stage, 2))
        panels[_counted(label, stage)] = stage
    return sheet(panels, f"{sample.id}: {cache.pattern}")


def write_images(folder: Path, cache: Cache, index: int, suffix: str) -> list[Path]:
    """Write colour, each depth map in the format of `suffix`, and sample.json to describe them."""
    scale = 1
    if suffix == "png":
        farthest = cache.statistics()["depth_range"].max()
        scale = next((s for s in PNG_SCALES if farthest * s <= LARGEST_STORED), PNG_SCALES[-1])
    maps = depth_maps(cache, index)
    names = {label: f"{_stem(label)}.{suffix}" for label in maps} | {"colour": "rgb.png"}
    paths = [folder / name for name in (*names.values(), DESCRIPTION)]
    taken = [path for path in paths if path.exists()]
    if taken and not _is_export_of(folder, cache.ids[index]):
        raise UserError(f"{taken[0]} exists, and export would replace it. Give -o a new folder.")
    for label, depth in maps.items():
        write_depth(folder / names[label], depth, scale)
    write_colour(folder / names["colour"], cache.read_rgb(index))
    camera = cache.camera(index)
    description = {
        "id": cache.ids[index],
        "scene": cache.scenes[index],
        "split": cache.splits[index],
        "camera": camera.kind,
        "intrinsics": camera.intrinsics and camera.intrinsics._asdict(),
        "depth_scale": scale,
        "files": names,
    }
    write_whole(folder / DESCRIPTION, json.dumps(description, indent=2) + "\n")
    return paths


def _is_export_of(folder: Path, sample_id: str) -> bool:
    try:
        return json.loads((folder / DESCRIPTION).read_bytes())["id"] == sample_id
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _stem(label: str) -> str:
    return "depth" if label == DENSE else "sparse_" + re.sub(r"[:,]", "_", label)


def _counted(label: str, image: np.ndarray) -> str:
    count = np.count_nonzero(image)
    return f"{label}: {count:,} px, {count / image.size:.2%}"
