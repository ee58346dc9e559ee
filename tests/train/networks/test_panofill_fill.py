"""PanoFill's interpolation, against slow and obvious versions and against geometry."""

from itertools import product

import numpy as np
import pytest
import torch

from panosynth.cameras import Camera
from panotrain.networks.panofill.fill import fill
from panotrain.networks.panofill.frames import Frames
from panotrain.networks.panofill.neighbours import REACH, Places, find_neighbours

QUADRANTS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
PINHOLE = Camera.pinhole(96, 64, 80, 80, 47.5, 31.5)


def batch_of(image):
    return torch.tensor(np.asarray(image), dtype=torch.float32)[None, None]


def scattered(shape, count, seed=0):
    measured = np.zeros(shape, bool)
    measured.flat[np.random.default_rng(seed).choice(measured.size, count, replace=False)] = True
    return measured


def filled(sparse, camera):
    return fill(Frames(None, batch_of(sparse), batch_of(camera.rays()[..., 1]), camera.panoramic))


def slow_neighbour(points, row, column, quadrant, width, wraps):
    """(across, down) of the nearest point in the quadrant; ties go to the least `across`."""
    found = []
    for point_row, point_column in points:
        down, across = (point_row - row) * quadrant[0], (point_column - column) * quadrant[1]
        across = across % width if wraps else across
        if 0 <= down <= REACH and 0 <= across <= REACH:
            found.append((across + down, across, down))
    return min(found)[1:] if found else None


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize(("shape", "count"), [((9, 14), 20), ((4, 150), 3), ((150, 4), 3)])
def test_neighbours_match_a_search_of_every_point(shape, count, wraps):
    measured = scattered(shape, count)
    points = np.argwhere(measured).tolist()
    across, down, missing = (
        part[0].numpy() for part in find_neighbours(batch_of(~measured), wraps)
    )
    for at in product(range(4), *map(range, shape)):
        expected = slow_neighbour(points, *at[1:], QUADRANTS[at[0]], shape[1], wraps)
        assert (None if missing[at] else (across[at], down[at])) == expected


@pytest.mark.parametrize("wraps", [False, True])
def test_reads_and_path_costs_match_a_walk(wraps):
    height, width = 7, 12
    offsets = find_neighbours(batch_of(~scattered((height, width), 6)), wraps)
    from_left, from_above, image = np.random.default_rng(1).random((3, height, width))
    places = Places(offsets, wraps)
    costs = places.path_costs(batch_of(from_left), batch_of(from_above))[0]
    values = places.read(batch_of(image))[0]
    for at in product(range(4), range(height), range(width)):
        (downwards, rightwards), (row, column), cost = QUADRANTS[at[0]], at[1:], 0
        for _ in range(int(offsets.across[0][at])):
            cost += from_left[row, max(column, column + rightwards) % width]
            column += rightwards
        for _ in range(int(offsets.down[0][at])):
            cost += from_above[max(row, row + downwards), column % width]
            row += downwards
        assert costs[at] == pytest.approx(cost, abs=1e-5)
        assert values[at] == pytest.approx(image[row, column % width])


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("shape", [(7, 12), (70, 3), (2, 140)])
def test_mirror_images_stop_at_the_edges_or_cross_the_seam(shape, wraps):
    height, width = shape
    offsets = find_neighbours(batch_of(~scattered(shape, 2)), wraps)
    numbered = np.arange(height * width).reshape(shape)
    found = Places(offsets, wraps, times=2).read(batch_of(numbered))[0]
    for quadrant, (downwards, rightwards) in enumerate(QUADRANTS):
        rows, columns = np.indices(shape)
        rows += 2 * downwards * offsets.down[0, quadrant].int().numpy()
        columns += 2 * rightwards * offsets.across[0, quadrant].int().numpy()
        columns = columns % width if wraps else columns.clip(0, width - 1)
        np.testing.assert_array_equal(found[quadrant], numbered[rows.clip(0, height - 1), columns])


@pytest.mark.parametrize("seed", range(3))
def test_a_slanted_plane_is_filled_exactly_between_scattered_points(seed):
    plane = 2 / (PINHOLE.rays() @ [0.6, -0.4, 1])
    first = filled(plane * scattered(plane.shape, 150, seed), PINHOLE)
    surrounded = first.emptiness[0, 0].numpy() == 0
    assert surrounded.mean() > 0.6
    np.testing.assert_allclose(first.depth[0, 0].numpy()[surrounded], plane[surrounded], rtol=1e-4)


def test_each_side_of_an_edge_is_continued_across_it():
    near, far = 1 / (PINHOLE.rays() @ [0.5, 0.2, 1]), 4 / (PINHOLE.rays() @ [-0.3, 0, 1])
    sparse = np.zeros(near.shape)
    sparse[::2, ::8] = np.where(np.arange(96) < 44, near, far)[::2, ::8]
    first = filled(sparse, PINHOLE)
    surfaces = (first.depth * (first.levels + first.slopes).exp())[0, :, 4:-4, 41:48]
    for quadrant, plane in enumerate([near, far, near, far]):
        np.testing.assert_allclose(surfaces[quadrant], plane[4:-4, 41:48], rtol=1e-3)


def test_a_level_floor_is_continued_under_the_tripod():
    camera = Camera.equirectangular(128, 64)
    floor = 1.5 / np.abs(camera.rays()[..., 1])
    sparse = np.zeros(floor.shape)
    sparse[40:48] = floor[40:48]
    first = filled(sparse, camera)
    level = first.depth[0, 0] * first.distant[0, 1].exp()
    np.testing.assert_allclose(level[48:], floor[48:], rtol=1e-4)


def test_one_point_fills_pixels_out_of_its_reach():
    sparse = np.zeros((256, 512))
    sparse[3, 500] = 7
    np.testing.assert_allclose(filled(sparse, Camera(512, 256)).depth, 7, rtol=1e-5)
