import numpy as np
import pytest

from panosynth.cameras import Camera
from panosynth.measures.bins import BANDS, DEPTH_EDGES, depth_percentile
from panosynth.measures.frame import measure
from panosynth.patterns import Sampled
from panosynth.source import Frame


@pytest.mark.parametrize("seed", range(12))
def test_measures_equal_plain_numpy_at_any_size(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(1, 150, 2).tolist()
    depth = np.exp(rng.uniform(-4, 9, (height, width))).astype(np.float32)
    depth.ravel()[1:][rng.random(depth.size - 1) < 0.3] = 0
    sparse = depth * (rng.random(depth.shape) < 0.1)
    rgb = np.full((height, width, 3), (10, 100, 250), np.uint8)
    frame = Frame(Camera.pinhole(width, height, 50, 50, 0, 0), rgb, depth)

    found = measure(frame, {"a": Sampled(sparse, 7), "b": Sampled(depth, None)})

    values, bands = depth[depth > 0], np.arange(height) * BANDS // height
    by_band = [np.bincount(bands, (each > 0).sum(axis=1), BANDS) for each in (sparse, depth)]
    assert np.array_equal(found["depth_histogram"], np.histogram(values, DEPTH_EDGES)[0])
    assert found["depth_range"].tolist() == [values.min(), values.max()]
    assert np.array_equal(found["points_by_band"], by_band)
    assert np.array_equal(found["valid_by_band"], by_band[1])
    assert found["cube_points"].tolist() == [7, -1]
    assert (found["thumbnail"] == (10, 100, 250)).all()
    assert np.flatnonzero(found["brightness_histogram"]).tolist() == [120 // 4]


def test_percentiles_are_within_two_percent(rooms):
    histograms = np.stack([measure(room, {})["depth_histogram"] for room in rooms])
    total = histograms.sum(axis=0, keepdims=True)
    for percent in (5, 25, 50, 75, 95):
        exact = np.percentile([room.depth for room in rooms], percent)
        assert depth_percentile(total, percent)[0] == pytest.approx(exact, rel=0.02)


def test_the_digest_notices_one_pixel_and_a_turn(rooms):
    room = rooms[0]
    nudged = room.depth.copy()
    nudged[100, 100] = np.nextafter(nudged[100, 100], np.float32(0))
    maps = [room.depth, room.depth.copy(), nudged, np.roll(room.depth, 1, 1), room.depth[::-1]]
    digests = [int(measure(Frame(room.camera, room.rgb, d), {})["depth_digest"]) for d in maps]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4
