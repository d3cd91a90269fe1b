"""Simulated streets observed through their exact labels, so that geometry is tested apart from the network."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import shapely

from streetbuild.classes import Pixel
from streetbuild.geometry.frame import LocalFrame
from streetbuild.perception.band import WIDTH
from streetbuild.perception.facades import find_facades
from streetbuild.perception.observation import Observation
from streetbuild.perception.openings import read_openings
from streetbuild.perception.profile import read_ends, read_profile
from streetbuild.simulation.drive import drive
from streetbuild.simulation.render import render
from streetbuild.simulation.scene import TRUTH
from streetbuild.simulation.street import make_street
from streetbuild.training.street.examples import BAND_ROWS, simulated_example

FRAME = LocalFrame(-90.0, 29.6)


@dataclass(frozen=True)
class ExactStreet:
    footprints: pd.DataFrame
    cameras: pd.DataFrame  # the true poses
    observations: dict
    truth: pd.DataFrame

    def reported(self, east_m=0.0, north_m=0.0, turn_deg=0.0, jitter_m=0.0):
        """The image table with an error planted in it."""
        noise_m = np.random.default_rng(0).normal(0, jitter_m, (len(self.cameras), 2))
        lon, lat = FRAME.to_lon_lat(metres(self.cameras) + noise_m + [east_m, north_m]).T
        table = self.cameras.assign(lon=lon, lat=lat, heading_deg=self.cameras.heading_deg + turn_deg)
        return table.drop(columns=["camera_height_m", "position_sd_m"])

    def errors_m(self, cameras):
        true = self.cameras.set_index("image_id").loc[cameras.image_id]
        return np.hypot(*(metres(cameras) - metres(true)).T)


def metres(cameras):
    return FRAME.to_metres(cameras[["lon", "lat"]].to_numpy())


def observed(rendering):
    def halved(maps):
        return sum(maps[..., row::2, column::2].astype(np.float32) for row in (0, 1) for column in (0, 1)) / 4

    classes = halved(rendering.classes == np.arange(len(Pixel), dtype=np.uint8)[:, None, None])
    profile, ends = read_profile(classes), read_ends(classes, halved(simulated_example(rendering).ends))
    found = profile, ends, read_openings(classes), find_facades(profile, ends)
    return Observation(WIDTH, WIDTH // 2, "equirectangular", 0.0, 0.0, *found)


@cache
def exact_street(seed, kind, length_m=80, one_sided=False):
    street = make_street(seed, kind, length_m=length_m, one_sided=one_sided)
    poses = [replace(pose, pitch_deg=0, roll_deg=0) for pose in drive(street, seed, spacing_m=9).true]
    names = [f"b{index:03}" for index in range(len(street.buildings))]
    shapes = [shapely.Polygon(FRAME.to_lon_lat(building.footprint)) for building in street.buildings]
    cameras = pd.DataFrame(poses).assign(sequence="drive", position_sd_m=0.1, position_ambiguous=False)
    cameras[["lon", "lat"]] = FRAME.to_lon_lat(cameras[["east_m", "north_m"]].to_numpy())
    cameras["image_id"] = [f"p{index:03}" for index in cameras.index]
    renderings = (render(street, pose, width=WIDTH, rows=BAND_ROWS) for pose in poses)
    truth = {
        name: {column: getattr(building, column) for column in TRUTH}
        for name, building in zip(names, street.buildings, strict=True)
        if building.fronts_street
    }
    return ExactStreet(
        pd.DataFrame({"building_id": names, "geometry": shapes}),
        cameras.drop(columns=["east_m", "north_m"]),
        dict(zip(cameras.image_id, map(observed, renderings), strict=True)),
        pd.DataFrame.from_dict(truth, orient="index"),
    )
