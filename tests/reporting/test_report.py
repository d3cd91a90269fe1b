import json
import re

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from streetbuild import columns
from streetbuild.cli import app
from streetbuild.commands.report import report
from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.geoparquet import conform, write_geoparquet
from streetbuild.reporting.doubts import measurement_doubts
from streetbuild.reporting.fields import ATTRIBUTES
from streetbuild.reporting.tally import Tally
from tests.io.samples import lon_lat
from tests.io.servers import s3_bucket
from tests.reporting.runs import IDS, MARKUP, buildings, write_loss, write_run


def data_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', storage.read_bytes(path).decode())[1])


def test_the_counts_are_those_of_the_run(tmp_path):
    data = data_of(report(run=write_run(tmp_path / "run"), loss=write_loss(tmp_path / "loss")))
    assert data["statuses"] == {"seen": 3, "no_imagery": 1, "occluded": 1}
    assert data["sources"]["height_m"] == {"imagery": 3, "imputed": 2}
    assert data["annual_loss"] == [1734, 867, 3468]
    assert data["skipped"] == {"count": 1, "listed": [[MARKUP, "no position"]]}
    assert (data["image_credits"], data["map_credits"]) == ([[MARKUP, 1]], ["The town's survey"])
    assert data["alignment"]["median_m"] == 3
    assert str(tmp_path) not in json.dumps(data)


def test_pictures_that_have_moved(tmp_path):
    run = write_run(tmp_path / "run")
    (run / "street.png").rename(tmp_path / "street.png")
    facades = data_of(report(run=run))["facades"]
    assert len(facades) == 3 and all("has moved" in facade["missing"] for facade in facades.values())
    (tmp_path / "images.csv").write_text("file,lon,lat\nstreet.png,4.88,52.37\n")
    assert "picture" in data_of(report(run=run, images=tmp_path / "images.csv"))["facades"]["009"]


def test_doubtful_buildings_get_the_pictures_first(tmp_path):
    assert list(data_of(report(run=write_run(tmp_path), max_pictures=1))["facades"]) == [MARKUP]
    assert data_of(report(run=tmp_path, max_pictures=0))["facades"] == {}


def test_blocks_sum_up_their_buildings(tmp_path):
    data = data_of(report(run=write_loss(write_run(tmp_path)), max_buildings=4))
    blocks = pd.DataFrame(data["blocks"]["columns"], data["blocks"]["ids"])
    wanted = ["buildings", "height_m", "foundation_type", "annual_loss"]
    assert blocks.loc["west", wanted].tolist() == [3, 6.77, "crawl", 1334]
    assert sum(data["statuses"].values()) == 5 and data["cameras"] is None


def test_an_area_of_a_run_on_s3(tmp_path, monkeypatch):
    write_loss(write_run(tmp_path))
    with s3_bucket(monkeypatch) as bucket:
        for name in storage.files_below(tmp_path):
            storage.write_bytes(f"{bucket}/run/{name}", (tmp_path / name).read_bytes())
        area = ",".join(map(str, (*lon_lat(29, 5), *lon_lat(60, 30))))
        result = CliRunner().invoke(app, ["report", f"{bucket}/run", "--area", area])
        assert result.output == f"Open {bucket}/run/report.html\n", result.exception
        data = data_of(f"{bucket}/run/report.html")
    assert sorted(data["buildings"]["ids"]) == sorted(IDS[3:]) and data["annual_loss"][0] == 400
    assert "picture" in data["facades"][MARKUP]  # its camera stands outside the area


@pytest.mark.parametrize("max_buildings", [0, 100])
def test_rows_with_no_shape_and_no_values(tmp_path, max_buildings):
    table = buildings()[:2][["building_id", "geometry"]].assign(status="invalid_geometry")
    table = table.set_geometry([None, shapely.Point(4, 52)], crs=4326)
    write_geoparquet(conform(table, columns.BUILDINGS), tmp_path / "buildings" / "0.parquet")
    assert data_of(report(run=tmp_path, max_buildings=max_buildings))["statuses"] == {"invalid_geometry": 2}


def test_mistakes_are_refused_by_cause(tmp_path):
    run = write_run(tmp_path / "run")
    for options, cause in (
        ({"run": tmp_path / "absent"}, "has no buildings/"),
        ({"loss": tmp_path}, "has no risk/"),
        ({"loss": write_loss(tmp_path / "other", list("abcde"))}, "losses of other buildings"),
        ({"out": run / "run.json"}, "ends in .html"),
        ({"area": "10,10,11,11"}, "no building in the area"),
    ):
        with pytest.raises(InputError, match=cause):
            report(**{"run": run, **options})


def test_only_measured_contradictions_are_doubted():
    table = buildings().assign(storeys=[9, 9, 2, 2, 9], position_ambiguous=False, n_views=4)
    table.loc[2, "height_m"] = 4
    doubts = measurement_doubts(conform(table, columns.BUILDINGS))
    assert doubts[["building_id", "reason"]].to_numpy().tolist() == [
        ["009", "its eaves are above its roof"],
        ["__proto__", "its storeys do not fit its height"],
    ]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(-100, 30_000), min_size=1, max_size=150))
def test_a_histogram_puts_each_value_in_its_bar(centimetres):
    tally = Tally()
    for half in (centimetres[::2], centimetres[1::2]):
        tally.add(pd.DataFrame({"height_m": np.array(half) / 100}), ATTRIBUTES)
    chart = tally.histogram(ATTRIBUTES[0])
    edges = [*(round(start * 100) for start, _ in chart["bins"]), np.inf]
    assert [bar.total() for _, bar in chart["bins"]] == np.histogram(centimetres, edges)[0].tolist()
    assert sum(bar.total() for _, bar in chart["bins"]) == len(centimetres) and len(edges) <= 19
