import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from streetbuild.errors import InputError
from streetbuild.geometry.frame import LocalFrame
from streetbuild.io.known import OCCUPANCIES, datum_name, match_known, read_known

FRAME = LocalFrame(24.9, 60.2)  # far enough north that a degree east is half a degree north


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "known.csv").write_text(text)
        return read_known(tmp_path / "known.csv")

    return read


@pytest.fixture
def footprints():
    """Three houses 10 m wide along the east axis: a and b 6 m apart, c far off."""
    boxes = shapely.box(np.array([0, 16, 100]), 0, np.array([10, 26, 110]), 10)
    return gpd.GeoDataFrame({"building_id": ["a", "b", "007"]}, geometry=FRAME.shapes_to_lon_lat(boxes), crs=4326)


def at(east_m, north_m):
    return ",".join(map(str, FRAME.to_lon_lat(np.array([[east_m, north_m]]))[0]))


def test_feet_become_metres_and_ids_stay_text(read):
    known = read("Building ID,First Floor Height (ft),height_m,Stories\n007,10,8.5,1.5\n")
    assert known.iloc[0][["building_id", "first_floor_height_m", "height_m", "storeys"]].tolist() == [
        "007",
        3.048,
        8.5,
        1,
    ]


def test_a_certificate_gives_the_floor_height(read):
    row = read("building_id,first_floor_elevation_ft,ground_elevation_ft,datum\na,14,4,NAVD 1988\n").iloc[0]
    assert row.first_floor_height_m == pytest.approx(3.048)
    assert row.first_floor_elevation_m == pytest.approx(4.2672)
    assert row.datum == "NAVD88"


def test_classes_are_read_as_inventories_spell_them(read):
    known = read("id,foundation_type,building_type,occupancy\na,I,Mobile Home,res2\nb,Crawl space,N/A,RES1-2SWB\n")
    assert known.foundation_type.tolist() == ["pile", "crawl"]
    assert known.building_type.dropna().tolist() == ["mobile_home"]
    assert known.occupancy.tolist() == ["RES2", "RES1"]
    assert len(OCCUPANCIES) == 33


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("building_id,first_floor_height_m\na,1\nb,12.4\n", r"row 3: first_floor_height_m is '12.4'.*'b'.*elevation"),
        ("building_id,first_floor_height_ft\na,1602\n", "first_floor_height_ft is '1602'"),
        ("building_id,first_floor_height_m\na,-9999\n", "-9999"),
        ("building_id,first_floor_height\na,3\n", "first_floor_height_m or first_floor_height_ft"),
        ("building_id,height_m,height_ft\na,10,10\n", "disagrees with height_ft"),
        ("building_id,first_floor_elevation_m,ground_elevation_ft\na,130,127\n", "'a'.*check their units"),
        ("building_id,first_floor_elevation_m,ground_elevation_m,first_floor_height_m\na,5,3,1\n", "disagrees"),
        ("building_id,height_m,eave_height_m\na,5,7\n", "above height_m"),
        ("building_id,storeys\na,0\n", "storeys is '0'"),
        ("building_id,foundation_type\na,4\n", "not one of slab"),
        ("building_id,occupancy\na,RES3\n", "RES3A"),
        ("building_id,storeys\na,1\na,2\n", "different values"),
        ("building_id,colour\na,red\n", "gives no value"),
        ("address,storeys\nHigh St,2\n", "needs a building_id"),
        ("building_id,lon,lat,storeys\n,3,,2\n", "row 2: there is no building_id"),
        ("lon,lat,storeys\n400000,2900000,2\n", "not in degrees"),
    ],
)
def test_refusals_name_the_cause(read, text, named):
    with pytest.raises(InputError, match=named):
        read(text)


def test_points_go_to_the_footprint_that_holds_them_or_the_only_one_in_reach(read, footprints):
    rows = [(at(9, 5), 1), (at(13, 5), 2), (at(35.5, 5), 3), (at(120.5, 5), 4), (at(105, 19.5), 5), (at(105, -10.5), 6)]
    known = read("lon,lat,storeys\n" + "".join(f"{place},{storeys}\n" for place, storeys in rows))
    for chunks in ([footprints], [footprints[2:], footprints[1:2], footprints[:1]]):
        matched = match_known(known, chunks)
        assert dict(zip(matched.rows.building_id, matched.rows.storeys, strict=True)) == {"a": 1, "b": 3, "007": 5}
        assert [item.split()[-1] for item in matched.skipped.item] == ["3", "5", "7"]
        assert "more than one" in matched.skipped.reason[0]
        assert "within 10 m" in matched.skipped.reason[1]


def test_an_id_wins_over_a_point_and_rows_of_one_building_merge(read, footprints):
    known = read(f"building_id,lon,lat,storeys,height_m\nb,{at(5, 5)},2,\nb,,,,9\n,{at(20, 5)},3,\nzz,,,1,\n")
    matched = match_known(known, [footprints])
    assert matched.rows[["building_id", "storeys", "height_m"]].values.tolist() == [["b", 2, 9]]
    assert matched.skipped.reason.tolist() == [
        "another row gives its building different values",
        "no footprint has its building_id",
    ]


def test_a_table_that_matches_nothing_is_refused(read, footprints):
    with pytest.raises(InputError, match="leading zeros"):
        match_known(read("building_id,storeys\n7,2\n"), [footprints])


def test_parquet_gives_what_csv_gives(read, tmp_path):
    pd.DataFrame({"building_id": [7], "storeys": [2], "foundation_type": ["pier"]}).to_parquet(tmp_path / "k.parquet")
    expected = read("building_id,storeys,foundation_type\n7,2,pier\n")
    pd.testing.assert_frame_equal(read_known(tmp_path / "k.parquet").set_axis(expected.index), expected)


def test_datums_have_one_spelling():
    assert {datum_name(n) for n in ("navd88", "NAVD-88", "North American Vertical Datum 1988")} == {"NAVD88"}
    assert [datum_name("NGVD 1929"), datum_name(" NAP ")] == ["NGVD29", "NAP"]


def test_none_is_a_lower_level_and_not_a_blank(read):
    known = read("building_id,lower_level,storeys\na,None,1\nb,Open,1\nc,n/a,1\n")
    assert known.lower_level.fillna("blank").tolist() == ["none", "open", "blank"]
