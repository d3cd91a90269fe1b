"""Which footprint a region of a panorama shows, found by casting rays."""

from dataclasses import replace

import numpy as np
import shapely

from streetbuild.geometry.faces import walls_of
from streetbuild.geometry.frame import LocalFrame
from streetbuild.geometry.visibility import look
from streetbuild.networks.tbff import LOCATION
from streetbuild.perception.band import WIDTH
from streetbuild.training.samples import Samples
from streetbuild.training.sources import Run

REACH_M = 120.0


def building_hit(building: np.ndarray, range_m: np.ndarray, x_left: float, x_right: float) -> tuple[int, float]:
    """The building under a region's middle ray; failing that, the one that most of its rays meet, a degree apart.

    `building` and `range_m` say what each column round the panorama meets (-1: nothing). The region's ends are shares
    of the panorama's width, both from its left edge. The result is the building, or -1, and the range to it.
    """
    for shares in (np.array([(x_left + x_right) / 2]), np.arange(x_left, x_right, 1 / 360)):
        columns = (shares * len(building)).astype(int) % len(building)
        columns = columns[building[columns] >= 0]
        if len(columns):
            hits = np.bincount(building[columns])[building[columns]]
            chosen = columns[np.lexsort((range_m[columns], -hits))[0]]
            return int(building[chosen]), float(range_m[chosen])
    return -1, np.nan


def matched_by_rays(samples: Samples, run: Run) -> Samples:
    """Each sample, given to the footprint that its region's rays meet. `prompted` says whether that was its view's."""
    cameras = run.cameras.set_index("image_id")
    x_left, x_from_right = (samples.numbers[:, LOCATION.index(name)] for name in ("x_left", "x_from_right"))
    ids, ranges_m = np.full(len(samples), None, object), np.full(len(samples), np.nan)
    for image_id, rows in samples.table.groupby("image_id").indices.items():
        camera = cameras.loc[image_id]
        frame = LocalFrame(camera["lon"], camera["lat"])
        around = frame.shapes_to_lon_lat(shapely.box(-REACH_M, -REACH_M, REACH_M, REACH_M))
        near = run.footprints.iloc[run.footprints.sindex.query(around)]
        if near.empty:
            continue
        walls = walls_of(frame.shapes_to_metres(near.geometry.to_numpy()))
        sight = look(walls, np.zeros(2), np.radians(camera["heading_deg"]), WIDTH, REACH_M)
        building, names = np.append(walls.edges.building, -1)[sight.edge], [*near["building_id"], None]
        for row in rows:
            hit, ranges_m[row] = building_hit(building, sight.range_m, x_left[row], 1 - x_from_right[row])
            ids[row] = names[hit]
    prompted = samples.table["building_id"] == ids
    table = samples.table.assign(
        building_id=ids,
        range_m=ranges_m,
        prompted=prompted,
        rank=samples.table["rank"].where(prompted, samples.table["rank"].max() + 1),
        camera_height_m=samples.table["image_id"].map(cameras["camera_height_m"]),
    )
    return replace(samples, table=table)
