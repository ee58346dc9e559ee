import numpy as np
import pytest

from panosynth import Camera
from panosynth.errors import UserError
from panosynth.rooms import render
from panotrain.training.recipe import ScanFaults, load_recipe
from panotrain.training.scan_faults import scan_crops

PANORAMA = Camera.equirectangular(128, 64)
PINHOLE = Camera.pinhole(90, 70, 80, 80, 40, 30)


def crops_of(rgb, depth, camera=PANORAMA, seed=0, **changes):
    settings = {"crop": 32, "crops": 60, "at_edges": 0.5, "patterns": {"uniform": 1}} | changes
    return scan_crops(rgb, depth, camera, ScanFaults(**settings), np.random.default_rng(seed))


def wall_with_a_step(camera, column):
    near = np.broadcast_to(np.arange(camera.width) < column, (camera.height, camera.width))
    rgb = np.where(near[..., None], [220] * 3, [30] * 3).astype(np.uint8)
    return rgb, np.where(near, 2, 4).astype(np.float32)


@pytest.mark.parametrize("camera", [PANORAMA, PINHOLE], ids=str)
def test_the_shipped_patterns_give_sound_crops_and_leave_the_frame_alone(camera):
    frame = render(0, camera)
    rgb, depth = frame.rgb.copy(), frame.depth.copy()
    patterns = load_recipe("panofill").scan_faults.patterns
    crops = crops_of(rgb, depth, camera, crops=200, patterns=dict.fromkeys(patterns, 1))
    assert crops.rgb.dtype == np.uint8 and crops.rgb.shape == crops.rays.shape == (200, 32, 32, 3)
    for metres in (crops.sparse, crops.depth):
        assert metres.dtype == np.float32 and metres.shape == (200, 32, 32)
        assert np.isfinite(metres).all() and metres.min() == 0
    assert not crops.sparse[crops.depth == 0].any()
    assert np.array_equal(rgb, frame.rgb) and np.array_equal(depth, frame.depth)


def test_the_seed_decides_everything():
    frame = wall_with_a_step(PANORAMA, 50)
    first, again, other = (crops_of(*frame, seed=seed) for seed in (0, 0, 1))
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first.depth, other.depth)


def test_measurements_are_values_of_the_spoilt_depth():
    crops = crops_of(*wall_with_a_step(PANORAMA, 50))
    measured = crops.sparse > 0
    assert 0.02 < measured.mean() < 0.2
    assert np.array_equal(crops.sparse[measured], crops.depth[measured])
    assert len(np.unique(crops.depth)) > 1000


def test_patterns_are_drawn_by_weight():
    patterns = {"lowres:factor=2": 3, "lowres:factor=8": 1}
    crops = crops_of(*wall_with_a_step(PANORAMA, 50), crops=200, patterns=patterns)
    assert ((crops.sparse > 0).mean((1, 2)) > 0.1).mean() == pytest.approx(0.75, abs=0.1)


def test_crops_seek_edges():
    camera = Camera.pinhole(400, 40, 80, 80, 200, 20)

    def share_with_the_edge(at_edges):
        depth = crops_of(*wall_with_a_step(camera, 200), camera, at_edges=at_edges).depth
        return np.mean(
            [(crop > 3.9).any() and (np.abs(crop - 2) < 0.1).mean() > 0.1 for crop in depth]
        )

    assert share_with_the_edge(1) > 0.95 and share_with_the_edge(0) < 0.25


@pytest.mark.parametrize("seed", range(4))
def test_colour_and_depth_edges_part_by_little(seed):
    crops = crops_of(*wall_with_a_step(PINHOLE, 45), PINHOLE, seed, at_edges=1)
    grey = crops.rgb.mean(-1)
    low, high = np.percentile(grey, [10, 90], axis=(1, 2), keepdims=True)
    pixels_apart = ((grey > (low + high) / 2) != (crops.depth < 3)).sum(2).mean(1)
    assert 0.2 < np.median(pixels_apart) < 2


def test_a_crop_without_measurements_is_not_supervised():
    crops = crops_of(*wall_with_a_step(PANORAMA, 50), patterns={"lowres:factor=64": 1})
    empty = ~crops.sparse.any((1, 2))
    assert 0 < empty.sum() < len(empty)
    assert np.array_equal(~crops.depth.any((1, 2)), empty)


def test_a_frame_without_depth_is_harmless():
    rgb, depth = wall_with_a_step(PANORAMA, 50)
    assert not crops_of(rgb, 0 * depth).depth.any()


def test_too_large_a_crop_is_refused():
    with pytest.raises(UserError, match=r"scan_faults\.crop"):
        crops_of(*wall_with_a_step(PANORAMA, 50), crop=65)
