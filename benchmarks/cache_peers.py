"""Files like 3D60's, and what people do with such files when they have no panosynth."""

import os
from collections.abc import Iterable
from pathlib import Path

import cv2
import h5py
import numpy as np
import OpenEXR
import py360convert

from panosynth import Camera, Sample
from panosynth.rooms import render

Pair = tuple[Path, Path]
HOLE = 1e10


def write_scans(folder: Path, size: tuple[int, int] = (512, 256), distinct: int = 20) -> list[Pair]:
    """Rooms in 3D60's encoding, with noise that makes them compress as its scans do."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    pairs = []
    for seed in range(distinct):
        frame = render(seed, Camera(*size))
        colour = (frame.rgb + rng.normal(0, 1.5, frame.rgb.shape)).clip(0, 255).astype(np.uint8)
        depth = (frame.depth * rng.normal(1, 1e-4, frame.depth.shape)).astype(np.float32)
        depth[:6] = HOLE
        pair = folder / f"{seed}.png", folder / f"{seed}.exr"
        cv2.imwrite(str(pair[0]), colour, [cv2.IMWRITE_PNG_COMPRESSION, 6])
        header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
        OpenEXR.File(header, dict.fromkeys("RGB", depth)).write(str(pair[1]))
        pairs.append(pair)
    return pairs


def link_dataset(root: Path, scans: list[Pair], count: int) -> list[Pair]:
    """`count` samples under 3D60's names, as hard links to the scans in turn."""
    root.mkdir()
    pairs = []
    for view in range(count):
        colour, depth = scans[view % len(scans)]
        pair = (
            root / f"{view}_area_11_color_0_Left_Down_0.0.png",
            root / f"{view}_area_11_depth_0_Left_Down_0.0.exr",
        )
        os.link(colour, pair[0])
        os.link(depth, pair[1])
        pairs.append(pair)
    return pairs


def decode(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    depth = OpenEXR.File(str(pair[1]), separate_channels=True).channels()["R"].pixels
    return cv2.imread(str(pair[0])), depth


def decode_and_sample(pair: Pair) -> dict[str, np.ndarray]:
    """The scanning pattern, written directly on py360convert."""
    bgr, depth = decode(pair)
    depth = np.where(depth < HOLE, depth, 0)
    height, width = depth.shape
    cube = py360convert.e2c(depth, height // 2, "nearest", "horizon")
    kept = np.zeros_like(cube)
    kept[::2, ::8] = cube[::2, ::8] > 0
    mask = py360convert.c2e(kept, height, width, "nearest", "horizon")
    return {"rgb": cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), "depth": depth, "sparse": mask * depth}


def usual_script(folder: Path, compression: str | None, pairs: list[Pair]) -> None:
    """One worker's share, into one file of its own."""
    path = folder / f"usual-{os.getpid()}.h5"
    with h5py.File(path, "w") as file:
        for row, pair in enumerate(pairs):
            for name, image in decode_and_sample(pair).items():
                if row == 0:
                    shape, chunks = (len(pairs), *image.shape), (1, *image.shape)
                    file.create_dataset(
                        name, shape, image.dtype, chunks=chunks, compression=compression
                    )
                file[name][row] = image


def read_plainly(cache: Path, format: str) -> None:
    """Every sample of the first shard, as docs/cache.md shows."""
    if format == "hdf5":
        shard = h5py.File(cache / "shards/00000/data.h5", "r", locking=False)
    else:
        import zarr

        shard = zarr.open_group(cache / "shards/00000/data.zarr", mode="r")
    arrays = [shard[name] for name in ("rgb", "depth", "sparse/scanning")]
    for row in range(arrays[0].shape[0]):
        for array in arrays:
            array[row]


def _arrays(sample: Sample) -> dict[str, np.ndarray]:
    return {"rgb": sample.rgb, "depth": sample.depth, "sparse": sample.sparse}


def litdata_loader(folder: Path, samples: Iterable[Sample], **options: object) -> Iterable:
    os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
    import litdata
    from litdata.streaming import Cache

    folder.mkdir()
    writer = Cache(str(folder), chunk_bytes="64MB")
    for position, sample in enumerate(samples):
        writer[position] = _arrays(sample)
    writer.done()
    writer.merge()
    dataset = litdata.StreamingDataset(str(folder), shuffle=True)
    return litdata.StreamingDataLoader(dataset, **options)


def webdataset_loader(folder: Path, samples: Iterable[Sample], **options: object) -> Iterable:
    import webdataset
    from torch.utils.data import DataLoader

    folder.mkdir()
    with webdataset.ShardWriter(f"{folder}/%05d.tar", maxcount=50, verbose=0) as writer:
        for position, sample in enumerate(samples):
            arrays = {f"{name}.npy": image for name, image in _arrays(sample).items()}
            writer.write({"__key__": str(position), **arrays})
    shards = sorted(map(str, folder.iterdir()))
    dataset = webdataset.WebDataset(shards, shardshuffle=len(shards)).shuffle(100).decode()
    return DataLoader(dataset.to_tuple("rgb.npy", "depth.npy", "sparse.npy"), **options)
