import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

from streetbuild.cli import app
from streetbuild.commands.fetch import fetch
from streetbuild.errors import InputError, StreetbuildError
from streetbuild.geometry.camera import wrap
from streetbuild.io import storage
from streetbuild.io.footprints import read_footprints
from streetbuild.io.images import read_images
from streetbuild.io.vectors import credits_of
from streetbuild.sources import mapillary, overture, panoramax, service
from tests.io.samples import HERE, SHARED, houses, lon_lat, needs_shared, photo
from tests.io.servers import s3_bucket
from tests.sources.services import GONE, RATE_LIMIT, RELEASES, TOKEN, Services, fault, running, write_overture

AREA = (*lon_lat(-20, -30), *lon_lat(120, 40))
BOTH = pytest.mark.parametrize("imagery", ["mapillary", "panoramax"])


def drive(name, *, year=2024, step_m=6, north_m=0, count=16, **more):
    frames = [
        {"image_id": f"{name}{k}", "sequence": name, "captured_at": f"{year}-06-01T10:{k // 60:02d}:{k % 60:02d}Z"}
        | dict(zip(("lon", "lat"), lon_lat(k * step_m, north_m), strict=True))
        for k in range(count)
    ]
    return [frame | {"heading_deg": 90.0, "projection": "equirectangular"} | more for frame in frames]


@pytest.fixture(autouse=True)
def services(tmp_path, monkeypatch):
    """Every test has the stand-ins, so that none can reach a real service."""
    lines = HERE.shapes_to_lon_lat(np.array([shapely.LineString([(0, y), (100, y)]) for y in (0, 5, -9)]))
    kinds = {"subtype": ["road", "road", "rail"], "class": ["residential", "footway", "tram"]}
    buildings = houses(40).assign(is_underground=[True, False, *[None] * 38], height=9.5)
    write_overture(tmp_path / "overture", buildings, gpd.GeoDataFrame(kinds, geometry=lines, crs=4326))
    services = Services(drive("a", pitch_deg=2.0, roll_deg=-3.0), lambda _: photo())
    services.pauses_s = []
    monkeypatch.setattr(service, "sleep", services.pauses_s.append)
    monkeypatch.setattr(storage, "RETRY_PAUSE_S", 0)
    with running(services, tmp_path / "overture") as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield services


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def offer(services, *drives):
    services.frames = {frame["image_id"]: frame for frames in drives for frame in frames}


def fetched(out, **options):
    fetch(area=AREA, out=out, **options)
    return read_images(f"{out}/images.parquet").rows


@BOTH
def test_a_box_becomes_the_tables_that_run_reads(services, out, imagery):
    rows = fetched(out, imagery=imagery)
    truth = pd.DataFrame(services.frames.values()).set_index("image_id").loc[rows["image_id"]]
    pose = ["lon", "lat", "heading_deg", "pitch_deg", "roll_deg"]
    assert len(rows) == 16 and set(rows["sequence"]) == {"a"} and set(rows["projection"]) == {"equirectangular"}
    np.testing.assert_allclose(rows[pose], truth[pose], atol=1e-7)
    assert rows["captured_at"].tolist() == pd.to_datetime(truth["captured_at"]).tolist()
    assert {storage.read_bytes(file) for file in rows["file"]} == {photo()}
    licence = {"mapillary": "Mapillary, CC BY-SA 4.0", "panoramax": "Panoramax, etalab-2.0"}[imagery]
    assert set(rows["credit"]) == {f"mapper ({licence})"}
    assert {query["size"] for _, query, _ in services.asked("/pictures")} <= {"hd", "thumb_original_url"}

    assert sorted(read_footprints(out / "footprints.parquet")["building_id"])[:2] == [
        "008",
        "009",
    ]  # 007 is underground
    assert len(read_footprints(out / "footprints.parquet")) in (11, 12)  # the twelfth begins on the box's edge
    assert gpd.read_parquet(out / "streets.parquet")["class"].tolist() == ["residential"]
    assert credits_of(out / "footprints.parquet", kind="polygon") == [overture.CREDIT]
    assert json.loads((out / "fetch.json").read_text())["release"] == RELEASES[-1]


@BOTH
def test_a_silently_capped_search_misses_nothing(services, out, imagery, monkeypatch):
    monkeypatch.setattr(mapillary, "LIMIT", 25)
    monkeypatch.setattr(panoramax, "LIMIT", 25)
    offer(services, drive("a", step_m=1, count=100))
    assert fetch(area=AREA, out=out, imagery=imagery)["counts"]["listed"] == 100


