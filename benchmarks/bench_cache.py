"""`generate`, `verify` and the reader, with default settings, so with every checksum on.

The inputs are 512×256 rooms, encoded and named as 3D60's files are and of about their size, in
the page cache. `generate` is the whole command on 10,000 samples, about 3D60's number, with its
start-up and `fsync`; its peers get the same two cores, and are charged for neither. Times are for
one sample unless a row says otherwise. DataLoaders have two persistent workers and batches of 16,
and the peers hold the same three arrays uncompressed. Memory is the peak of the largest process.

In the rows that name a frame size, `generate` runs in this process on one core, with its lookup
tables made, and plain h5py or zarr reads the same shard without checking it.

It needs Linux, two cores, the `bench` extra and, briefly, 10 GB of disk.
"""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from panosynth import Camera, open_cache
from panosynth.cache.formats import FORMATS
from panosynth.datasets import SourceOptions, find_source
from panosynth.generate import generate
from panosynth.images import read_colour, read_depth
from panosynth.source import Frame, Record, Source

from . import cache_peers as peers
from .cache_peers import Pair
from .harness import Row, seconds

COUNT, READ_COUNT, PEER_COUNT, OPEN_COUNT = 10_000, 1000, 200, 100_000
FRAME_SIZES = {(256, 128): 200, (4096, 2048): 2}
"""With the number of samples."""
PANOSYNTH = str(Path(sys.executable).with_name("panosynth"))
# A child's peak starts at its parent's size, so it is measured from a small parent.
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
CRC_SCRIPT = """
import pathlib, sys, zlib
for path in pathlib.Path(sys.argv[1]).glob("shards/*/**/*"):
    if path.is_file():
        zlib.crc32(path.read_bytes())
"""


def output_of(*command: object, cores: int = 2) -> str:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    pinned = ["taskset", "--cpu-list", allowed, *map(str, command)]
    return subprocess.run(pinned, check=True, capture_output=True, text=True).stdout


def generation(root: Path, cache: Path, format: str = "hdf5") -> list[object]:
    return [PANOSYNTH, "generate", "3d60", root, "-o", cache, "--format", format]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of_generate(root: Path, cache: Path, format: str = "hdf5", cores: int = 2) -> Cost:
    shutil.rmtree(cache, ignore_errors=True)
    printed = output_of(sys.executable, "-c", METER, *generation(root, cache, format), cores=cores)
    return Cost(*map(float, printed.split()[-2:]))


def generate_afresh(root: Path, cache: Path, format: str) -> None:
    shutil.rmtree(cache, ignore_errors=True)
    output_of(*generation(root, cache, format))


def on_two_cores(work: Callable[[list[Pair]], None], pairs: list[Pair]) -> float:
    with multiprocessing.get_context("fork").Pool(2) as pool:
        halves = partial(pool.map, work, [pairs[::2], pairs[1::2]], 1)
        return seconds(halves, repeats=2)[0] / len(pairs)


def decode_as_usual(pairs: list[Pair]) -> None:
    for pair in pairs:
        peers.decode(pair)


def decode_as_we_do(pairs: list[Pair]) -> None:
    for colour, depth in pairs:
        read_colour(colour)
        read_depth(depth)


