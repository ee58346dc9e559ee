import os
from pathlib import Path

import pytest

from tests.slurm import slurm  # noqa: F401


@pytest.fixture(scope="session")
def samples():
    """Real files, whose licences keep them out of this repository."""
    folder = os.environ.get("PANOSYNTH_SAMPLES")
    if not folder:
        pytest.skip("PANOSYNTH_SAMPLES is not set")
    return Path(folder)
