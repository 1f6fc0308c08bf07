import numpy as np
import pytest

from foldwise.workflow.dataset import Dataset


@pytest.fixture
def save(tmp_path):
    def save(content, name="survey.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    return lambda content, target="y", **options: Dataset(save(content), target, **options)


@pytest.fixture(scope="session")
def assert_same():
    def assert_same(one, other):
        assert [name.lower() for name in one.features] == [name.lower() for name in other.features]
        assert (list(one.levels.values()), one.classes) == (list(other.levels.values()), other.classes)
        for part in ("X", "y", "time", "groups"):
            np.testing.assert_array_equal(getattr(one, part), getattr(other, part))

    return assert_same