def writing(scratch: Path, scans: list[Pair]) -> Iterator[Row]:
    root, cache = scratch / "large", scratch / "cache"
    pairs = peers.link_dataset(root, scans, COUNT)
    source_size = sum(path.stat().st_size for pair in pairs for path in pair) / COUNT / 1e3
    some = pairs[:PEER_COUNT]
    costs = {}
    for format in FORMATS:
        costs[format] = cost_of_generate(root, cache, format)
        what, ours = f"`generate`, {format}", costs[format].seconds / COUNT
        for how, decode in (
            ("OpenCV and OpenEXR", decode_as_usual),
            ("our faster readers", decode_as_we_do),
        ):
            floor = on_two_cores(decode, some)
            yield Row(what, ours, f"only decoding, with {how}", floor, within=1.5)
        size = open_cache(cache).bytes / COUNT / 1e3
        yield Row(f"size, {format}", size, "the source files", source_size, "KB", within=1.5)

    large = costs["hdf5"]
    peers.link_dataset(half := scratch / "half", scans, COUNT // 2)
    ours = large.seconds / COUNT
    one_core = cost_of_generate(half, cache, cores=1).seconds / (COUNT // 2)
    yield Row("`generate` on two cores", ours, "one core, on half of them", one_core, faster_by=1.8)
    for compression, target in (("gzip", 4), (None, 2)):
        usual = on_two_cores(partial(peers.usual_script, scratch, compression), some)
        against = f"the usual script, {compression or 'uncompressed'}"
        yield Row("`generate`, hdf5", ours, against, usual, faster_by=target)

    root = scratch / "tenth"
    peers.link_dataset(root, scans, COUNT // 10)
    small = cost_of_generate(root, cache)
    what = f"memory of `generate`, {COUNT:,} samples"
    yield Row(what, large.megabytes, f"{COUNT // 10:,} samples", small.megabytes, "MB", within=1.2)
    yield Row(what, large.megabytes, "the limit", 500, "MB", within=1)
    verified = verifying(cache, f"all of {COUNT // 10:,} samples")
    yield verified
    (again,) = seconds(partial(output_of, *generation(root, cache)), repeats=3, warm=False)
    yield replace(verified, what=f"`generate` again, all {COUNT // 10:,} done", ours=again)
    shutil.rmtree(cache)


def verifying(cache: Path, what: str) -> Row:
    ours, theirs = seconds(
        partial(output_of, PANOSYNTH, "verify", cache),
        partial(output_of, sys.executable, "-c", CRC_SCRIPT, cache),
        repeats=3,
    )
    what = f"`verify`, {what}"
    return Row(what, ours, "a script that takes the CRC-32 of its files", theirs, within=2)


def starting(scratch: Path, scans: list[Pair]) -> Iterator[Row]:
    root = scratch / "tiny"
    peers.link_dataset(root, scans, 6)
    imports = partial(output_of, sys.executable, "-c", "import cv2, h5py, OpenEXR, py360convert")
    for format in FORMATS:
        cache = scratch / f"tiny-{format}"
        ours, theirs = seconds(partial(generate_afresh, root, cache, format), imports, repeats=3)
        what = f"{format}, all of 6 samples"
        yield Row(f"`generate`, {what}", ours, "the usual script's imports alone", theirs, within=2)
        yield verifying(cache, what)


def frame_sizes(scratch: Path) -> Iterator[Row]:
    for size, count in FRAME_SIZES.items():
        folder = scratch / f"{size[0]}"
        folder.mkdir()
        scans = peers.write_scans(folder / "scans", size, distinct=max(1, count // 10))
        pairs = peers.link_dataset(folder / "files", scans, count)
        for format in FORMATS:
            yield from one_frame_size(folder / format, pairs, size)
        shutil.rmtree(folder)


def one_frame_size(cache: Path, pairs: list[Pair], size: tuple[int, int]) -> Iterator[Row]:
    format, count = cache.name, len(pairs)
    what = f"{format}, {size[0]}×{size[1]}"
    source = find_source("3d60", pairs[0][0].parent, SourceOptions(size=size))

    def convert() -> None:
        shutil.rmtree(cache, ignore_errors=True)
        generate(source, cache, format=format, workers=1, shard_size=count)

    ours, floor = seconds(convert, partial(decode_as_usual, pairs), repeats=1)
    against = "only decoding, with OpenCV and OpenEXR"
    yield Row(f"`generate`, {what}", ours / count, against, floor / count, within=2)
    yield verifying(cache, f"{what}, all of {count} samples")

    samples = open_cache(cache)
    ours, theirs = seconds(
        lambda: all(samples), partial(peers.read_plainly, cache, format), repeats=2
    )
    against = f"plain {'h5py' if format == 'hdf5' else format}"
    yield Row(f"reading, {what}", ours / count, against, theirs / count, faster_by=2)


def reading(scratch: Path, scans: list[Pair]) -> Iterator[Row]:
    from torch.utils.data import DataLoader

    from panotrain import CacheDataset

    root = scratch / "medium"
    pairs = peers.link_dataset(root, scans, READ_COUNT)
    order = np.random.default_rng(0).permutation(READ_COUNT).tolist()

    def read_all(read: Callable[[int], object], count: int) -> float:
        return seconds(lambda: all(map(read, order[:count])), repeats=2)[0] / count

    on_the_fly = read_all(lambda i: peers.decode_and_sample(pairs[i]), PEER_COUNT // 4)
    for format, target in (("hdf5", 10), ("zarr", 5)):
        output_of(*generation(root, scratch / format, format))
        ours = read_all(open_cache(scratch / format).__getitem__, READ_COUNT)
        against = "decoding and sampling on the fly"
        yield Row(f"shuffled reads, {format}", ours, against, on_the_fly, faster_by=target)

    options = {"batch_size": 16, "num_workers": 2, "persistent_workers": True}
    samples = open_cache(scratch / "hdf5")
    loaders = {
        "ours": DataLoader(CacheDataset(samples.path, split=None), shuffle=True, **options),
        "litdata": peers.litdata_loader(scratch / "litdata", samples, **options),
        "webdataset": peers.webdataset_loader(scratch / "webdataset", samples, **options),
    }

    def epoch(name: str) -> None:
        count = sum(len(batch[0 if name == "webdataset" else "rgb"]) for batch in loaders[name])
        assert count == READ_COUNT, f"{name} gave {count} samples"

    ours, *theirs = seconds(*(partial(epoch, name) for name in loaders), repeats=3)
    for name, taken in zip(list(loaders)[1:], theirs, strict=True):
        yield Row("shuffled batches", ours / READ_COUNT, name, taken / READ_COUNT, faster_by=2)
    for name in (*FORMATS, *list(loaders)[1:]):
        shutil.rmtree(scratch / name)


def speck(record: Record) -> Frame:
    depth = np.ones((4, 8), np.float32)
    return Frame(Camera(8, 4), np.zeros((4, 8, 3), np.uint8), depth, depth)


def parse(cache: Path) -> None:
    manifest = json.loads((cache / "manifest.json").read_bytes())
    json.dumps(manifest, sort_keys=True)  # The text that its checksum covers.
    for number, shard in enumerate(manifest["shards"]):
        for name in shard["files"]:
            if name.endswith(("index.npy", "data.h5", ".0.0.0")):  # The index, and the images.
                (cache / "shards" / f"{number:05d}" / name).stat()


def opening(scratch: Path) -> Iterator[Row]:
    """The frames are tiny, which opening cannot notice; ids and shards are as at 512×256."""
    records = [
        Record(f"{i}_{i // 100:032x}1_Left_Down", f"matterport3d/{i // 100:011x}", "train")
        for i in range(OPEN_COUNT)
    ]
    source = Source("specks", records, speck, (8, 4), True, 10.0, ("measured",), {})
    generate(source, scratch / "many", format="zarr", shard_size=292)
    script = "import sys, panosynth; panosynth.open_cache(sys.argv[1])[-1]"
    (ours,) = seconds(partial(output_of, sys.executable, "-c", script, scratch / "many"), repeats=3)
    yield Row(f"starting Python and opening {OPEN_COUNT:,} samples", ours, "the limit", 1, within=1)
    for cache in (scratch / "tiny-hdf5", scratch / "many"):
        count = len(open_cache(cache))
        repeats = 3 if count == OPEN_COUNT else 51
        ours, floor = seconds(partial(open_cache, cache), partial(parse, cache), repeats=repeats)
        against = "its manifest from and to JSON, and a `stat` of its data"
        yield Row(f"`open_cache`, all of {count:,} samples", ours, against, floor, within=2)


def run(scratch: Path) -> Iterator[Row]:
    cv2.setNumThreads(1)
    scans = peers.write_scans(scratch / "scans")
    yield from starting(scratch, scans)  # First, so that no later row pays for compiling kernels.
    yield from frame_sizes(scratch)
    yield from writing(scratch, scans)
    yield from reading(scratch, scans)
    yield from opening(scratch)
