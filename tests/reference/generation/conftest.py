import pytest

from tests.sources import pictured_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return pictured_dataset(tmp_path_factory.mktemp("pictured"))


@pytest.fixture(scope="module")
def query(dataset):
    """Of a user with no history, on a video of three shots."""
    return dataset.queries()[1]