def test_a_pile_that_cannot_be_listed_is_reported(services, out, monkeypatch):
    monkeypatch.setattr(mapillary, "LIMIT", 25)
    offer(services, drive("a", step_m=0, count=30))
    fetch(area=AREA, out=out)
    assert "more frames here than it will list" in (out / "skipped.csv").read_text()


def test_a_box_that_overloads_the_server_is_split(services, out):
    def too_wide(path, query):
        west, _, east, _ = map(float, query.get("bbox", "0,0,0,0").split(","))
        return fault(500, 1, "Please reduce the amount of data") if east - west > 1e-3 else None

    services.interrupt = too_wide
    assert len(fetched(out)) == 16


def test_rate_limits_are_waited_out(services, out):
    refusals = [RATE_LIMIT] * 4 + [(429, b"", {"Retry-After": "45"})]
    services.interrupt = lambda path, _: refusals.pop(0) if refusals and path.endswith("/images") else None
    assert len(fetched(out)) == 16
    assert services.pauses_s == [1, 2, 4, 8, 45]


def test_expired_addresses_are_asked_for_again(services, out):
    services.expired_addresses = 1
    assert len(fetched(out)) == 16


def test_the_token_goes_only_to_mapillary_and_into_no_file(services, out):
    fetched(out, imagery="mapillary,panoramax")
    assert {path.split("/")[1] for path, _, authorization in services.requests if authorization} == {"mapillary"}
    assert not any(TOKEN.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_a_bad_token_is_never_taken_for_an_empty_street(out, monkeypatch):
    for token, cause in (("", "needs a client token"), ("wrong", "refused the token")):
        monkeypatch.setenv("MAPILLARY_TOKEN", token)
        with pytest.raises(InputError, match=cause):
            fetch(area=AREA, out=out)
    monkeypatch.setenv("MAPILLARY_TOKEN", TOKEN)
    assert len(fetched(out)) == 16


@pytest.mark.parametrize("reply", [(200, b"<html>Log in</html>"), (200, b"{}"), (500, b""), (503, b""), RATE_LIMIT])
def test_a_doubtful_reply_stops_the_fetch_and_is_not_remembered(services, out, reply):
    services.interrupt = lambda path, _: reply if path.endswith("/images") else None
    with pytest.raises(StreetbuildError, match="answered"):
        fetch(area=AREA, out=out)
    assert len(services.requests) < 20
    services.interrupt = lambda *_: None
    assert len(fetched(out)) == 16


def test_an_oversized_reply_is_refused(out, monkeypatch):
    monkeypatch.setattr(service, "MAX_REPLY_BYTES", 20)
    with pytest.raises(StreetbuildError, match="larger than"):
        fetch(area=AREA, out=out)


def test_an_interrupted_fetch_resumes(services, out):
    services.interrupt = lambda path, _: RATE_LIMIT if path == "/mapillary/a15" else None
    with pytest.raises(StreetbuildError, match="run the same command later"):
        fetch(area=AREA, out=out)
    services.interrupt, services.requests = lambda *_: None, []
    assert len(fetched(out)) == 16
    assert [request[0] for request in services.requests] == ["/mapillary/a15", "/pictures/a15"]


def test_pictures_that_cannot_be_had_are_listed_and_tried_again(services, out):
    trouble = {"/mapillary/a1": GONE, "/pictures/a2": (200, b"<html>"), "/pictures/a3": (200, photo()[:-20])}
    services.interrupt = lambda path, _: trouble.get(path)
    assert len(fetched(out)) == 13
    assert pd.read_csv(out / "skipped.csv")["item"].tolist() == ["a1", "a2", "a3"]
    trouble.clear()
    assert len(fetched(out)) == 16


def test_a_service_cannot_name_our_files(services, out, tmp_path):
    (tmp_path / "private.jpg").write_bytes(photo())
    first, second = (services._item(frame) for frame in drive("a", count=2, step_m=30))
    first["id"], second["assets"]["hd"]["href"] = "../../outside", str(tmp_path / "private.jpg")
    services.interrupt = lambda path, _: {"features": [first, second]} if "search" in path else None
    with pytest.raises(StreetbuildError, match="none of the 1 pictures"):
        fetch(area=AREA, out=out, imagery="panoramax")
    assert [path.name for path in tmp_path.rglob("*.jpg")] == ["private.jpg"]


def test_frames_without_a_computed_pose_keep_their_raw_one(services, out):
    offer(services, drive("a", projection="perspective", heading_deg=10.0, focal_norm=0.85))
    rows = fetched(out)
    assert rows["heading_from_track"].all() and set(rows["heading_deg"]) == {10}
    assert rows[["pitch_deg", "focal_norm"]].isna().all(axis=None)


def test_thinning_keeps_one_good_drive(services, out):
    offer(
        services,
        drive("new", step_m=1.1, count=100),
        drive("old", year=2019, north_m=2),
        drive("flat", year=2025, north_m=1, projection="perspective", heading_deg=0.0),
        drive("far", year=2026, north_m=-28),
    )
    rows = fetched(out)
    east_m = np.sort(HERE.to_metres(rows[["lon", "lat"]].to_numpy())[:, 0])
    assert set(rows["sequence"]) == {"new"} and east_m[0] < 6 and east_m[-1] > 100
    assert 5 <= np.diff(east_m).min() <= np.diff(east_m).max() < 6


def test_photos_that_face_away_are_left_and_filters_apply(services, out):
    flat = {"projection": "perspective", "focal_norm": 1.0}
    offer(services, drive("to", heading_deg=1.0, **flat), drive("away", year=2025, heading_deg=180.0, **flat))
    assert set(fetched(out)["sequence"]) == {"to"}
    for options in ({"since": "2025"}, {"panoramas_only": True}):
        assert fetch(area=AREA, out=out, **options)["counts"]["images"] == 0


def test_own_footprints_and_a_polygon(services, out, tmp_path):
    houses(2).to_crs(28992).to_file(tmp_path / "mine.gpkg")
    gpd.GeoSeries([shapely.box(*AREA)], crs=4326).to_file(tmp_path / "area.geojson")
    record = fetch(area=tmp_path / "area.geojson", out=out, footprints=tmp_path / "mine.gpkg")
    assert 3 <= record["counts"]["images"] <= 7 and not services.asked("/overture")


def test_mistakes_are_refused_before_anything_is_downloaded(services, out):
    for options, cause in (
        ({"area": "0,40,10,50"}, "over the limit of 2,500"),
        ({"area": "-180,-90,180,90"}, "over the limit of 2,500"),
        ({"imagery": "google"}, "mapillary, panoramax or none"),
        ({"since": "June"}, "--since is a date"),
        ({"release": RELEASES[0]}, "no release 2026-05-20.0"),
        ({"max_images": 10}, "needs 16 pictures"),
        ({"area": "4.88,52.37,4.881,52.371"}, "another area"),
        ({"area": "52.37,4.88,52.371,4.881", "out": out / "swapped"}, "no building in the area"),
    ):
        with pytest.raises(InputError, match=cause):
            fetch(**{"area": AREA, "out": out, **options})
    assert not services.asked("/pictures")


def test_a_users_own_files_are_not_overwritten(out):
    storage.write_bytes(out / "footprints.parquet", b"mine")
    with pytest.raises(InputError, match="that fetch did not write"):
        fetch(area=AREA, out=out)
    assert (out / "footprints.parquet").read_bytes() == b"mine"


def test_the_command_fetches_to_s3(monkeypatch):
    with s3_bucket(monkeypatch) as bucket:
        result = CliRunner().invoke(app, ["fetch", "--area", ",".join(map(str, AREA)), "--out", f"{bucket}/town"])
        assert f"--images {bucket}/town/images.parquet" in result.output, result.exception
        assert storage.read_bytes(read_images(f"{bucket}/town/images.parquet").rows["file"][0]) == photo()


def test_overtures_bucket_is_read_without_the_users_endpoint_or_keys(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    store, _ = storage.filesystem(overture.RELEASES)  # connects only when used
    assert store.anon and store.endpoint_url == "https://s3.us-west-2.amazonaws.com"


def test_a_cropped_panoramax_panorama():
    interior = {"visible_area": [2000, 1000, 0, 600], "sensor_array_dimensions": [8000, 4000]}
    frame = panoramax.frame_of({"id": "a", "properties": {"pers:interior_orientation": interior}})
    assert (frame.crop_left, frame.crop_top, frame.crop_width, frame.crop_height) == (0.25, 0.25, 0.75, 0.6)


@needs_shared
def test_recorded_mapillary_replies(services, out):
    records = [json.loads(path.read_text()) for path in SHARED.glob("formats/mapillary/image_[0-9]*.json")]
    frames = [mapillary.frame_of(record) for record in records]
    for frame, record in zip(frames, records, strict=True):
        assert abs(wrap(frame.heading_deg - record["computed_compass_angle"], 360)) < 1e-3
    assert sum(np.isnan(frame.pitch_deg) and np.isnan(frame.focal_norm) for frame in frames) == 3

    refusals = [
        (403, (SHARED / f"formats/mapillary/error_{name}.json").read_bytes())
        for name in ("rate_limit", "invalid_token")
    ]
    services.interrupt = lambda path, _: refusals.pop(0) if path.endswith("/images") else None
    with pytest.raises(InputError, match="refused the token"):
        fetch(area=AREA, out=out)
    assert services.pauses_s == [1]
