"""One sample of a page, packed small. `assets/unpack.js` is the other half."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import deflate
import numpy as np

from ..cameras import Camera
from ..edges import depth_edges
from .painting import (
    ERROR_COLOURS,
    Scale,
    depth_scale,
    dot_size,
    paint,
    paint_depth,
    shown_camera,
    shrunk,
)

THUMBNAIL_PIXELS = 192 * 96


@dataclass(frozen=True)
class Comparison:
    """Two of an entry's maps, shown as an error map and as point clouds side by side."""

    predicted: str
    truth: str
    scale: Scale


@dataclass(frozen=True)
class Entry:
    id: str
    scene: str
    split: str
    camera: Camera
    rgb: np.ndarray
    maps: Mapping[str, np.ndarray]
    """Metres by label. The first sets the colour scale and gives the depth edges."""
    warnings: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    comparison: Comparison | None = None


def pack(entry: Entry) -> dict[str, Any]:
    camera, rgb = shown_camera(entry.camera), shrunk(entry.rgb)
    maps = {label: shrunk(depth) for label, depth in entry.maps.items()}
    main = next(iter(maps.values()))
    scale = depth_scale([main] if main.any() else maps.values())
    layers = [
        {"label": label, "dot": dot_size(depth), "points": int(np.count_nonzero(entry.maps[label]))}
        | _pack_depth(depth, main)
        for label, depth in maps.items()
    ]
    return {
        "id": entry.id,
        "scene": entry.scene,
        "split": entry.split,
        "warnings": list(entry.warnings),
        "facts": dict(entry.facts),
        "size": [entry.camera.width, entry.camera.height],
        "width": camera.width,
        "height": camera.height,
        "panoramic": camera.panoramic,
        "rays": _pack_rays(camera),
        "scale": scale,
        "colour": _jpeg(rgb, 88),
        "edges": _deflated(np.packbits(depth_edges(main))),
        "layers": layers,
        "comparison": entry.comparison and vars(entry.comparison),
        "thumbnail": _jpeg(_thumbnail(rgb, maps, scale, entry.comparison), 75),
    }


def _thumbnail(
    rgb: np.ndarray, maps: Mapping[str, np.ndarray], scale: Scale, comparison: Comparison | None
) -> np.ndarray:
    if comparison is None:
        beside = paint_depth(shrunk(next(iter(maps.values())), THUMBNAIL_PIXELS), scale)
    else:
        truth = maps[comparison.truth]
        error = paint(
            maps[comparison.predicted] - truth, truth > 0, comparison.scale, ERROR_COLOURS
        )
        beside = shrunk(error, THUMBNAIL_PIXELS)
    return np.hstack([shrunk(rgb, THUMBNAIL_PIXELS), beside])


def _pack_depth(depth: np.ndarray, main: np.ndarray) -> dict[str, str]:
    """Which pixels are valid, and their millimetres unless they repeat the main map's."""
    valid = depth > 0
    values = depth[valid]
    packed = {"valid": _deflated(np.packbits(valid))}
    if depth is main or not np.array_equal(values, main[valid]):
        millimetres = np.rint(np.minimum(values, 1e6) * 1000).astype(np.int32)
        steps = np.diff(millimetres, prepend=np.int32(0))
        # Zigzag coding and byte planes leave the high bytes as long runs of zeros.
        zigzag = ((steps << 1) ^ (steps >> 31)).astype("<i4")
        packed["steps"] = _deflated(zigzag.view(np.uint8).reshape(-1, 4).T)
    return packed


def _pack_rays(camera: Camera) -> str:
    """Either camera's rays are (reach[y] * x[x], down[y], reach[y] * z[x]): send the factors."""
    rays = camera.rays()
    middle, reach = camera.height // 2, np.hypot(rays[:, 0, 0], rays[:, 0, 2])
    factors = [rays[middle, :, 0], rays[middle, :, 2], rays[:, 0, 1], reach / reach[middle]]
    return _deflated(np.concatenate(factors).astype("<f4"))


def _deflated(array: np.ndarray) -> str:
    return b64encode(deflate.zlib_compress(array.tobytes(), 2)).decode()


def _jpeg(rgb: np.ndarray, quality: int) -> str:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return "data:image/jpeg;base64," + b64encode(encoded.tobytes()).decode()
