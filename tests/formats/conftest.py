import pytest

from .samples import records, save


@pytest.fixture
def load(tmp_path):
    """Saves files in a new folder and returns the rows read from it."""
    folders = (tmp_path / str(number) for number in range(1000))
    return lambda files, **options: records(save(next(folders), files), **options).to_pylist()
