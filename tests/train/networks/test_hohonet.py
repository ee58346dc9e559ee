import numpy as np
import pytest
import scipy.fft
import torch

from panosynth.cameras import Camera
from panosynth.errors import UserError
from panotrain.networks.hohonet import sum_cosines
from tests.train.networks.specimens import problem, tiny


def test_columns_are_an_inverse_cosine_transform():
    coefficients = torch.randn(2, 5, 1, 7)
    halved = coefficients[:, :, 0].numpy() * np.array([1, 0.5, 0.5, 0.5, 0.5])[:, None]
    expected = scipy.fft.dct(halved, type=3, n=12, axis=1)
    np.testing.assert_allclose(sum_cosines(coefficients, 12)[:, 0], expected, atol=1e-5)


def test_serves_other_widths_but_refuses_other_heights():
    network, wide = tiny("hohonet-hardnet"), Camera.pinhole(100, 32, 50, 50, 50, 16)
    network.check_input(100, 32, panoramic=False)
    assert network(*problem(wide)[:3]).shape == (2, 1, 32, 100)
    with pytest.raises(UserError, match=r"built for 64×32.*128×64"):
        network.check_input(128, 64, panoramic=True)
