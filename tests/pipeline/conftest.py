import pytest

from tests.pipeline.doubles import Fake, street, write_town
from tests.pipeline.inline import without_ray


@pytest.fixture
def inline(monkeypatch):
    without_ray(monkeypatch)


@pytest.fixture
def fake(tmp_path):
    (tmp_path / "log").mkdir()
    return Fake(log=str(tmp_path / "log"))


@pytest.fixture
def town(tmp_path):
    """Options for one street of 8 images and 16 houses, across a tile border."""
    return write_town(tmp_path / "town", street("a", 0)) | {"out": tmp_path / "out"}
