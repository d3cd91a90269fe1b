"""Against what FEMA's FAST computed, and against the published tables."""

import numpy as np
import pandas as pd
import pytest
import rasterio

from streetbuild.columns import FOUNDATIONS
from streetbuild.flood.curves import hazus_curves
from streetbuild.flood.hazus import OCCUPANCIES
from tests.flood.grids import write_grid
from tests.flood.town import FOOT_M, SHARED, assess, fast_rows, needs_shared

pytestmark = needs_shared
MINOT = SHARED / "oracle_minot"


@pytest.mark.parametrize(("unit", "tolerance"), [("ft", 0.005), ("m", 1)])
@pytest.mark.parametrize(
    ("buildings", "zone", "expected"),
    [
        ("ND_Minot_UDF", None, "minot_riverine"),
        ("allclasses_UDF_synthetic", "riverine", "allclasses_riverine"),
        ("allclasses_UDF_synthetic", "coastal_a", "allclasses_coastalA"),
        ("allclasses_UDF_synthetic", "coastal_v", "allclasses_coastalV"),
    ],
)
def test_losses_match_fast(tmp_path, buildings, zone, expected, unit, tolerance):
    grid = MINOT / "depth_ft_synthetic.tif"
    if unit == "m":
        with rasterio.open(grid) as feet:
            metres = (feet.read(1, masked=True).astype(float) * FOOT_M).filled(-9999)
            grid = write_grid(tmp_path / "metres.tif", metres, crs=feet.crs, transform=feet.transform)
    ours = assess(tmp_path, MINOT / f"{buildings}.csv", depth={100: grid}, depth_unit=unit, zone=zone).losses
    fast = pd.read_csv(MINOT / f"fast_{expected}.csv", dtype={"FltyId": str}).sort_values("FltyId")
    assert ours.building_id.tolist() == fast.FltyId.tolist()
    np.testing.assert_allclose(ours.structure_loss, fast.BldgLossUSD, rtol=0, atol=tolerance)
    np.testing.assert_allclose(ours.contents_loss, fast.ContentLossUSD, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("part", "name"), [(0, "flBldgStrucDmgFn"), (1, "flBldgContDmgFunc")])
def test_every_default_curve_is_femas(part, name):
    curves = hazus_curves()
    ids = np.unique(curves.choice[: len(OCCUPANCIES), :-1, : len(FOUNDATIONS), :-1, part])
    published = pd.read_csv(SHARED / "hazus61_tables" / f"{name}.csv", index_col=0).filter(regex="^ft")
    np.testing.assert_allclose((curves.structure, curves.contents)[part][ids] * 100, published.loc[ids])


def test_national_structure_inventory(tmp_path):
    nsi = pd.read_parquet(SHARED / "nsi" / "denver.parquet").sort_values("fd_id", ignore_index=True)
    transform = rasterio.Affine(1, 0, -105.5, 0, -1, 40)
    surface = write_grid(tmp_path / "level.tif", [[5550]], crs="EPSG:4326", transform=transform)
    losses = assess(tmp_path, SHARED / "nsi" / "denver.parquet", surface={100: surface}, datum="NAVD 88").losses
    np.testing.assert_allclose(losses.depth_m, (5550 - nsi.ground_elv).clip(lower=0) * FOOT_M, atol=1e-9)
    assert (losses.reason == "no usable value").tolist() == (nsi.val_struct == 0).tolist()
    sunk = (nsi.occtype == "RES1-1SWB") & (5550 - nsi.ground_elv > 30)
    assert sunk.any()
    np.testing.assert_allclose(losses.structure_loss[sunk], hazus_curves().structure[704, -1] * nsi.val_struct[sunk])


def test_jrc_curves(tmp_path):
    buildings = fast_rows(4, Occ=["RES1", "RES1", "RES1", "COM1"], FirstFloorHt=[0, 0, 10, 0])
    curves = SHARED / "jrc" / "jrc_curves_raw.csv"
    depths = {100: np.array([0.5, 0, 0.5, 0.5]) / FOOT_M}
    america = assess(tmp_path, buildings, depths, curves=curves, curve_region="North America").losses
    assert america.structure_loss[:3].tolist() == pytest.approx([44_326.9857, 0, 0])
    europe = assess(tmp_path, buildings, depths, curves=curves, curve_region="europe").losses
    assert europe.structure_loss.tolist() == pytest.approx([25_000, 0, 0, 15_000])
    africa = assess(tmp_path, buildings, depths, curves=curves, curve_region="Africa").losses
    assert africa.reason[3] == "no damage curve"
