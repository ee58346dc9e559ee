import json
import multiprocessing
import pickle
import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from panosynth import Camera, UserError, open_cache, sparsify
from panosynth.cache.checksums import read_sealed, sealed
from panosynth.cache.shard_reader import MAX_OPEN_FILES
from panosynth.cache.verify import verify
from panosynth.measures.frame import measure
from panosynth.patterns import Sampled
from tests.caches import cache_of, random_frames
from tests.synth.cache.scans import COUNT, each_format, make

PLAIN_READERS = {
    "hdf5": lambda shard: h5py.File(shard / "data.h5", "r"),
    "zarr": lambda shard: zarr.open_group(shard / "data.zarr", mode="r"),
}


def captures():
    """Pinhole frames, each with its own lens and a measured map; the second has no truth."""
    frames = []
    for i in range(5):
        (frame,) = random_frames(1, seed=i, camera=Camera.pinhole(23, 17, 20.1 + i, 21, 11, 8.3))
        measured = np.where(frame.rgb[..., 0] > 200, frame.depth, 0)
        frames.append(replace(frame, depth=None if i == 1 else frame.depth, measured=measured))
    return frames


@each_format
def test_frames_come_back_bit_for_bit(cache, format):
    frames, patterns = random_frames(7), ["gaussian", "holes+lidar:beams=8+noise"]
    opened = cache_of(cache, frames, format=format, patterns=patterns, seed=5, shard_size=3)
    assert (opened.size, opened.patterns, opened.format) == ((64, 32), patterns, format)
    for i, (sample, frame) in enumerate(zip(opened, frames, strict=True)):
        assert sample.camera == frame.camera
        np.testing.assert_array_equal(sample.rgb, frame.rgb, strict=True)
        np.testing.assert_array_equal(sample.depth, frame.depth, strict=True)
        expected = [sparsify(frame.depth, name, 5, sample_id=sample.id) for name in patterns]
        np.testing.assert_array_equal(sample.sparse, expected[0], strict=True)
        np.testing.assert_array_equal(opened.read_sparse(i, patterns[1]), expected[1])
        assert sample.rgb.flags.writeable and sample.sparse.flags.writeable


@each_format
def test_pinhole_captures_keep_their_lens_and_may_lack_truth(cache, format):
    frames = captures()
    opened = cache_of(cache, frames, format=format, shard_size=2)
    assert opened.has_depth.tolist() == [True, False, True, True, True]
    assert opened[1].depth is None
    assert not opened.read_depth(1).any()
    assert not opened.read_depth(1, np.ones((17, 23), np.float32)).any()
    for sample, frame in zip(opened, frames, strict=True):
        assert sample.camera == frame.camera
        np.testing.assert_array_equal(sample.sparse, frame.measured)


@each_format
def test_plain_libraries_read_everything(cache, format):
    frames, ids = captures(), ["a", "büro/ü", "c", "d", "e"]
    cache_of(cache, frames, format=format, ids=ids, splits="val")
    shard = PLAIN_READERS[format](cache / "shards/00000")
    texts = {name: np.asarray(shard[name][:]).tolist() for name in ("id", "split")}
    if format == "hdf5":
        texts = {name: [text.decode() for text in column] for name, column in texts.items()}
    assert texts == {"id": ids, "split": ["val"] * 5}
    assert shard["has_depth"][:].tolist() == [True, False, True, True, True]
    for i, frame in enumerate(frames):
        np.testing.assert_array_equal(shard["rgb"][i], frame.rgb, strict=True)
        np.testing.assert_array_equal(shard["depth"][i], 0 if i == 1 else frame.depth)
        np.testing.assert_array_equal(shard["sparse/measured"][i], frame.measured, strict=True)
        assert tuple(shard["intrinsics"][i]) == frame.camera.intrinsics


@each_format
def test_the_snippet_in_the_manual_reads_a_sample(tmp_path, monkeypatch, format):
    library, folder = {"hdf5": ("h5py", "cache"), "zarr": ("zarr", "cache-zarr")}[format]
    manual = (Path(__file__).parents[3] / "docs/cache.md").read_text()
    (snippet,) = re.findall(rf"```python\n(import {library}\n.*?)```", manual, re.DOTALL)
    sample = cache_of(tmp_path / folder, random_frames(2), format=format)[0]
    monkeypatch.chdir(tmp_path)
    exec(snippet, found := {})
    assert found["sample_id"] == sample.id
    for name in ("rgb", "depth", "sparse"):
        np.testing.assert_array_equal(found[name], getattr(sample, name), strict=True)


@each_format
def test_an_id_from_a_file_name_that_is_not_utf8_survives(cache, format):
    assert cache_of(cache, random_frames(1), format=format, ids=["b\udcfcro"]).ids == ["b\udcfcro"]


def test_a_split_is_a_view_with_its_own_positions_and_statistics(cache):
    frames, splits = random_frames(7), ["train", "val", "train", "val", "train", "train", "val"]
    cache_of(cache, frames, splits=splits, shard_size=2)
    val = open_cache(cache, "val")
    assert (val.ids, val.splits) == (["sample-001", "sample-003", "sample-006"], ["val"] * 3)
    assert val.index("sample-006") == 2
    np.testing.assert_array_equal(val[-1].rgb, frames[6].rgb)
    expected = measure(frames[3], {"scanning": Sampled(val[1].sparse)})
    np.testing.assert_array_equal(val.statistics()["thumbnail"][1], expected["thumbnail"])
    with pytest.raises(IndexError):
        val[3]
    with pytest.raises(UserError, match="no sample 'sample-000'"):
        val.index("sample-000")
    with pytest.raises(UserError, match=r"Unknown split 'test'.*train, val"):
        open_cache(cache, "test")


