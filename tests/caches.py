"""Caches made of given frames, for tests of whatever reads one."""

from dataclasses import dataclass

import numpy as np

from panosynth.cache import open_cache
from panosynth.cameras import Camera
from panosynth.generate import generate
from panosynth.source import MEASURED, Frame, Record, Source


def random_frames(count, size=(64, 32), seed=0, camera=None):
    """Noise for colour, and smooth depth from 1 to 5 m with a few holes."""
    camera = camera or Camera.equirectangular(*size)
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[: camera.height, : camera.width]
    frames = []
    for _ in range(count):
        down, across = rng.uniform(0, 2 * np.pi, 2)
        depth = 3 + np.sin(down + 3 * rows / camera.height)
        depth += np.sin(across + 2 * np.pi * columns / camera.width)
        depth[rng.random(depth.shape) < 0.02] = 0
        rgb = rng.integers(0, 256, (*depth.shape, 3), np.uint8)
        frames.append(Frame(camera, rgb, depth.astype(np.float32)))
    return frames


@dataclass(frozen=True)
class _Lookup:
    frames: dict

    def __call__(self, record):
        return self.frames[record.id]


def source_of(frames, *, ids=None, scenes=None, splits="train", name="frames", max_depth=10.0):
    """`splits` is one name or a list. Unless told, each sample is a scene of its own."""
    ids = ids or [f"sample-{i:03d}" for i in range(len(frames))]
    scenes = scenes or [f"{name}/{sample_id}" for sample_id in ids]
    splits = [splits] * len(frames) if isinstance(splits, str) else splits
    camera = frames[0].camera
    if all(frame.measured is not None for frame in frames):
        pattern = MEASURED
    else:
        pattern = "scanning" if camera.panoramic else "uniform"
    return Source(
        name=name,
        records=[Record(*names) for names in zip(ids, scenes, splits, strict=True)],
        load=_Lookup(dict(zip(ids, frames, strict=True))),
        size=(camera.width, camera.height),
        panoramic=camera.panoramic,
        max_depth=max_depth,
        default_patterns=(pattern,),
        settings={},
    )


def cache_of(path, frames, *, patterns=(), format="hdf5", seed=0, shard_size=None, **source):
    """Write `frames` to `path` and open it. The other keywords are `source_of`'s."""
    generate(source_of(frames, **source), path, patterns, format, seed, 1, shard_size)
    return open_cache(path)
