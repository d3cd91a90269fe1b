"""Imputation's accuracy and speed. The figures are in docs/imputation.md.

python benchmarks/imputation.py accuracy ../shared/data/real/fort_myers
python benchmarks/imputation.py speed
"""

import argparse
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import KMeans

from streetbuild.imputation.complete import complete
from streetbuild.imputation.ground import GROUND
from streetbuild.imputation.rules import FLOOR, FOUNDATION
from streetbuild.io.known import match_known, read_known


def report(title: str, found: pd.DataFrame, truth: pd.DataFrame) -> None:
    found, figures = found.set_index("building_id"), []
    for name in (FLOOR, GROUND, FOUNDATION):
        true = truth.set_index("building_id").reindex(columns=[name])[name].dropna()
        got = found.reindex(true.index)
        got = got[got[f"{name}_source"] == "imputed"]
        if got.empty:
            continue
        figures.append(f"{name}: {len(got)} of {len(true)}")
        true = true[got.index]
        if name == FOUNDATION:
            figures.append(f"right {(got[name] == true).mean():.3f}, confidence {got[f'{name}_confidence'].mean():.3f}")
        else:
            low, high = got[f"{name}_low"], got[f"{name}_high"]
            figures.append(f"MAE {(got[name] - true).abs().mean():.3f} m, inside {true.between(low, high).mean():.3f}")
            figures.append(f"median width {(high - low).median():.2f} m")
    print(f"{title:34}", "; ".join(figures))


def accuracy(scene: Path, against_truth: bool) -> None:
    footprints = gpd.read_parquet(scene / "footprints.parquet").to_crs(4326)
    known = match_known(read_known(scene / "known.csv"), [footprints]).rows
    centres = shapely.get_coordinates(
        shapely.centroid(footprints.set_index("building_id").geometry[known.building_id].to_numpy())
    )
    random = np.random.default_rng(0)
    fifths = random.permutation(len(known)) % 5
    districts = KMeans(15, random_state=0).fit_predict(centres) % 5

    def left_out(folds: np.ndarray, hidden: list[str], most: int = len(known)) -> pd.DataFrame:
        found = []
        for fold in range(5):
            rows = known.copy()
            rows.loc[~rows.index.isin(random.permutation(np.flatnonzero(folds != fold))[:most]), hidden] = np.nan
            found.append(complete(footprints, known.building_id[folds == fold], known=rows).buildings)
        return pd.concat(found)

    report("known.csv, a fifth left out", left_out(fifths, [FLOOR, FOUNDATION]), known)
    report("whole districts left out", left_out(districts, [FLOOR, FOUNDATION]), known)
    report("learning from 100 buildings", left_out(fifths, [FLOOR, FOUNDATION], 100), known)
    report("learning from 10 buildings", left_out(fifths, [FLOOR, FOUNDATION], 10), known)
    report("its own foundation known", left_out(fifths, [FLOOR]), known)
    report("its own floor known", left_out(fifths, [FOUNDATION]), known)
    gaps = footprints.assign(**{GROUND: footprints[GROUND].mask(random.uniform(size=len(footprints)) < 0.2)})
    report(
        "a fifth of the ground left out", complete(gaps, gaps.building_id).buildings, footprints[gaps[GROUND].isna()]
    )
    if against_truth:
        truth = pd.read_csv(scene / "truth/buildings.csv", dtype={"building_id": str})
        report("truth/buildings.csv", complete(footprints, footprints.building_id, known=known).buildings, truth)


def town(count: int, measured: list[str]) -> gpd.GeoDataFrame:
    """Houses 20 m apart, from the middle outwards, half of them measured."""
    random = np.random.default_rng(0)
    cells = np.array(np.divmod(np.arange(count), round(count**0.5)))
    lon, lat = cells[:, np.argsort(np.abs(cells - cells.mean()).max(axis=0))] * 0.0002
    length, width = random.uniform(7e-5, 15e-5, (2, count))
    storeys, floor_m = random.integers(1, 4, count), random.choice([0.2, 2.5], count) + random.uniform(0, 0.5, count)
    values = {
        FLOOR: floor_m,
        FOUNDATION: np.where(floor_m > 1, "pier", "slab"),
        "storeys": storeys,
        "eave_height_m": floor_m + 3 * storeys,
        "height_m": floor_m + 3 * storeys + 2,
        "building_type": random.choice(["residential", "commercial"], count),
    }
    seen = pd.DataFrame(values)[measured].where(pd.Series(random.uniform(size=count) < 0.5), axis=0)
    facts = {"building_id": np.arange(count).astype(str), "year_built": random.integers(1950, 2020, count)}
    return gpd.GeoDataFrame(seen.assign(**facts), geometry=shapely.box(lon, lat, lon + length, lat + width), crs=4326)


def speed() -> None:
    everything = [FLOOR, FOUNDATION, "storeys", "eave_height_m", "height_m", "building_type"]
    for owned, around in ((30, 30), (2500, 22_500), (40_000, 120_000)):
        for measured in (everything, everything[:2], []):
            buildings = town(around, measured)
            start = time.process_time()
            complete(buildings, buildings.building_id[:owned])
            seconds = time.process_time() - start
            print(
                f"{owned:6} of {around:6} buildings, {len(measured)} attributes: "
                f"{seconds:5.2f} core-s, {seconds / owned * 1e6 / 60:6.1f} core-minutes a million"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("scene", nargs="?", type=Path)
    parser.add_argument("--truth", action="store_true", help="also score against the scene's truth/")
    arguments = parser.parse_args()
    accuracy(arguments.scene, arguments.truth) if arguments.what == "accuracy" else speed()
