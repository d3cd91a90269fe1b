import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL.ExifTags import GPS, Base

from streetbuild.errors import InputError
from streetbuild.geometry.camera import wrap
from streetbuild.io.images import COLUMNS, iter_images, read_images
from streetbuild.io.tracks import follow
from tests.io.samples import HERE, SHARED, lon_lat, needs_shared, photo

SPHERE = {"ProjectionType": "equirectangular"}
CROP = ["crop_left", "crop_top", "crop_width", "crop_height"]


def from_table(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return read_images(tmp_path / "t.csv")


def from_photos(tmp_path, files):
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    rows, skipped = read_images(tmp_path)
    return rows.set_index("image_id"), skipped.set_index("item")["reason"]


def track_of(east_north, seconds=None, heading_deg=None):
    lon, lat = HERE.to_lon_lat(np.array(east_north, float)).T
    seconds, heading_deg = (
        np.full(len(lon), np.nan) if v is None else np.array(v, float) for v in (seconds, heading_deg)
    )
    return follow(np.zeros(len(lon)), seconds, lon, lat, heading_deg)


def test_other_names_and_defaults(tmp_path):
    rows, _ = from_table(tmp_path, "File;Latitude;lng;compass_angle\nday\\007.JPG;52,37;4,88;-90\n")
    assert tuple(rows.columns) == COLUMNS
    row = rows.iloc[0]
    assert row[["image_id", "file", "lon", "heading_deg"]].tolist() == ["day/007", f"{tmp_path}/day/007.JPG", 4.88, 270]
    assert not row["heading_from_track"] and pd.isna(row["projection"]) and row["sequence"]


def test_a_signature_stays_out_of_the_id(tmp_path):
    rows, _ = from_table(tmp_path, "file,lon,lat\nhttp://me:secret@127.0.0.1/p/1.jpg?key=secret,4,52\n")
    assert rows["image_id"].tolist() == ["p/1"] and rows["file"][0].endswith("?key=secret")


def test_unusable_rows_are_listed_and_the_rest_go_on(tmp_path):
    rows, skipped = from_table(
        tmp_path, "file,lon,lat,projection\na.jpg,4,52,Spherical\nb.jpg,,52,\nc.jpg,0,0,\n,4,52,\nd.jpg,4,52,fisheye\n"
    )
    assert rows[["image_id", "projection"]].to_numpy().tolist() == [["a", "equirectangular"]]
    assert skipped["item"].tolist() == ["b", "c", "row 5", "d"]
    assert skipped["reason"].tolist()[:3] == ["no position", "no position", "no file"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,lon\na.jpg,4\n", "no column lat; it has file, lon"),
        ("file,lon,lat\n", "no usable image"),
        ("file,lon,lat\na.jpg,,\n", "no usable image: a: no position"),
        ("file,lon,lat\na.jpg,35.6,139.7\n", "look swapped"),
        ("file,x,y\na.jpg,121000,487000\n", "projected coordinates"),
        ("file,lon,lat\na.jpg,4,52\na.jpg,4,52\n", "row 3: image_id is 'a', which an earlier row has too"),
        ("file,lon,lat,focal_norm\na.jpg,4,52,1800\n", "focal_norm is '1800', outside"),
        ("file,lon,lat,captured_at\na.jpg,4,52,01/02/2024 10:00\n", "day or month may be first"),
        ("file,lon,lat,captured_at\na.jpg,4,52,Monday\n", "not a time"),
        ("image_id,file,lon,lat\n5.73341E+14,a.jpg,4,52\n", "spreadsheet"),
    ],
)
def test_an_unusable_table_is_refused_by_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        from_table(tmp_path, text)


@pytest.mark.parametrize(
    "time",
    [
        *("2024-02-13T13:30:00Z", "2024-02-13 14:30:00+01:00", "1707831000", "1707831000000"),
        *("2024:02:13 13:30:00", "13.02.2024 13:30", "13/02/2024 13:30", "2/13/2024 1:30 PM"),
    ],
)
def test_spellings_of_a_time(tmp_path, time):
    rows, _ = from_table(tmp_path, f"file,lon,lat,captured_at\na.jpg,4,52,{time}\n")
    assert rows["captured_at"][0] == pd.Timestamp("2024-02-13T13:30Z")


