import numpy as np
import pytest
import rasterio
import shapely
from rasterio.transform import Affine

from streetbuild.errors import InputError
from streetbuild.io import rasters
from streetbuild.io.raster_cells import TOUCH_CELLS, cells_under
from streetbuild.io.rasters import open_raster
from tests.flood.grids import lon_lat, placed, write_grid


@pytest.mark.parametrize("seed", range(20))
def test_cells_under_agrees_with_geos(seed):
    rng = np.random.default_rng(seed)

    def blob():
        return shapely.MultiPoint(rng.uniform(-8, 8, (4, 2))).convex_hull

    polygons = np.array([blob(), blob().union(blob()), shapely.box(-9, -9, 9, 9).difference(blob())])
    found = list(zip(*cells_under(polygons), strict=True))
    assert len(found) == len(set(found))
    row, column = np.mgrid[-11:11, -11:11].reshape(2, -1)
    boxes = shapely.box(column - TOUCH_CELLS, row - TOUCH_CELLS, column + 1 + TOUCH_CELLS, row + 1 + TOUCH_CELLS)
    owner, cell = np.nonzero(shapely.intersects(polygons[:, None], boxes))
    assert set(found) == set(zip(owner, row[cell], column[cell], strict=True))


def test_points_take_their_cell_across_windows_and_never_wrap(tmp_path, monkeypatch):
    monkeypatch.setattr(rasters, "WINDOW_CELLS", 4096)
    values = np.random.default_rng(0).uniform(0, 9, (40, 1500)).astype("float32")
    row, column = np.random.default_rng(1).integers(0, (40, 1500), (200, 2)).T
    with open_raster(write_grid(tmp_path / "a.tif", values, tiled=True, blockxsize=16, blockysize=16)) as raster:
        assert (raster.at_points(*lon_lat(column + 0.5, row + 0.5)).value == values[row, column]).all()
        outside = raster.at_points(*lon_lat([-0.5, 3, 1500.5, 3, np.nan], [3, -0.5, 3, 40.5, 3]))
    assert not outside.inside.any() and np.isnan(outside.value).all()


def test_footprint_takes_the_mean_of_cells_above_the_threshold(tmp_path):
    with open_raster(write_grid(tmp_path / "a.tif", [[0, 2, 9], [4, -9999, 9]])) as raster:
        shapes = placed(shapely.box(0.2, 0.2, 1.8, 1.8), shapely.Point(0.5, 0.5), shapely.box(9, 9, 11, 11))
        value, inside = raster.over_shapes(np.append(shapes, [None, shapely.Polygon()]), above=0)
        assert raster.over_shapes(shapes).value[:2].tolist() == [2, 0]
    np.testing.assert_array_equal(value, [3, np.nan, np.nan, np.nan, np.nan])
    assert inside.tolist() == [True, True, False, False, False]


@pytest.mark.parametrize("footprint", [shapely.box(5, 5, 10, 10), shapely.box(5.3, 5.3, 9.7, 9.7)])
@pytest.mark.parametrize("masked_columns", [slice(5, 10), slice(None)], ids=["detached", "terrace"])
def test_a_masked_out_building_takes_the_water_around_it(tmp_path, footprint, masked_columns):
    values = np.full((20, 20), 2.0)
    values[5:10, masked_columns] = -9999
    with open_raster(write_grid(tmp_path / "a.tif", values)) as raster:
        assert raster.over_shapes(placed(footprint), above=0).value[0] == 2


def test_a_building_just_past_the_waters_edge_is_not_taken_as_masked(tmp_path):
    values = np.full((20, 20), -9999.0)
    values[:5] = 2
    with open_raster(write_grid(tmp_path / "a.tif", values)) as raster:
        value, inside = raster.over_shapes(placed(shapely.box(5.3, 5.3, 9.7, 9.7)), above=0)
    assert np.isnan(value[0]) and inside[0]


def test_a_dry_cell_larger_than_the_building_is_not_taken_as_a_mask(tmp_path):
    with open_raster(write_grid(tmp_path / "a.tif", [[2, -9999, 2]], cell=30)) as raster:
        assert np.isnan(raster.over_shapes(placed(shapely.box(40, 10, 50, 20)), above=0).value[0])


def test_scale_undeclared_nodata_and_longitudes_past_180(tmp_path):
    path = write_grid(
        tmp_path / "a.tif", [[150, -3.4e38]], crs="EPSG:4326", transform=Affine(1, 0, 269, 0, -1, 30), nodata=None
    )
    with rasterio.open(path, "r+") as grid:
        grid.scales = [0.01]
    with open_raster(path) as raster:
        np.testing.assert_allclose(raster.at_points(np.array([-90.5, -89.5]), np.full(2, 29.5)).value, [1.5, np.nan])


def test_vertical_datum_and_unit_are_read(tmp_path):
    with open_raster(write_grid(tmp_path / "a.tif", [[1]], crs="EPSG:26915+6360")) as raster:
        assert "NAVD88" in raster.vertical_crs.name and raster.unit == "US survey foot"
        assert raster.at_points(*lon_lat([0.5], [0.5])).value.shape == (1,)


def test_unusable_rasters_are_refused_by_name(tmp_path):
    (tmp_path / "text.tif").write_text("no raster")
    write_grid(tmp_path / "nowhere.tif", [[1]], crs=None)
    for name, cause in [("text", "cannot be read"), ("absent", "cannot be read"), ("nowhere", "no coordinate system")]:
        with pytest.raises(InputError, match=f"{name}.tif.*{cause}"), open_raster(tmp_path / f"{name}.tif"):
            pass