def test_a_pattern_is_found_without_its_settings_unless_that_is_ambiguous(cache):
    patterns = ["scanning:footprint=point", "lidar:beams=4", "lidar:beams=8"]
    cache_of(cache, random_frames(1), patterns=patterns)
    assert open_cache(cache, pattern="Scanning").pattern == patterns[0]
    with pytest.raises(UserError, match="lidar:beams=4, lidar:beams=8"):
        open_cache(cache, pattern="lidar")


def test_reading_into_a_batch(cache):
    opened = cache_of(cache, random_frames(2))
    batch = np.ones((2, 1, 32, 64), np.float32)
    opened.read_depth(1, batch[0])
    opened.read_sparse(1, out=batch[1])
    np.testing.assert_array_equal(batch[:, 0], [opened[1].depth, opened[1].sparse])
    for wrong in (np.empty((32, 64)), np.empty((64, 32), np.float32).T, batch):
        with pytest.raises(ValueError, match="contiguous float32"):
            opened.read_sparse(0, out=wrong)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_workers_can_read_after_the_parent_has(root, cache, method):
    make(root, cache)
    opened = open_cache(cache)
    expected = list(map(attrgetter("sparse"), opened))
    with multiprocessing.get_context(method).Pool(2) as pool:
        np.testing.assert_array_equal(pool.map(opened.read_sparse, range(COUNT)), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="counts files through /proc")
def test_threads_share_a_capped_number_of_files(cache):
    frames = random_frames(MAX_OPEN_FILES // 2, size=(16, 8))
    opened = cache_of(cache, frames, format="zarr", shard_size=1)

    def open_files():
        return sum(cache in path.resolve().parents for path in Path("/proc/self/fd").iterdir())

    order = np.random.default_rng(0).integers(len(frames), size=600)
    with ThreadPoolExecutor(4) as pool:
        for i, sample in zip(order, pool.map(opened.__getitem__, order), strict=True):
            np.testing.assert_array_equal(sample.depth, frames[i].depth)
    assert 0 < open_files() <= MAX_OPEN_FILES
    del opened
    assert open_files() == 0


@each_format
def test_reading_imports_no_heavy_library(root, cache, format):
    make(root, cache, format=format)
    script = "import sys, panosynth; panosynth.open_cache(sys.argv[1])[0]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, cache], text=True).split()
    assert not {"h5py", "zarr", "numba", "torch", "cv2", "pydantic"} & set(modules)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's allocator")
def test_a_fresh_process_reads_into_memory_that_it_has_already(cache):
    cache_of(cache, random_frames(1, (512, 256)))
    script = """
import resource, sys, panosynth
cache = panosynth.open_cache(sys.argv[1])
for _ in range(50):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    cache[0]
assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 50
"""
    subprocess.run([sys.executable, "-c", script, cache], check=True)


def test_a_cache_replaced_under_a_reader_is_not_served_as_the_old_one(cache):
    old = cache_of(cache, random_frames(4), shard_size=2)
    old[0]
    old = pickle.loads(pickle.dumps(old))
    shutil.rmtree(cache)
    cache_of(cache, random_frames(4, seed=1), shard_size=2)
    for i in (0, 3):
        with pytest.raises(UserError, match=f"0000{i // 2}"):
            old[i]


def test_what_is_not_a_cache_says_so(root, tmp_path):
    for path, cause in ((root, "not a cache"), (tmp_path / "typo", "does not exist")):
        for call in (open_cache, verify):
            with pytest.raises(UserError, match=cause):
                call(path)


def test_a_cache_near_the_given_path_is_named(tmp_path):
    cache = cache_of(tmp_path / "caches/one", random_frames(1)).path
    for path in (cache.parent, cache / "manifest.json", cache / "shards/00000/data.h5"):
        with pytest.raises(UserError, match=f"such as {cache}.$"):
            open_cache(path)


@pytest.mark.parametrize(("splits", "count"), [(["train", "val"], 2), (["train", "all"], 1)])
def test_all_means_every_split_unless_one_has_that_name(tmp_path, splits, count):
    assert len(open_cache(cache_of(tmp_path, random_frames(2), splits=splits).path, "all")) == count


def test_a_newer_format_is_refused_and_left_alone(root, cache):
    make(root, cache)
    path = cache / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    for call in (open_cache, verify, lambda cache: make(root, cache)):
        with pytest.raises(UserError, match=r"format version 2.*Upgrade"):
            call(cache)


@pytest.mark.parametrize("name", ["../../../scans/scan00.npz", "{root}/scan00.npz"])
def test_a_manifest_cannot_point_outside_its_folder(root, cache, name):
    make(root, cache)
    manifest = read_sealed(cache / "manifest.json")
    manifest["shards"][0]["files"][name.format(root=root)] = {"bytes": 1, "xxh3": ""}
    (cache / "manifest.json").write_text(sealed(manifest))
    for call in (open_cache, verify):
        with pytest.raises(UserError, match="outside the cache"):
            call(cache)
