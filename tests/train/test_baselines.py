import numpy as np
import pytest
from scipy.spatial import ConvexHull, KDTree

from panosynth.seeding import generator
from panotrain.baselines import BASELINES, linear, nearest
from panotrain.baselines.delaunay import triangulate

HEIGHT, WIDTH = 24, 48


def scattered(seed, density):
    random = generator("baselines", seed)
    measured = random.random((HEIGHT, WIDTH)) < density
    top, left = random.integers(HEIGHT), random.integers(WIDTH)
    measured[top : top + 9, (left + np.arange(15)) % WIDTH] = False
    measured[random.integers(HEIGHT), random.integers(WIDTH)] = True
    return np.where(measured, random.uniform(1, 9, measured.shape), 0).astype(np.float32)


def points_of(sparse, wraps):
    points = np.argwhere(sparse > 0)
    shifts = (-2, -1, 0, 1, 2) if wraps else (0,)
    return np.concatenate([points + np.array([0, shift * WIDTH]) for shift in shifts])


CASES = [(seed, density) for seed in range(6) for density in (0.01, 0.07, 0.5, 0.97)]


@pytest.mark.parametrize("wraps", [False, True])
def test_nearest_takes_a_closest_measurement(wraps):
    pixels = np.argwhere(np.ones((HEIGHT, WIDTH)))
    for case in CASES:
        sparse = scattered(*case)
        points = points_of(sparse, wraps)
        values = sparse[points[:, 0], points[:, 1] % WIDTH]
        distances, found = KDTree(points).query(pixels, k=12)
        tied = distances <= distances[:, :1] + 1e-9
        same = np.append(values, 0)[found] == nearest(sparse, wraps).reshape(-1, 1)
        assert (tied & same).any(axis=1).all(), case


def test_triangles_are_delaunay_and_tile_the_hull():
    for case in CASES:
        y, x = np.nonzero(scattered(*case))
        triangles = triangulate(x, y)
        corners = np.stack([x, y], 1)[triangles[triangles.max(1) < len(x)]]
        area = np.linalg.det(corners[:, 1:] - corners[:, :1]) / 2
        assert area.min() > 0.4
        assert area.sum() == pytest.approx(ConvexHull(np.stack([x, y], 1)).volume)
        for triangle in corners[::7]:
            offsets = triangle - np.stack([x, y], 1)[:, None]
            lifted = np.dstack([offsets, (offsets**2).sum(2)])
            assert np.linalg.det(lifted).max() < 0.5, case


@pytest.mark.parametrize("wraps", [False, True])
def test_linear_equals_scipy_wherever_the_triangle_is_unique(wraps):
    from scipy.interpolate import LinearNDInterpolator

    pixels = np.argwhere(np.ones((HEIGHT, WIDTH)))
    compared = 0
    for case in CASES:
        sparse = scattered(*case)
        points = points_of(sparse, wraps)
        reference = LinearNDInterpolator(points, sparse[points[:, 0], points[:, 1] % WIDTH])
        found = reference.tri.find_simplex(pixels)
        corners = points[reference.tri.simplices[found]]
        sides = corners[:, 1:] - corners[:, :1]
        centres = np.linalg.solve(2 * sides, (sides**2).sum(2, keepdims=True))[..., 0]
        radii = np.linalg.norm(centres, axis=1) + 1e-6
        on_circle = KDTree(points).query_ball_point(
            centres + corners[:, 0], radii, return_length=True
        )
        unique = (found >= 0) & (on_circle == 3)
        ours = linear(sparse, wraps).ravel()
        np.testing.assert_allclose(ours[unique], reference(pixels)[unique], rtol=1e-5)
        compared += unique.sum()
    assert compared > 5000


def test_linear_equals_scipy_on_a_paraboloid_where_ties_cannot_matter():
    """Points on one circle lift to one plane, and any other triangle than Delaunay's lies above."""
    from scipy.interpolate import griddata

    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    bowl = (1 + rows**2 + columns**2).astype(np.float32)
    for case in CASES:
        measured = scattered(*case) > 0
        expected = griddata(np.argwhere(measured), bowl[measured], (rows, columns))
        inside = np.isfinite(expected)
        np.testing.assert_allclose(linear(bowl * measured, False)[inside], expected[inside], 1e-6)


def test_linear_reproduces_a_plane_on_a_grid_of_ties():
    rows, columns = np.mgrid[:25, :49]
    plane = (2 + 0.1 * rows + 0.03 * columns).astype(np.float32)
    sparse = np.zeros_like(plane)
    sparse[::4, ::8] = plane[::4, ::8]
    np.testing.assert_allclose(linear(sparse, False), plane, rtol=1e-6)


def test_linear_interpolates_across_the_seam():
    sparse = np.zeros((4, 8), np.float32)
    sparse[:, 1], sparse[:, 6] = 4, 1
    np.testing.assert_allclose(linear(sparse, True)[2], [3, 4, 3.4, 2.8, 2.2, 1.6, 1, 2], 1e-6)
    np.testing.assert_allclose(linear(sparse, False)[2], [4, 4, 3.4, 2.8, 2.2, 1.6, 1, 1], 1e-6)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize(
    "where",
    [
        np.s_[3, 5],
        np.s_[[3, 20], [5, 40]],
        np.s_[7, ::3],
        np.s_[::2, 9],
        np.s_[range(20), range(20)],
        np.s_[:, :],
    ],
    ids=["one", "two", "row", "column", "diagonal", "all"],
)
def test_degenerate_inputs_are_filled_within_their_range(name, wraps, where):
    values = generator("degenerate").uniform(1, 9, (HEIGHT, WIDTH)).astype(np.float32)
    sparse = np.zeros_like(values)
    sparse[where] = values[where]
    dense = BASELINES[name](sparse, wraps)
    assert np.array_equal(dense[where], values[where])
    assert np.min(values[where]) <= dense.min() <= dense.max() <= np.max(values[where])
