"""On S3 and on Ray."""

import io

import numpy as np
import pandas as pd
import pytest
import s3fs

from streetbuild.commands.export import export
from streetbuild.commands.loss import loss
from streetbuild.errors import InputError
from streetbuild.flood import inventory
from streetbuild.io import storage
from streetbuild.io.rasters import open_raster
from streetbuild.io.tables import read_table
from streetbuild.pipeline import loss as pipeline
from tests.flood.grids import lon_lat, write_grid
from tests.flood.town import assess, fast_rows, grids, run_rows, saved
from tests.io.servers import s3_bucket


@pytest.fixture
def bucket(monkeypatch):
    with s3_bucket(monkeypatch) as address:
        yield address


def uploaded(path, bucket):
    storage.write_bytes(f"{bucket}/in/{path.name}", path.read_bytes())
    return f"{bucket}/in/{path.name}"


def test_only_a_window_of_a_raster_on_s3_is_fetched(tmp_path, bucket, monkeypatch):
    values = np.random.default_rng(0).random((2048, 2048), dtype="float32")
    write_grid(tmp_path / "wide.tif", values, tiled=True)
    fetched, fetch = [], s3fs.S3File._fetch_range
    monkeypatch.setattr(s3fs.S3File, "_fetch_range", lambda *span: fetched.append(span[2] - span[1]) or fetch(*span))
    with open_raster(uploaded(tmp_path / "wide.tif", bucket)) as raster:
        assert raster.at_points(*lon_lat([1000.5], [1500.5])).value[0] == values[1500, 1000]
    assert 0 < sum(fetched) < values.nbytes / 5
    with pytest.raises(InputError, match="absent"), open_raster(f"{bucket}/absent.tif"):
        pass


def test_every_path_on_s3(tmp_path, bucket):
    local = assess(tmp_path, fast_rows(2), {100: [1, 2]}).losses
    buildings, depth = uploaded(tmp_path / "buildings.csv", bucket), {100: uploaded(tmp_path / "100.tif", bucket)}
    for _ in range(2):
        loss(buildings=buildings, depth=depth, depth_unit="ft", out=f"{bucket}/out")
    assert storage.files_below(f"{bucket}/out") == ["loss.json", "losses/part-00000.parquet", "risk/part-00000.parquet"]
    assert read_table(f"{bucket}/out/losses").structure_loss.tolist() == local.structure_loss.tolist()
    export(buildings=buildings, out=f"{bucket}/nsi.csv", format="nsi")
    assert len(pd.read_csv(io.BytesIO(storage.read_bytes(f"{bucket}/nsi.csv")))) == 2


def test_a_large_input_moves_to_ray_and_gives_the_same_rows(tmp_path, monkeypatch, shared_ray):
    monkeypatch.setattr(inventory, "CHUNK_ROWS", 2)
    buildings = run_rows(5, block_id="a", storeys_confidence=0.8, ground_elevation_m=0.0, datum="NGVD29")
    depths = {period: np.arange(5) + period / 100 for period in (10, 100, 500)}
    local = assess(tmp_path, buildings, depths)
    monkeypatch.setattr(pipeline, "LOCAL_CPU_S", 1e-3)
    mixed = assess(tmp_path, buildings, depths)
    with pytest.raises(InputError, match=r"^\S+ is on the datum NAVD88"):
        assess(tmp_path, saved(tmp_path, buildings), surface=grids(tmp_path, depths), datum="NAVD88", engine="ray")
    assert local.summary["chunks"] == {"local": 3, "ray": 0} and mixed.summary["chunks"] == {"local": 1, "ray": 2}
    pd.testing.assert_frame_equal(mixed.losses, local.losses)
    pd.testing.assert_frame_equal(mixed.risk, local.risk)
    assert mixed.summary["annual_loss"] == local.summary["annual_loss"]
