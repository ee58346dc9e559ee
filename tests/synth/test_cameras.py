import numpy as np
import pytest

from panosynth import Camera, UserError

PINHOLE = Camera.pinhole(60, 30, 50, 40, 27.5, 16)


def test_panorama_rays_at_pixel_centres():
    rays = Camera.equirectangular(4, 2).rays()
    half = np.sqrt(0.5)
    np.testing.assert_allclose(rays[0, 2], [0.5, -half, 0.5], atol=1e-7)  # Right, up, ahead.
    np.testing.assert_allclose(rays[1, 0], [-0.5, half, -0.5], atol=1e-7)  # Left, down, behind.


def test_pinhole_depth_is_z():
    np.testing.assert_allclose(PINHOLE.points(np.full((30, 60), 2))[20, 40], [0.5, 0.2, 2])


@pytest.mark.parametrize("camera", [PINHOLE, Camera.equirectangular(64, 32)])
def test_each_pixel_sees_its_own_ray(camera):
    pixels = camera.pixels(3 * camera.rays().reshape(-1, 3))
    np.testing.assert_array_equal(pixels, np.arange(camera.width * camera.height))


def test_pinhole_sees_nothing_behind_or_beside_it():
    assert len(PINHOLE.pixels(np.array([[0, 0, -1.0], [5, 0, 1], [0, -5, 1]]))) == 0


def test_rays_follow_resize_crop_and_flip():
    rays = PINHOLE.rays()
    np.testing.assert_allclose(PINHOLE.resized(20, 10).rays(), rays[1::3, 1::3], atol=1e-6)
    np.testing.assert_allclose(PINHOLE.cropped(7, 4, 20, 9).rays(), rays[4:13, 7:27], atol=1e-6)
    np.testing.assert_allclose(PINHOLE.flipped().rays(), rays[:, ::-1] * [-1, 1, 1], atol=1e-6)


def test_impossible_cameras_are_refused():
    with pytest.raises(UserError, match="twice as wide"):
        Camera.equirectangular(640, 480)
    with pytest.raises(UserError, match="positive focal"):
        Camera.pinhole(640, 480, 0, 500, 320, 240)
