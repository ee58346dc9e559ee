"""Every release must read the caches in this archive, which the first wrote. Never remake it."""

import hashlib
import json
import lzma
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from panosynth import Camera, open_cache
from tests.commands import panosynth

ROOMS_SHA256 = "c116584cb5248cb37dd2ebc2c4e4a044999a99dc5ea31b53e71cbaa7c007e8cd"

pytestmark = pytest.mark.parametrize("format", ["hdf5", "zarr"])


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version_1")
    with lzma.open(Path(__file__).with_name("version_1.zip.xz")) as file, ZipFile(file) as archive:
        archive.extractall(folder)
    return folder


def test_rooms_in_two_shards_keep_their_contents(caches, format):
    cache = open_cache(caches / "rooms" / format)
    assert (cache.dataset, cache.format, cache.max_depth) == ("rooms", format, 10)
    assert (cache.patterns, cache.shard_count) == (["scanning", "uniform:points=24"], 2)
    assert [(sample.id, sample.scene, sample.split, sample.camera) for sample in cache] == [
        (f"room-00000{i}", f"rooms/0/{i}", split, Camera(16, 8))
        for i, split in enumerate(["train", "val", "test"])
    ]
    images = hashlib.sha256()
    for i, sample in enumerate(cache):
        for image in (sample.rgb, sample.depth, sample.sparse, cache.read_sparse(i, "uniform")):
            images.update(image.tobytes())
    assert images.hexdigest() == ROOMS_SHA256
    assert "fingerprint 0e555ebe88f0f9af" in panosynth("verify", cache.path).stdout


def test_stored_statistics_keep_their_meaning(caches, format):
    cache = open_cache(caches / "rooms" / format)
    depth = np.stack([sample.depth for sample in cache])
    metres = json.loads(panosynth("inspect", cache.path, "--json").stdout)["depth"]["metres"]
    assert (metres["min"], metres["max"]) == pytest.approx((depth.min(), depth.max()), rel=1e-4)
    assert metres["p50"] == pytest.approx(np.median(depth), rel=0.03)


def test_pinhole_captures_keep_their_contents(caches, format):
    panosynth("verify", caches / "captures" / format)
    first, second = open_cache(caches / "captures" / format)
    ramp = np.arange(32).reshape(4, 8)
    assert (first.id, second.split, second.depth) == ("sample-000", "test", None)
    assert second.camera == Camera.pinhole(8, 4, 5, 6, 3.5, 1.5)
    np.testing.assert_array_equal(first.rgb, np.dstack([ramp, ramp + 1, ramp + 2]))
    np.testing.assert_array_equal(first.depth, ramp / 4)
    np.testing.assert_array_equal(second.sparse, ramp / 4 * (ramp % 3 == 0))