def test_a_field_of_view_spans_the_upright_width(tmp_path):
    (tmp_path / "wide.jpg").write_bytes(photo(size=(80, 60)))
    (tmp_path / "tall.jpg").write_bytes(photo(size=(80, 60), main={Base.Orientation: 6}))
    rows, _ = from_table(tmp_path, "file,lon,lat,hfov_deg\nwide.jpg,4,52,90\ntall.jpg,4,52,90\nround.jpg,4,52,360\n")
    assert rows["projection"].tolist() == ["perspective", "perspective", "equirectangular"]
    np.testing.assert_allclose(rows["focal_norm"], [0.5, 0.375, np.nan])


def test_tracks_run_across_chunks_and_past_a_regions_edge(tmp_path):
    order = np.random.default_rng(0).permutation(30)
    points = shapely.points([lon_lat(5 * k, 0) for k in order])
    table = {"file": [f"{k}.jpg" for k in order], "captured_at": pd.to_datetime(order, unit="s")}
    gpd.GeoDataFrame(table, geometry=points, crs=4326).to_crs(28992).to_parquet(tmp_path / "t.parquet")
    rows = pd.concat(chunk.rows for chunk in iter_images(tmp_path / "t.parquet", chunk_rows=7))
    assert len(rows) == 30 and rows["sequence"].nunique() == 1 and rows["heading_from_track"].all()
    np.testing.assert_allclose(rows["heading_deg"], 90, atol=0.1)
    one = read_images(tmp_path / "t.parquet", region=points[0].buffer(1e-5)).rows
    assert one["heading_deg"].tolist() == [pytest.approx(90, abs=0.1)]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.floats(0, 360), st.floats(0.5, 50), st.permutations(range(12)))
def test_a_straight_drive_gives_its_bearing_in_any_row_order(bearing_deg, step_m, order):
    direction = np.array([np.sin(np.radians(bearing_deg)), np.cos(np.radians(bearing_deg))])
    tracks = track_of(np.outer(order, direction * step_m), order)
    assert np.abs(wrap(tracks.heading_deg - bearing_deg, 360)).max() < 0.1
    assert set(tracks.first_row) == {order.index(0)}


def test_a_camera_waiting_at_a_light_keeps_its_heading():
    jitter = np.random.default_rng(0).normal(0, 0.3, (40, 2))
    tracks = track_of([(-10, 0), (-5, 0), *jitter, (5, 0), (10, 0)], range(44))
    assert np.abs(tracks.heading_deg - 90).max() < 20


def test_pauses_and_jumps_end_a_sequence():
    tracks = track_of([(0, 0), (5, 0), (10, 0), (10, 5), (500, 0)], [0, 1, 900, 901, 902])
    assert tracks.first_row.tolist() == [0, 0, 2, 2, 4]
    np.testing.assert_allclose(wrap(tracks.heading_deg, 360), [90, 90, 0, 0, np.nan], atol=0.1)


def test_rows_out_of_order_with_no_times_give_no_heading():
    assert np.isnan(track_of([(0, 0), (20, 0), (5, 0), (15, 0), (10, 0)]).heading_deg).all()


def test_a_missing_heading_follows_the_way_the_camera_is_mounted():
    tracks = track_of([(0, 0), (5, 0), (10, 0)], heading_deg=[180, np.nan, 180])
    np.testing.assert_allclose(tracks.heading_deg, 180, atol=0.1)


def test_a_folder_with_subfolders_and_strays(tmp_path):
    drive = {f"east/IMG_{k}.JPG": photo(lon_lat(5 * k, 0), gpano={**SPHERE, "PoseHeadingDegrees": 0}) for k in (9, 10)}
    rows, skipped = from_photos(
        tmp_path,
        {
            **drive,
            "other/IMG_9.jpg": photo(lon_lat(52, 0)),
            "other/IMG_9.jpeg": photo((-70.65, -33.45), gps={GPS.GPSImgDirection: 12.5}),
            **{"indoors.jpg": photo(), "cut.jpg": photo(lon_lat(0, 0))[:40], "phone.heic": b""},
            **{"Thumbs.db": b"", "notes.txt": b"", "east/._IMG_9.JPG": b"", ".thumbnails/a.jpg": photo((1, 1))},
        },
    )
    assert rows.index.tolist() == ["east/IMG_9", "east/IMG_10", "other/IMG_9.jpeg", "other/IMG_9.jpg"]
    np.testing.assert_allclose(rows["heading_deg"], [90, 90, 12.5, np.nan], atol=0.1)
    np.testing.assert_allclose(rows.loc["other/IMG_9.jpeg", ["lon", "lat"]].tolist(), [-70.65, -33.45])
    assert rows["heading_from_track"].tolist() == [True, True, False, False] and rows["sequence"].nunique() == 3
    assert sorted(skipped.index) == ["cut", "indoors", "phone"] and "no GPS position" in skipped["indoors"]


