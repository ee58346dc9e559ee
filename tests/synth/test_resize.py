import numpy as np
import pytest

from panosynth.resize import resize_colour, resize_dense, resize_sparse
from tests.synth.dataset_trees import scan

SIZES = [(1, 1), (8, 4), (16, 2), (13, 7), (32, 16), (50, 31)]


@pytest.mark.parametrize("size", SIZES)
def test_dense_depth_takes_the_value_under_each_centre(size):
    _, depth = scan(32, 16)
    rows = ((np.arange(size[1]) + 0.5) * 16 / size[1]).astype(int)
    columns = ((np.arange(size[0]) + 0.5) * 32 / size[0]).astype(int)
    np.testing.assert_array_equal(resize_dense(depth, size), depth[np.ix_(rows, columns)])


def test_dense_depth_of_any_layout_becomes_a_new_contiguous_array():
    rng = np.random.default_rng(0)
    for height, width, down, across in rng.integers(1, 7, (50, 4)):
        plane = rng.integers(0, 65536, (height * down, width * across, 3)).astype(">u2")[..., 1]
        expected = [
            [plane[int((y + 0.5) * down), int((x + 0.5) * across)] for x in range(width)]
            for y in range(height)
        ]
        resized = resize_dense(plane, (width, height))
        assert resized.tolist() == expected
        assert resized.flags.c_contiguous


@pytest.mark.parametrize("size", SIZES)
def test_sparse_points_move_and_are_neither_lost_nor_blended(size):
    rng = np.random.default_rng(0)
    sparse = np.where(rng.random((16, 32)) < 0.1, 1 + rng.random((16, 32)), 0).astype(np.float32)
    landed = {}
    for y, x in zip(*sparse.nonzero(), strict=True):
        pixel = int((y + 0.5) * size[1] / 16), int((x + 0.5) * size[0] / 32)
        landed.setdefault(pixel, []).append(sparse[y, x])
    moved = resize_sparse(sparse, size)
    assert set(zip(*moved.nonzero(), strict=True)) == set(landed)
    assert all(moved[pixel] in values for pixel, values in landed.items())


def test_a_full_map_shrinks_alike_either_way():
    depth = scan(48, 24)[1] + 1
    for size in ((24, 12), (16, 8), (12, 6)):
        np.testing.assert_array_equal(resize_sparse(depth, size), resize_dense(depth, size))


@pytest.mark.parametrize("factor", [2, 3, 8])
def test_colour_is_averaged_when_it_shrinks(factor):
    rgb, _ = scan(16 * factor, 8 * factor)
    mean = rgb.reshape(8, factor, 16, factor, 3).mean((1, 3))
    assert np.abs(resize_colour(rgb, (16, 8)) - mean).max() <= 0.5
