"""The Hazus class, by a rule on use, storeys and floor area."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

HOMES = ("RES1", "RES3A", "RES3B", "RES3C", "RES3D", "RES3E", "RES3F")
# The floor areas that divide those classes. Past the largest house they follow Hazus's counts of 3, 5, 10, 20 and 50
# dwellings, at about 100 m² each with their share of halls; the first three are moved up to leave room for big houses.
HOME_LIMITS_M2 = (450.0, 500.0, 650.0, 1000.0, 2000.0, 5000.0)
AREA_DOUBT = 0.4  # of the logarithm of the area: dwellings differ in size, and a footprint may include a garage
MOST_HOUSE_STOREYS = 3
# How often a building of the right size is of the class: inventories list flats in house-sized buildings, and call
# many large ones houses, hotels or dormitories.
HOUSE_SHARE, FLATS_SHARE = 0.93, 0.4
RETAIL_SHARE = 0.25  # COM1 stands for all 22 classes that are not homes


def type_of_occupancy(occupancy: pd.Series) -> pd.Series:
    """The building_type that a known Hazus class implies. Hotels, dormitories and nursing homes imply none."""
    kinds = dict.fromkeys(HOMES, "residential") | {"RES2": "mobile_home"}
    return occupancy.map(kinds).astype("str").mask(occupancy.notna() & ~occupancy.str.startswith("RES"), "commercial")


def add_occupancy(buildings: pd.DataFrame) -> None:
    """Fills occupancy, with its confidence and source, where it is not known and building_type is there."""
    rows = buildings[buildings.occupancy.isna() & buildings.building_type.notna()]
    rows = rows[(rows.building_type != "residential") | rows.footprint_area_m2.notna()]
    area_m2 = (rows.footprint_area_m2 * rows.storeys.fillna(1)).to_numpy()
    doubt = AREA_DOUBT + 0.3 * (1 - rows.storeys_confidence.fillna(0).to_numpy())
    below = ndtr(np.log(np.array(HOME_LIMITS_M2) / area_m2[:, None]) / doubt[:, None])
    chances = np.diff(below, axis=1, prepend=0, append=1)
    home = np.searchsorted(HOME_LIMITS_M2, area_m2)
    # A tall building on a small footprint is seldom one household's, whatever its area.
    tall = (rows.storeys > MOST_HOUSE_STOREYS).to_numpy() & (home < HOMES.index("RES3B"))
    home = np.where(tall, HOMES.index("RES3B"), home)
    home_chance = np.where(tall, 0.3, chances[np.arange(len(rows)), home] * np.where(home, FLATS_SHARE, HOUSE_SHARE))

    cases = [(rows.building_type == kind).to_numpy() for kind in ("mobile_home", "commercial")]
    seen = (rows.building_type_source == "imagery") & (
        rows.storeys_source.isin(("imagery", "known")) | np.any(cases, 0)
    )
    buildings.loc[rows.index, "occupancy"] = np.select(cases, ["RES2", "COM1"], np.array(HOMES)[home])
    chance = np.select(cases, [1.0, RETAIL_SHARE], home_chance)
    buildings.loc[rows.index, "occupancy_confidence"] = chance * rows.building_type_confidence
    buildings.loc[rows.index, "occupancy_source"] = np.where(seen, "imagery", "imputed")
