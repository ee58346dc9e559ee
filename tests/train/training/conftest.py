import pytest

from tests.train.training.toys import toy_cache


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One shard, with a prime count of training samples: 1 to 11. Those of val are 12 to 14."""
    return toy_cache(tmp_path_factory.mktemp("training") / "toys", test=2)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"
