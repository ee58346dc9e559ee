"""Procedural indoor scenes with exact depth: the dataset that needs no download."""

from dataclasses import dataclass

from ..cameras import Camera
from ..errors import UserError
from ..seeding import derive_seed
from ..source import DEFAULT_PATTERN, Frame, Record, Source

__all__ = ["render", "rooms_source"]

RENDERER_VERSION = 1
"""Raise it whenever a seed gives another picture, so that no cache resumes into a mixture."""
DEFAULT_SIZE = (512, 256)
MAX_COUNT = 1_000_000
MAX_PIXELS = 8192 * 4096
# The index alone decides the split, so a room keeps its split in a cache of any count.
_SPLIT_CYCLE = ("train", "val", "test") + ("train",) * 7


def render(seed: int, camera: Camera) -> Frame:
    """The room of this seed, from the same spot for every camera. Every pixel has depth."""
    from .rendering import render_room  # Listing rooms needs none of the renderer.

    return render_room(seed, camera)


@dataclass(frozen=True)
class _Renderer:
    camera: Camera

    def __call__(self, record: Record) -> Frame:
        return render(derive_seed(record.scene), self.camera)


def rooms_source(
    count: int,
    size: tuple[int, int] | None = None,
    seed: int = 0,
    intrinsics: tuple[float, float, float, float] | None = None,
) -> Source:
    """`count` rooms over train, val and test: panoramas, or pinhole frames given fx, fy, cx, cy."""
    if not 1 <= count <= MAX_COUNT:
        raise UserError(f"Cannot make {count} rooms. Give a --count from 1 to {MAX_COUNT:,}.")
    width, height = size or DEFAULT_SIZE
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise UserError(
            f"Cannot render rooms at {width}×{height}. "
            f"Give a --size of between 1 and {MAX_PIXELS:,} pixels in all."
        )
    if intrinsics is None:
        camera = Camera.equirectangular(width, height)
    else:
        camera = Camera.pinhole(width, height, *intrinsics)
    records = [
        Record(f"room-{index:06d}", f"rooms/{seed}/{index}", _SPLIT_CYCLE[index % 10])
        for index in range(count)
    ]
    return Source(
        name="rooms",
        records=records,
        load=_Renderer(camera),
        size=(width, height),
        panoramic=camera.panoramic,
        max_depth=10.0,
        default_patterns=(DEFAULT_PATTERN,) if camera.panoramic else ("uniform",),
        settings={
            "renderer": RENDERER_VERSION,
            "count": count,
            "seed": seed,
            "intrinsics": camera.intrinsics and list(camera.intrinsics),
        },
    )
