"""Finding, decoding and converting datasets, on one core, with the files in the page cache.

Finding is `find_source` on empty files in each layout, against a script that pairs them with
`pathlib` and checks nothing. The other inputs are rendered rooms with sensor-like noise, written by
Pillow as the real datasets' PNGs are. "Decoding" is OpenCV, OpenEXR or h5py reading a sample's
files and doing nothing else. "Loading" adds the crop, the resizing, the units and the checks.
"""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import h5py
import OpenEXR
from PIL import Image

from panosynth import images
from panosynth.datasets import SourceOptions, find_source
from panosynth.generate import generate
from panosynth.source import Record, Source
from tests.synth import dataset_trees as trees

from .bench_images import scan
from .harness import Row, seconds

FILE_SIZES = {
    "matterport3d": (1024, 512),
    "matterport3d-stitched": (2048, 1024),
    "stanford2d3d": (4096, 2048),
    "3d60": (512, 256),
    "gibson": (512, 256),
    "gibson-filmic": (512, 256),
    "structured3d": (1024, 512),
    "kitti": (1242, 375),
    "nyuv2": (640, 480),
    "tofdc": (512, 384),
    "sunrgbd": (730, 530),
    "folder": (1024, 512),
}
# A colour file's name, and what to replace in it for its depth file's.
NAMINGS = {
    "matterport3d": ("{0:011}/{1}_spherical_1_emission_center_0.png", "emission", "depth", ".exr"),
    "folder": ("scene_{0}/rgb/{1:06}.png", "rgb", "depth", ".npy"),
}
LARGE_COUNT = 12


def decode(records: list[Record]) -> None:
    for path in dict.fromkeys(path for record in records for path in record.files):
        if path.suffix == ".exr":
            OpenEXR.File(str(path), separate_channels=True)
        elif path.suffix == ".h5":
            with h5py.File(path) as file:
                file["rgb"][()], file["depth"][()]
        elif path.suffix != ".txt":
            cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def first_sample(dataset: str, root: Path) -> Source:
    options = trees.BUILDERS[dataset](root, *scan(*FILE_SIZES[dataset])).options
    source = find_source(dataset, root, SourceOptions(count=1, **options))
    for path in source.records[0].files:
        if path.suffix == ".png":  # OpenCV writes only the filter that is quickest to undo.
            Image.open(path).copy().save(path, compress_level=3)
    return source


def pair_plainly(root: Path, old: str, new: str, suffix: str) -> list[tuple[Path, Path]]:
    pairs = []
    for colour in sorted(root.rglob("*.png")):
        depth = root / str(colour.relative_to(root).with_suffix(suffix)).replace(old, new)
        if depth.exists():
            pairs.append((colour, depth))
    return pairs


def finding(scratch: Path) -> Iterator[Row]:
    for dataset, count in (("folder", 100), *((name, 100_000) for name in NAMINGS)):
        naming, old, new, suffix = NAMINGS[dataset]
        root = scratch / "names"
        colours = [naming.format(*divmod(index, 500)) for index in range(count // 2)]
        trees.touch(root, colours + [name.replace(old, new)[:-4] + suffix for name in colours])
        find = partial(find_source, dataset, root, SourceOptions(size=(512, 256)))
        assert len(find().records) == count // 2
        plain = partial(pair_plainly, root, old, new, suffix)
        repeats = 1 if count > 100 else 9
        ours, theirs = seconds(find, plain, repeats=repeats, warm=repeats > 1)
        yield Row(
            f"find {count:,} files, `{dataset}`", ours, "a `pathlib` script", theirs, within=2
        )
        if dataset == "matterport3d":
            (scratch / "list.txt").write_text("\n".join(colours))
            options = SourceOptions(splits={"test": scratch / "list.txt"})
            (ours,) = seconds(partial(find_source, dataset, root, options), repeats=1, warm=False)
            yield Row("the same, with a list of them all", ours, "a limit", 10, within=1)
        shutil.rmtree(root)


def converting(scratch: Path, first: Source) -> Iterator[Row]:
    root, cache = scratch / "large", scratch / "cache"
    for index in range(LARGE_COUNT):
        for path in first.records[0].files:
            name = path.name.replace("office", f"office{index}")
            os.link(path, trees.place(root / "area_1/pano" / path.parent.name / name))
    records = list(find_source("stanford2d3d", root).records)

    def convert() -> None:
        shutil.rmtree(cache, ignore_errors=True)
        generate(find_source("stanford2d3d", root), cache, workers=1)

    def read() -> None:
        for colour, depth in (record.files for record in records):
            images.read_colour(colour)
            images.read_depth(depth, 512)

    generate(first, scratch / "warm", workers=1)
    times = seconds(convert, partial(decode, records), read, repeats=3, warm=False)
    ours, usual, own = (time / LARGE_COUNT for time in times)
    what = "`generate`, 4096×2048 to 512×256, a sample"
    yield Row(what, ours, "decoding", usual, within=1.3)
    yield Row(what, ours, "decoding with our readers", own, within=1.3)


def loading(scratch: Path) -> Iterator[Row]:
    for dataset, (width, height) in FILE_SIZES.items():
        source = first_sample(dataset, scratch / dataset)
        (record,) = source.records
        ours, theirs = seconds(partial(source.load, record), partial(decode, [record]), repeats=3)
        yield Row(f"loading `{dataset}`, {width}×{height}", ours, "decoding", theirs, within=2)
        if dataset == "stanford2d3d":
            yield from converting(scratch, source)


def run(scratch: Path) -> Iterator[Row]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield from finding(scratch)
        yield from loading(scratch)
    finally:
        cv2.setNumThreads(threads)
