import math
from itertools import product

import numpy as np
import py360convert
import pytest
import torch
from scipy.ndimage import map_coordinates

from panosynth.cameras import Camera
from panotrain.camera_batch import camera_batch
from panotrain.networks.cube import colour_to_cube, depth_to_cube, from_cube
from panotrain.networks.unifuse import Fusion
from tests.train.networks.specimens import problem, tiny

SIDE = 8
CAMERA = Camera(32, 16)
TURNS = [(0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90)]
"""Each face's yaw to the right and pitch upwards."""


def rotation(face):
    yaw, pitch = np.radians(TURNS[face])
    about_y = [[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]]
    about_x = [[1, 0, 0], [0, np.cos(pitch), -np.sin(pitch)], [0, np.sin(pitch), np.cos(pitch)]]
    return np.array(about_y) @ about_x


def face_pixels():
    """Each face pixel, with the panorama's row and column that it looks at."""
    ramp = np.linspace(-1, 1, SIDE)
    for face, v, u in product(range(6), range(SIDE), range(SIDE)):
        x, y, z = rotation(face) @ (ramp[u], ramp[v], 1)
        row = (math.asin(y / math.hypot(x, y, z)) / math.pi + 0.5) * CAMERA.height - 0.5
        yield face, v, u, row, (math.atan2(x, z) / math.tau + 0.5) * CAMERA.width - 0.5


def test_colour_reaches_the_cube_bilinearly():
    panorama = torch.rand(2, 3, 16, 32)
    cube, tiled = colour_to_cube(panorama, SIDE), np.tile(panorama[1, 2].numpy(), 3)
    for face, v, u, row, column in face_pixels():
        [expected] = map_coordinates(tiled, [[row], [column + 32]], order=1, mode="nearest")
        assert cube[6 + face, 2, v, u].item() == pytest.approx(expected, abs=1e-4)


def test_cube_agrees_with_py360convert():
    smooth = Camera(256, 128).rays().copy()
    expected = np.stack(py360convert.e2c(smooth, 64, cube_format="list"))
    found = colour_to_cube(torch.from_numpy(smooth).permute(2, 0, 1)[None], 64)
    np.testing.assert_allclose(found.permute(0, 2, 3, 1), expected, atol=0.03)


def test_depth_reaches_the_cube_from_the_nearest_pixel_unblended():
    numbers = torch.arange(2 * 16 * 32.0).view(2, 1, 16, 32)
    cube = depth_to_cube(numbers, SIDE)
    for face, v, u, row, column in face_pixels():
        found_row, found_column = divmod(cube[6 + face, 0, v, u].item() - 16 * 32, 32)
        assert found_column.is_integer() and abs(found_row - row) < 0.503
        assert abs((found_column - column + 16) % 32 - 16) < 0.503


def test_the_cube_encoder_sees_only_measured_values():
    network, (rgb, sparse, camera, _) = tiny("unifuse"), problem()
    seen = []
    network.cube_encoder.register_forward_pre_hook(lambda _, given: seen.append(given[0][:, 3]))
    network(rgb, sparse, camera)
    assert seen[0].any() and torch.isin(seen[0], sparse).all()


def test_cube_features_return_without_leaking_between_faces():
    faces = torch.rand(12, 2, SIDE, SIDE) + torch.arange(12.0).view(12, 1, 1, 1)
    panorama = from_cube(faces, camera_batch([CAMERA]).rays)
    for row, column in product(range(16), range(32)):
        local = [rotation(face).T @ CAMERA.rays()[row, column] for face in range(6)]
        face = np.argmax([z for _, _, z in local])
        u, v = (local[face][:2] / local[face][2] + 1) * (SIDE - 1) / 2
        [expected] = map_coordinates(faces[6 + face, 1].numpy(), [[v], [u]], order=1)
        assert panorama[1, 1, row, column].item() == pytest.approx(expected, abs=1e-4)


def test_fusion_matches_its_description_in_value_and_gradient():
    fusion = Fusion(8).double()
    panorama, cube = (torch.randn(2, 8, 3, 5).double().requires_grad_() for _ in range(2))
    both = torch.cat([panorama, cube + fusion.mend(torch.cat([panorama, cube], 1), True)], 1)
    expected = fusion.merge(both * fusion.excite(both.mean((2, 3)))[..., None, None]).relu()
    found = fusion(panorama, cube, True)
    torch.testing.assert_close(found, expected)
    push, leaves = torch.randn_like(found), (panorama, cube, *fusion.parameters())
    torch.testing.assert_close(
        torch.autograd.grad(found, leaves, push), torch.autograd.grad(expected, leaves, push)
    )


def test_berhu_by_hand():
    target = torch.tensor([1.0, 1, 1, 0])
    # The largest supervised error is 5, so the knee is at 1.
    loss = tiny("unifuse").summed_loss(torch.tensor([1.5, 3, 6, 90]), target)
    assert loss.item() == pytest.approx(0.5 + (4 + 1) / 2 + (25 + 1) / 2)


@pytest.mark.parametrize(("cap", "reach"), [(10.0, 10), (85.0, 85), (None, 200)])
def test_output_reaches_the_cap(cap, reach):
    network = tiny("unifuse", max_depth=cap)
    network.head[-1].bias.data.fill_(200)
    assert network(*problem()[:3]).max().item() == pytest.approx(reach, rel=0.01)
