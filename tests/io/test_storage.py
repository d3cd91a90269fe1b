import os

import pytest

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.footprints import read_footprints
from streetbuild.io.geoparquet import write_geoparquet
from streetbuild.io.images import read_images
from tests.io.samples import houses, lon_lat, photo
from tests.io.servers import s3_bucket, serving


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(storage, "RETRY_PAUSE_S", 0)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    storage.write_bytes(tmp_path / "new" / "a", b"old")
    with pytest.raises(TypeError):
        storage.write_bytes(tmp_path / "new" / "a", "not bytes")
    assert storage.files_below(tmp_path) == ["new/a"]
    assert storage.read_bytes(tmp_path / "new" / "a") == b"old"


def test_names_are_never_patterns(tmp_path):
    storage.write_bytes(tmp_path / "drive [1]" / "a*#?.jpg", b"x")
    assert storage.files_below(tmp_path / "drive [1]") == ["a*#?.jpg"]
    assert storage.read_bytes(tmp_path / "drive [1]" / "a*#?.jpg") == b"x"


def test_a_download_is_retried_only_while_the_fault_may_pass():
    statuses = [503, 200, 404, 503, 503, 503, 200]
    with serving(lambda *_: (statuses.pop(0), b"picture")) as url:
        assert storage.read_bytes(url) == b"picture"
        with pytest.raises(OSError, match="404"):
            storage.read_bytes(url)
        with pytest.raises(OSError, match="503"):
            storage.read_bytes(url)
    assert statuses == [200]


def test_a_failure_quotes_no_secret():
    with serving(lambda *_: (403, b"")) as url, pytest.raises(OSError) as failure:
        storage.read_bytes(url.replace("//", "//me:secret@") + "/a.jpg?signature=secret")
    assert str(failure.value) == f"{url}/a.jpg: HTTP 403"


def test_files_and_replies_past_the_limit_are_refused(tmp_path):
    (tmp_path / "a").write_bytes(bytes(101))
    with serving(lambda *_: (200, bytes(101))) as url:
        for path in (tmp_path / "a", url):
            assert len(storage.read_bytes(path, max_bytes=101)) == 101
            with pytest.raises(OSError, match="larger than"):
                storage.read_bytes(path, max_bytes=100)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(OSError, match="not a file"):
        storage.read_bytes(tmp_path / "a.jpg")


def test_other_schemes_are_refused():
    with pytest.raises(InputError, match="neither a local path nor an s3"):
        read_footprints("ftp://127.0.0.1/a.gpkg")


def test_every_reader_works_on_s3(tmp_path, monkeypatch):
    houses().rename(columns={"building_id": "id"}).to_crs(28992).to_file(tmp_path / "town.shp")
    with s3_bucket(monkeypatch) as bucket:
        for part in tmp_path.iterdir():
            storage.write_bytes(f"{bucket}/{part.name}", part.read_bytes())
        write_geoparquet(houses(), f"{bucket}/town/0.parquet")
        storage.write_bytes(f"{bucket}/photos/day/a.jpg", photo(lon_lat(0, 0)))
        storage.write_bytes(f"{bucket}/tables/t.csv", b"file;lon;lat\n../photos/day/a.jpg;4,88;52,37\n")

        for name in ("town.shp", "town", "town/0.parquet"):
            assert sorted(read_footprints(f"{bucket}/{name}")["building_id"]) == ["007", "008", "009"]
        for name in ("photos", "photos/", "tables/t.csv"):
            assert read_images(f"{bucket}/{name}").rows["file"].tolist() == [f"{bucket}/photos/day/a.jpg"]
        assert storage.read_bytes(f"{bucket}/photos/day/a.jpg") == photo(lon_lat(0, 0))
        with pytest.raises(FileNotFoundError):
            storage.read_bytes(f"{bucket}/absent.jpg")
        with pytest.raises(InputError, match="does not exist"):
            read_footprints(f"{bucket}/absent.gpkg")
