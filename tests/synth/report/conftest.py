import pytest

from panosynth.cameras import Camera
from panosynth.rooms import render


@pytest.fixture(scope="session")
def rooms():
    return [render(seed, Camera.equirectangular(512, 256)) for seed in range(12)]
