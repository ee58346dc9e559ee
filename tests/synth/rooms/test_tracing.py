"""The tracer against geometry worked out on paper, and against a slow march along each ray."""

import numba
import numpy as np
import pytest

from panosynth.cameras import Camera
from panosynth.rooms.building import CLEARANCE, build_view
from panosynth.rooms.plan import Area, Opening, Room
from panosynth.rooms.scene import Scene
from panosynth.rooms.shading import smooth_edges, surfaces
from panosynth.rooms.solids import BALL, BOX, CUSHION, CYLINDER, FACETS, LUMP, hit, seen_from
from panosynth.rooms.tracing import trace
from panosynth.rooms.walls import build_shell, slab

PANORAMA = Camera.equirectangular(128, 64)
PINHOLE = Camera.pinhole(81, 57, 60, 55, 37.5, 30.25)
LEVEL = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def seen(scene, position=(0, 0, 0)):
    return seen_from(scene.solids(), np.array(position, float), LEVEL)


def level_at(solid, points):
    """Each shape by its definition: below 1 inside, and 1 on the surface."""
    p = (points - solid["centre"]) @ solid["axes"].T / solid["half"]
    x, y, z = np.moveaxis(p, -1, 0)
    if solid["shape"] == BALL:
        return np.linalg.norm(p, axis=-1)
    if solid["shape"] == CUSHION:
        return np.linalg.norm(p, 6, axis=-1)
    if solid["shape"] == CYLINDER:
        radius = np.interp(z, [-1, 1], [1, solid["taper"]])
        return np.maximum(np.abs(z), 1 + np.hypot(x, y) - radius)
    return (p @ FACETS.T if solid["shape"] == LUMP else np.abs(p)).max(axis=-1)


@numba.njit
def nearest_of_all(solids, rays):
    depth = np.full(len(rays), np.inf, np.float32)
    for i in range(len(rays)):
        ray = np.float64(rays[i, 0]), np.float64(rays[i, 1]), np.float64(rays[i, 2])
        for j in range(len(solids)):
            depth[i] = min(depth[i], hit(solids[j], ray))
    return depth


@pytest.mark.parametrize("camera", [PANORAMA, PINHOLE])
def test_an_empty_room_has_the_depth_of_its_six_planes(camera):
    scene = Scene(0)
    for axis, (low, high) in enumerate([(-1, 3), (-2, 4.5), (-1.5, 1.25)]):
        for span in (low - 0.1, low), (high, high + 0.1):
            slab(scene.origin(), 0, *(span if i == axis else (-9, 9) for i in range(3)))
    depth, _ = trace(seen(scene), camera.rays())
    rays = camera.rays().astype(float)
    right_down_ahead, left_up_behind = [3, 1.5, 4.5], [1, 1.25, 2]
    expected = (np.where(rays > 0, right_down_ahead, left_up_behind) / np.abs(rays)).min(axis=-1)
    np.testing.assert_allclose(depth, expected, rtol=2e-7)


def test_a_ball_has_the_depth_and_normals_of_a_sphere():
    scene = Scene(0)
    scene.origin().add(BALL, 0, (0, 3, -1), (2, 2, 2), (0.3, 1, 2))
    rays = PANORAMA.rays()
    depth, owner = trace(seen(scene), rays)
    along = 3 * rays[..., 2].astype(float)
    meets = along > np.sqrt(8)
    assert np.array_equal(owner, np.where(meets, 0, -1))
    np.testing.assert_allclose(depth[meets], along[meets] - np.sqrt(along[meets] ** 2 - 8), 1e-5)
    normals = np.moveaxis(surfaces(seen(scene), rays, depth, owner)[3:], 0, -1)[meets]
    np.testing.assert_allclose(normals, rays[meets] * depth[meets, None] - (0, 0, 3), atol=1e-5)