@pytest.mark.parametrize("as_elements", [False, True])
def test_a_cropped_panorama_that_was_resized(tmp_path, as_elements):
    sizes = {"FullPanoWidth": 8000, "FullPanoHeight": 4000, "CroppedAreaImageWidth": 4000}
    sizes |= {"CroppedAreaImageHeight": 1000, "CroppedAreaLeft": 0, "CroppedAreaTop": 1200}
    tags = {f"{name}Pixels": value for name, value in sizes.items()}
    tags |= {**SPHERE, "PoseHeadingDegrees": 33.5, "PosePitchDegrees": -2, "PoseRollDegrees": 1}
    files = {
        "a.jpg": photo((4, 52), size=(200, 50), gpano=tags, as_elements=as_elements, gps={GPS.GPSImgDirection: 99}),
        "band.jpg": photo((5, 52), size=(200, 50), gpano=SPHERE),
        "cut_again.jpg": photo((4, 52), size=(200, 80), gpano=tags),
    }
    rows, skipped = from_photos(tmp_path, files)
    assert rows.loc["a", [*CROP, "heading_deg", "pitch_deg", "roll_deg"]].tolist() == [0, 0.3, 0.5, 0.25, 33.5, -2, 1]
    assert rows.loc["band", CROP].tolist() == [0, 0.25, 1, 0.5]
    assert "cropped or stretched" in skipped["cut_again"]


def test_the_lens_of_an_untagged_picture(tmp_path):
    files = {
        "camera.jpg": photo((4, 52), size=(90, 60), shot={Base.FocalLengthIn35mmFilm: 27}),
        "phone.jpg": photo((4, 52), shot={Base.FocalLengthIn35mmFilm: 27}),
        "sphere.jpg": photo((4, 52), shot={Base.FocalLengthIn35mmFilm: 15}),
    }
    rows, _ = from_photos(tmp_path, files)
    assert rows["projection"].tolist() == ["perspective", "perspective", "equirectangular"]
    assert rows.loc["camera", "focal_norm"] == pytest.approx(27 / 36)


def test_time_orders_photos_and_degrees_may_be_decimal(tmp_path):
    def shot(north_m, fraction):
        position = {GPS.GPSLatitude: (lon_lat(0, north_m)[1], 0, 0)}
        return photo((4.88, 52), time="2024:02:13 13:30:00", gps=position, shot={Base.SubsecTimeOriginal: fraction})

    rows, _ = from_photos(tmp_path, {"a.jpg": shot(0, "9"), "b.jpg": shot(8, "15")})
    np.testing.assert_allclose(rows["heading_deg"], 180, atol=0.1)
    assert rows.loc["a", "lat"] == pytest.approx(52.37)


def test_a_folder_with_nothing_usable_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no photos"):
        read_images(tmp_path)
    with pytest.raises(InputError, match="no usable image: a: no GPS position"):
        from_photos(tmp_path, {"a.jpg": photo()})


@needs_shared
def test_real_photos_agree_with_their_table():
    photos, table = (
        read_images(SHARED / "real/france" / name).rows.set_index("image_id").sort_index()
        for name in ("images", "cameras.csv")
    )
    np.testing.assert_allclose(photos[["lon", "lat"]], table[["lon", "lat"]], atol=1e-7)
    turned_deg = wrap(photos["heading_deg"] - table["heading_deg"], 360).abs()
    assert turned_deg[~photos["heading_from_track"]].max() < 0.01 and turned_deg.max() < 8
    assert photos["sequence"].factorize()[0].tolist() == table["sequence"].factorize()[0].tolist()


def test_linked_photos_and_a_linked_folder(tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo((4, 52)))
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen" / "b.jpg").symlink_to(tmp_path / "a.jpg")
    (tmp_path / "link").symlink_to(tmp_path / "chosen")
    assert read_images(tmp_path / "link").rows["image_id"].tolist() == ["b"]
