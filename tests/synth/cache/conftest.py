import pytest

from tests.synth.cache.scans import contents, make, write_scans


@pytest.fixture
def root(tmp_path):
    return write_scans(tmp_path / "scans")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """The contents after one undisturbed run."""
    folder = tmp_path_factory.mktemp("clean")
    make(write_scans(folder / "scans"), folder / "cache")
    return contents(folder / "cache")
