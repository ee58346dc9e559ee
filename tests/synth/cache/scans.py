"""A tiny dataset in files, and ways to compare and hurt caches of it."""

import multiprocessing
from dataclasses import replace

import numpy as np
import pytest

from panosynth import UserError, open_cache
from panosynth.cache.formats import FORMATS
from panosynth.cameras import Camera
from panosynth.generate import generate
from panosynth.source import Frame, Record
from tests.caches import random_frames, source_of

COUNT, SHARD_SIZE, SHARDS = 11, 3, 4
PATTERNS = ("scanning", "uniform")

each_format = pytest.mark.parametrize("format", FORMATS)


def write_scans(root):
    root.mkdir()
    for i, frame in enumerate(random_frames(COUNT)):
        np.savez(root / f"scan{i:02d}.npz", rgb=frame.rgb, depth=frame.depth)
    return root


def load_scan(record):
    (path,) = record.files
    try:
        with np.load(path) as arrays:
            return Frame(Camera(64, 32), arrays["rgb"], arrays["depth"])
    except ValueError:
        raise UserError(f"{path} is not a scan.") from None


def scans_source(root, load=load_scan):
    records = [
        Record(path.stem, "house", "test" if path.stem[-1] in "27" else "train", (path,))
        for path in sorted(root.iterdir())
    ]
    return replace(source_of(random_frames(1)), records=records, load=load)


def make(root, cache, load=load_scan, **options):
    options = {"patterns": PATTERNS, "shard_size": SHARD_SIZE, "workers": 1} | options
    return generate(scans_source(root, load), cache, **options)


def contents(path):
    """Everything that a reader can get, without relying on the fingerprint."""
    cache = open_cache(path)
    samples = [
        (sample.id, sample.scene, sample.split, sample.camera, sample.rgb.tobytes())
        for sample in cache
    ]
    maps = [
        image.tobytes()
        for i in range(len(cache))
        for image in (cache.read_depth(i), *(cache.read_sparse(i, name) for name in cache.patterns))
    ]
    statistics = {name: values.tobytes() for name, values in cache.statistics().items()}
    return cache.fingerprint, samples, maps, statistics


def files_of(folder):
    """Each file's identity and bytes, to show that nothing was rewritten."""
    return {
        path.relative_to(folder).as_posix(): (path.stat().st_ino, path.read_bytes())
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def leftovers(cache):
    return list(cache.rglob(".*"))


def flip_bit(path, offset, bit=0):
    with path.open("rb+") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def in_forks(*functions):
    """Run the functions at once, each in a process of its own, and return their exit codes."""
    processes = [multiprocessing.get_context("fork").Process(target=each) for each in functions]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
        process.kill()  # A hang fails its test, not the whole run.
    return [process.exitcode for process in processes]
