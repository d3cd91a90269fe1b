"""Factors that make the measured intervals hold a survey's values nine times in ten."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.appearance.reader import Reader
from streetbuild.attributes.decide import decide
from streetbuild.attributes.looks import DECODE_WIDTH, looks_of, readings_of
from streetbuild.attributes.measure import measure
from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.perception.observation import Observation
from streetbuild.perception.perceiver import Perceiver
from streetbuild.perception.pictures import decode
from streetbuild.settings import AlignmentSettings, ViewSettings
from streetbuild.training.scores import covering_factor
from streetbuild.training.sources import Run, in_threads
from streetbuild.training.splits import in_drawn_order

LENGTHS = ("height_m", "eave_height_m", "first_floor_height_m")
MIN_VALUES = 20
_VIEWS_PER_BUILDING = 6
_REACH_DEG = 0.005  # of footprints around a camera: over 120 m up to 77 degrees of latitude


@dataclass(frozen=True)
class Surveyed:
    """One block's surveyed buildings, with all that is needed to measure them again."""

    truth: pd.DataFrame
    footprints: pd.DataFrame
    cameras: pd.DataFrame
    files: list[bytes]


def surveyed_blocks(run: Run, truth: pd.DataFrame, most_images: int) -> list[Surveyed]:
    truth = truth[list(LENGTHS)].dropna(how="all")
    places = run.block_of[truth.index]
    blocks: list[Surveyed] = []
    for place in in_drawn_order(places):
        if len(blocks) >= 2 and sum(len(block.files) for block in blocks) >= most_images:
            break
        own = truth[places == place]
        views = run.views[run.views["building_id"].isin(own.index) & (run.views["rank"] < _VIEWS_PER_BUILDING)]
        cameras = run.cameras[run.cameras["image_id"].isin(views["image_id"])]
        low, high = cameras[["lon", "lat"]].min() - _REACH_DEG, cameras[["lon", "lat"]].max() + _REACH_DEG
        footprints = run.footprints.cx[low["lon"] : high["lon"], low["lat"] : high["lat"]]
        blocks.append(Surveyed(own, footprints, cameras, in_threads(_read, cameras["file"])))
    count = max(sum(block.truth[name].count() for block in blocks) for name in LENGTHS)
    if count < MIN_VALUES or len(blocks) < 2:
        raise InputError(
            f"too few labels: {count} surveyed lengths on {len(blocks)} street block(s), "
            f"where recalibrating needs {MIN_VALUES} of one length, on two blocks"
        )
    return blocks


def recalibrate(
    blocks: list[Surveyed], perceiver: Perceiver, reader: Reader
) -> tuple[dict[str, float], dict[str, Any]]:
    """The factors, and their coverage when each block is judged by the factors of the others."""
    measured = pd.concat(
        [_measured(block, perceiver, reader).assign(block=number) for number, block in enumerate(blocks)]
    )
    truth = pd.concat([block.truth for block in blocks]).reindex(measured.index)
    scales, metrics = {}, {}
    for name in LENGTHS:
        value_m, low_m, high_m = (measured[name + part].astype(float) for part in ("", "_low", "_high"))
        margin_m = (high_m - value_m).where(truth[name] > value_m, value_m - low_m).clip(lower=0.01)
        ratios = ((truth[name] - value_m).abs() / margin_m).dropna()
        block = measured["block"][ratios.index]
        if len(ratios) < MIN_VALUES or block.nunique() < 2:
            continue
        scales[name] = max(covering_factor(ratios), 1e-3)
        left_out = block.map({number: covering_factor(ratios[block != number]) for number in block.unique()})
        metrics[name] = {
            "buildings": len(ratios),
            "mae_m": (truth[name] - value_m).abs().mean(),
            "scale": scales[name],
            "coverage_90_before": truth[name].between(low_m, high_m)[ratios.index].mean(),
            "coverage_90": np.mean(ratios <= left_out),
        }
    return scales, metrics


def _read(file: str) -> bytes:
    with storage.reading(file):
        return storage.read_bytes(file)


def _measured(block: Surveyed, perceiver: Perceiver, reader: Reader) -> pd.DataFrame:
    """With the run's poses, but with the new weights: the factors are for those."""
    seen = perceiver.observe(list(zip(block.files, block.cameras.to_dict("records"), strict=True)))
    pairs = zip(block.cameras["image_id"], seen, strict=True)
    observations = {name: observation for name, observation in pairs if isinstance(observation, Observation)}
    settings = AlignmentSettings(), ViewSettings()
    rays = measure(block.footprints, block.truth.index, block.cameras, observations, *settings)
    looks = dict(list(looks_of(rays.buildings, rays.views).groupby("image_id")))
    readings = [
        readings_of(decode(file, min_width=DECODE_WIDTH), camera, looks[camera["image_id"]], reader.read)
        for file, camera in zip(block.files, block.cameras.to_dict("records"), strict=True)
        if camera["image_id"] in looks
    ]
    return decide(rays.buildings, pd.concat(readings) if readings else None, None).set_index("building_id")
