import gzip
import json
import struct
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

from streetbuild import columns
from streetbuild.errors import InputError
from streetbuild.io import geoparquet
from streetbuild.io.areas import read_area
from streetbuild.io.footprints import MAX_VERTICES, iter_footprints, read_footprints
from streetbuild.io.vectors import read_vectors
from tests.io.samples import HERE, SHARED, houses, needs_shared


def zipped_shapefile(frame, folder):
    (folder / "parts").mkdir()
    frame.to_crs(28992).rename(columns={"building_id": "BUILDING_I"}).to_file(folder / "parts" / "town.shp")
    with zipfile.ZipFile(folder / "town.zip", "w") as archive:
        for part in (folder / "parts").iterdir():
            archive.write(part, f"export/{part.name}")
            archive.writestr(f"__MACOSX/export/._{part.name}", "")
    return folder / "town.zip"


def layered_geopackage(frame, folder):
    frame.set_geometry(frame.boundary).to_file(folder / "town.gpkg", layer="streets")
    frame.to_crs(3857).to_file(folder / "town.gpkg", layer="buildings")
    return folder / "town.gpkg"


def microsoft(frame, folder):
    lines = (json.dumps(feature) for feature in frame.iterfeatures(drop_id=True))
    (folder / "part.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return folder / "part.csv.gz"


def multipolygons_with_z(frame, folder):
    raised = [shapely.MultiPolygon([shape]) for shape in shapely.force_3d(frame.to_crs(28992).geometry.array, 4)]
    gpd.GeoDataFrame({"ID": frame["building_id"]}, geometry=raised, crs=7415).to_file(folder / "town.gpkg")
    return folder / "town.gpkg"


def native_geoparquet(frame, folder):
    frame.to_crs(32631).rename_geometry("outline").to_parquet(folder / "town.pq", geometry_encoding="geoarrow")
    return folder / "town.pq"


def wkt_table(frame, folder):
    frame.to_wkt(rounding_precision=-1).rename(columns={"geometry": "WKT"}).to_csv(folder / "town.csv", sep=";")
    return folder / "town.csv"


def feature_ids(frame, folder):
    (folder / "town.json").write_text(frame.set_index("building_id").to_json())
    return folder / "town.json"


FORMS = [
    zipped_shapefile,
    layered_geopackage,
    microsoft,
    multipolygons_with_z,
    native_geoparquet,
    wkt_table,
    feature_ids,
]


def saved(frame, folder):
    frame.to_parquet(folder / "town.parquet")
    return folder / "town.parquet"


@pytest.mark.parametrize("save", FORMS)
def test_each_format_gives_the_same_footprints(tmp_path, save):
    path = save(houses(), tmp_path)
    found = read_footprints(path)
    assert found.crs == 4326 and found["problem"].isna().all() and not found.has_z.any()
    assert found["building_id"].tolist() == ["007", "008", "009"]
    assert found.normalize().geom_equals_exact(houses().normalize(), 1e-7).all()
    assert read_footprints(path, region=houses().geometry[1].centroid.buffer(1e-5))["building_id"].tolist() == ["008"]
    assert read_footprints(path, region=shapely.box(5, 52, 5.1, 52.1)).empty


def test_whole_number_keys_are_ids(tmp_path):
    frame = houses().drop(columns="building_id").assign(id=[12, 40, 41])
    frame.to_file(tmp_path / "town.gpkg", layer_options={"FID": "id"})
    features = [{**feature, "id": key} for feature, key in zip(houses().iterfeatures(), [12, 40, 41], strict=True)]
    features = [{**feature, "properties": {}} for feature in features]
    (tmp_path / "town.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    for name in ("town.gpkg", "town.geojson"):
        assert read_footprints(tmp_path / name)["building_id"].tolist() == ["12", "40", "41"]


def test_without_ids_the_shape_names_the_building(tmp_path):
    bare = houses()[["geometry"]]
    bare.to_file(tmp_path / "town.geojson")
    ids = read_footprints(tmp_path / "town.geojson")["building_id"].tolist()
    redrawn = pd.concat([bare[::-1], bare[:1]]).reset_index(drop=True)
    again = iter_footprints(saved(redrawn.set_geometry(redrawn.reverse()), tmp_path), chunk_rows=2)
    assert len(set(ids)) == 3
    assert pd.concat(again)["building_id"].tolist() == [*ids[::-1], f"{ids[0]}-2"]


def test_a_named_id_column_wins_and_must_exist(tmp_path):
    path = saved(houses().assign(UPRN=[1, 2, 3]), tmp_path)
    assert read_footprints(path, id_column="UPRN")["building_id"].tolist() == ["1", "2", "3"]
    with pytest.raises(InputError, match=r"no column toid; it has building_id, uprn"):
        read_footprints(path, id_column="toid")


def test_a_repeated_id_is_found_across_chunks(tmp_path):
    with pytest.raises(InputError, match="row 3: building_id is 'a', which an earlier feature has too"):
        list(iter_footprints(saved(houses().assign(building_id=list("aba")), tmp_path), chunk_rows=1))


def test_unknown_years_and_feet(tmp_path):
    frame = houses().assign(Year_Built=["1931", "9999", "c. 1900"], ground_elevation_ft=[10, -9999, None])
    found = read_footprints(saved(frame, tmp_path))
    np.testing.assert_allclose(found[["year_built", "ground_elevation_m"]], [[1931, 3.048], *[[np.nan] * 2] * 2])


@pytest.mark.parametrize(
    ("wkt", "area_m2"),
    [
        ("POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (3 3, 6 3, 6 6, 3 6, 3 3))", 72),
        ("POLYGON ((0 0, 9 0, 9 9, 15 15, 9 9, 0 9, 0 0))", 81),
        ("MULTIPOLYGON (((0 0, 9 0, 9 9, 0 9, 0 0)), ((5 0, 12 0, 12 9, 5 9, 5 0)))", 108),
        ("GEOMETRYCOLLECTION (POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0)), LINESTRING (0 0, -5 0))", 81),
    ],
)
def test_courtyards_stay_and_clear_faults_are_repaired(tmp_path, wkt, area_m2):
    frame = gpd.GeoDataFrame(geometry=HERE.shapes_to_lon_lat(shapely.from_wkt([wkt])), crs=4326)
    found = read_footprints(saved(frame, tmp_path))
    assert found["problem"].isna().all() and found.is_valid.all()
    assert HERE.shapes_to_metres(found.geometry[0]).area == pytest.approx(area_m2, abs=0.01)


def test_every_broken_feature_keeps_its_row(tmp_path):
    broken = {
        "missing": None,
        "missing ": shapely.Polygon(),
        "self-intersection": shapely.Polygon([(0, 0), (9, 9), (9, 0), (0, 9)]),
        "point or a line": shapely.Point(0, 0),
        "km across": shapely.box(0, 0, 9000, 9),
        "vertices": shapely.Point(0, 0).buffer(9, quad_segs=MAX_VERTICES // 4),
    }
    shapes = [*HERE.shapes_to_lon_lat(np.array(list(broken.values()))), shapely.box(500, 0, 501, 1), *houses().geometry]
    found = read_footprints(saved(gpd.GeoDataFrame(geometry=shapes, crs=4326), tmp_path))
    assert found["building_id"].is_unique and found["problem"][-3:].isna().all()
    for cause, problem in zip([*broken, "not on the globe"], found["problem"][:-3], strict=True):
        assert cause in problem


def test_an_open_ring_is_closed(tmp_path):
    ring = [[4.88, 52.37], [4.8801, 52.37], [4.8801, 52.3701], [4.88, 52.3701]]
    feature = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (tmp_path / "town.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    assert read_footprints(tmp_path / "town.geojson").geometry[0].equals(shapely.Polygon(ring))


def test_arcs_become_edges(tmp_path):
    circle = struct.pack("<BIIBII6d", 1, 10, 1, 1, 8, 3, 120000, 487000, 120010, 487000, 120000, 487000)
    wkb = np.array([circle], dtype=object)
    pyogrio.raw.write(str(tmp_path / "town.gpkg"), wkb, [], [], geometry_type="Unknown", crs="EPSG:28992")
    assert read_footprints(tmp_path / "town.gpkg").to_crs(28992).area[0] == pytest.approx(np.pi * 25, rel=0.01)


def test_unusable_files_are_refused_by_cause(tmp_path):
    houses()[["geometry"]].to_file(tmp_path / "bare.shp")
    (tmp_path / "bare.prj").unlink()
    (tmp_path / "metres.geojson").write_text(houses().to_crs(28992).set_crs(4326, allow_override=True).to_json())
    gpd.GeoSeries([shapely.box(35, 139, 35.001, 139.001)], crs=4326).to_file(tmp_path / "swapped.geojson")
    houses().boundary.to_file(tmp_path / "lines.geojson")
    houses()[:0].to_file(tmp_path / "empty.gpkg")
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "plain.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "plain.parquet").read_bytes()[:50])
    (tmp_path / "junk.gpkg").write_text("junk")
    (tmp_path / "junk.zip").write_text("junk")
    (tmp_path / "junk.csv.gz").write_text("junk")
    for layer in ("old", "new"):
        houses().to_file(tmp_path / "two.gpkg", layer=layer)
    for name, cause in {
        "absent.gpkg": "does not exist",
        "bare.shp": "states no CRS",
        "metres.geojson": "projected coordinates",
        "swapped.geojson": "look swapped",
        "lines.geojson": "no polygons",
        "empty.gpkg": "no features",
        "plain.parquet": "plain Parquet",
        "cut.parquet": "cannot read",
        "junk.gpkg": "cannot read",
        "junk.zip": "cannot read",
        "junk.csv.gz": "cannot read",
        "two.gpkg": r"several layers \(old, new\)",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_footprints(tmp_path / name)
    assert len(read_footprints(tmp_path / "two.gpkg", layer="NEW")) == 3


def test_a_region_reads_only_its_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(geoparquet, "ROW_GROUP_ROWS", 10)
    geoparquet.write_geoparquet(houses(100), tmp_path / "near.parquet")
    geoparquet.write_geoparquet(houses(100, north_m=5000), tmp_path / "far.parquet")
    groups, iter_batches = [], pq.ParquetFile.iter_batches

    def counting(file, *args, row_groups, **options):
        groups.extend(row_groups)
        return iter_batches(file, *args, row_groups=row_groups, **options)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", counting)
    assert read_footprints(tmp_path, region=houses(100).geometry[50])["building_id"].tolist() == ["057"]
    assert len(groups) <= 2


def test_written_files_share_a_schema_whatever_they_hold(tmp_path):
    frames = [houses().assign(storeys=2.0, stray=1), houses()[:0], houses(1).set_geometry([None], crs=4326)]
    for number, frame in enumerate(frames):
        geoparquet.write_geoparquet(geoparquet.conform(frame, columns.BUILDINGS), tmp_path / f"{number}.parquet")
    schemas = [pq.read_schema(path) for path in sorted(tmp_path.iterdir())]
    assert schemas[0].names == [*(column.name for column in columns.BUILDINGS), "geometry", "bbox"]
    assert all(schema.equals(schemas[0]) for schema in schemas)
    geo = json.loads(schemas[0].metadata[b"geo"])
    assert geo["version"] == "1.1.0" and "covering" in geo["columns"]["geometry"]
    assert gpd.read_parquet(tmp_path)["storeys"].sum() == 6


def test_an_area_is_a_box_or_a_file(tmp_path):
    assert read_area("-0.2, 51.4,-0.1,51.5").equals(read_area([-0.2, 51.4, -0.1, 51.5]))
    assert read_area(str(saved(houses(), tmp_path))).equals(houses().union_all())
    for wrong in ("1,2,3", "5,52,4,53", "4,52,5,95", "1.2.3,4,5,6"):
        with pytest.raises(InputError, match="west,south,east,north"):
            read_area(wrong)


@needs_shared
def test_geoparquets_own_files_match_their_wkt():
    paths = sorted(SHARED.glob("formats/geoparquet_*/data-*.parquet"))
    assert paths
    for path in paths:
        truth = pd.read_csv(path.with_name(path.name.split("-encoding")[0] + "-wkt.csv"))["geometry"]
        assert read_vectors(path).geometry.to_wkt().fillna("").tolist() == truth.fillna("").tolist()


def test_a_folder_of_mixed_crss_is_refused(tmp_path):
    houses()[:1].to_crs(32631).to_parquet(tmp_path / "a.parquet")
    houses()[1:].to_crs(32632).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match="differ in their CRS"):
        read_footprints(tmp_path)