def test_a_passage_is_open_exactly_where_the_plan_says():
    scene, room = Scene(1), Room("store", Area(0, 0, 4, 3), 2.5, steps=0)
    room.openings[2].append(Opening(1, 2.5, 0, 2, "passage"))  # from x = 3 back to x = 1.5
    build_shell(scene.origin(), room, 0, 0)
    camera = Camera.pinhole(200, 200, 100, 100, 99.5, 99.5)
    depth, _ = trace(seen(scene, (2, 1, 1.5)), camera.rays())
    x, y, _ = np.moveaxis(camera.rays() * 2, -1, 0)
    assert np.isinf(depth[(x > -0.47) & (x < 0.95) & (y > -0.47) & (y < 1.4)]).all()
    np.testing.assert_allclose(depth[(x > -1.5) & (x < -0.52) & (y > -0.7) & (y < 0)], 2)


@pytest.mark.parametrize("shape", [BOX, BALL, CYLINDER, CUSHION, LUMP])
@pytest.mark.parametrize("seed", range(4))
def test_each_shape_agrees_with_marching_along_the_rays(shape, seed):
    random, scene = np.random.default_rng(seed), Scene(0)
    size, turn = tuple(random.uniform(0.6, 1.6, 3)), tuple(random.uniform(-3, 3, 3))
    scene.origin().add(shape, 0, (0, 2, -0.5), size, turn, taper=[1, 0.2, 0.5, 0.8][seed])
    solids, rays = seen(scene), Camera.pinhole(20, 20, 18, 18, 9.5, 9.5).rays()
    depth, owner = trace(solids, rays)
    steps, met = np.arange(0.5, 3.5, 0.005), owner == 0
    inside = level_at(solids[0], rays[:, :, None] * steps[:, None]) < 1 - 1e-6
    assert met.sum() > 10
    assert not (inside & (steps < depth[..., None])).any()
    np.testing.assert_allclose(level_at(solids[0], rays[met] * depth[met, None]), 1, atol=1e-5)


def test_a_rod_runs_between_its_ends_in_a_turned_frame():
    scene = Scene(0)
    scene.origin().at(1, 0, yaw=np.pi / 2).rod(0, (1, 0, 0), (3, -1, 2), 0.1)
    (rod,) = scene.solids()
    ends = rod["centre"] + np.outer([-1, 1], rod["axes"][2] * rod["half"][2])
    np.testing.assert_allclose(ends, [(1, 1, 0), (2, 3, 2)], atol=1e-12)


@pytest.mark.parametrize(
    "camera",
    [
        Camera.equirectangular(2, 1),
        Camera.equirectangular(18, 9),
        Camera.equirectangular(258, 129),
        PINHOLE,
        Camera.pinhole(65, 33, 4, 4, -20, 16),
    ],
)
def test_culling_loses_nothing_that_testing_every_solid_finds(camera):
    for seed in range(3):
        solids = build_view(seed, camera.panoramic).solids
        depth, _ = trace(solids, camera.rays())
        assert np.array_equal(depth.ravel(), nearest_of_all(solids, camera.rays().reshape(-1, 3)))


def test_the_camera_is_in_the_open_and_every_ray_meets_something():
    for seed in range(150):
        solids = build_view(seed, panoramic=True).solids
        eye = np.einsum("nij,nj->ni", solids["axes"], -solids["centre"])
        gaps = np.linalg.norm(eye - np.clip(eye, -solids["half"], solids["half"]), axis=1)
        assert gaps.min() >= CLEARANCE - 1e-9
        depth, _ = trace(solids, PANORAMA.rays())
        assert depth.max() < 100
        assert np.median(depth) > 0.7, "The camera is boxed in."


def test_colour_is_mixed_at_an_edge_by_coverage_and_nowhere_else():
    scene = Scene(0)
    slab(scene.origin(), 0, (-9, 0.03), (1, 1.001), (-9, 9))  # ends 0.3 pixels right of column 4
    slab(scene.origin(), 0, (-9, 9), (3, 4), (-9, 9))
    solids, rays = seen(scene), Camera.pinhole(9, 5, 10, 10, 4, 2).rays()
    depth, owner = trace(solids, rays)
    rgb = np.repeat(np.where(owner == 0, 200, 100).astype(np.uint8)[..., None], 3, axis=2)
    assert depth[2].tolist() == [1] * 5 + [3] * 4
    smoothed = smooth_edges(solids, rays, owner, rgb, False)
    assert smoothed[2, :, 0].tolist() == [200] * 4 + [180] + [100] * 4
