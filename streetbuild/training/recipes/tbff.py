"""Two-branch feature fusion, with its paper's choice of features, baselines and test of robustness."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import torch
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KDTree

from streetbuild.geometry.frame import LocalFrame
from streetbuild.networks.attributes import AttributeNetwork
from streetbuild.networks.backbones import tensor_for
from streetbuild.networks.subjects import Framed
from streetbuild.networks.tbff import LOCATION, LocationNetwork, TbffNetwork, framer_for
from streetbuild.training.course import Course, Learned, Prepared
from streetbuild.training.estimating import judged, teach
from streetbuild.training.regions import matched_by_rays
from streetbuild.training.samples import Samples, framed_views, labelled, labels_of
from streetbuild.training.scores import length_scores
from streetbuild.training.settings import TbffSettings
from streetbuild.training.shapley import shapley_values
from streetbuild.training.sources import Sources, read_run, read_truth
from streetbuild.training.splits import TEST, TRAIN

TAKES = ("truth",)
_EXPLAINED_ROWS, _BACKGROUND_ROWS = 100, 25
_NOISE_SHARE = 0.05  # of each input's standard deviation
_MONTE_CARLO_BUILDINGS = 200
_NEIGHBOURS_WITHIN_M = (15, 30, 60)
_AROUND_DEG = 0.003


@dataclass(frozen=True)
class TbffData:
    samples: Samples
    shapes: pd.DataFrame  # features of each footprint, for the random forest


def prepare(sources: Sources, settings: TbffSettings) -> Prepared:
    run = read_run(sources.data)
    labels = labels_of(run, read_truth(sources.truth, run), [settings.target])
    regions = matched_by_rays(framed_views(run, labels, framer_for(settings.regions), settings), run)
    samples = labelled(regions, labels)
    shapes = pd.concat(_shape_features(run.footprints, ids) for ids in labels.groupby("place").groups.values())
    architecture = settings.model_dump(include={"backbone", "size_px", "hidden", "regions"})
    summary = samples.summary() | {"rays_agree_with_views": regions.table["prompted"].mean()}
    return Prepared(TbffData(samples, shapes), architecture | {"attributes": [settings.target]}, summary)


def learn(data: TbffData, course: Course) -> Learned:
    samples, settings = data.samples, course.settings
    torch.manual_seed(course.trainer.seed)
    location = LocationNetwork([settings.target], settings.hidden)
    teach(course, "location", location, samples, epochs=settings.location_epochs)
    importance_m = _importance_m(location, samples.part(TRAIN).numbers)

    def trained(name: str, kept: np.ndarray | None, **changes: Any) -> TbffNetwork:
        network = course.network(TbffNetwork, **changes)
        if kept is not None:
            network.kept.copy_(torch.tensor(kept))
        teach(course, name, network, samples)
        return network

    chosen = np.argsort(np.argsort(-importance_m)) < settings.features_kept
    network = trained("tbff", None if course.start else chosen)
    learned = judged(network, samples)
    others = {"location_only": location}
    if settings.ablations:
        for name, kept in (("visual_only", np.zeros(len(LOCATION))), ("all_features", np.ones(len(LOCATION)))):
            others[name] = trained(name, kept, hidden=settings.hidden)
    learned.metrics.update(
        shap_m=dict(zip(LOCATION, importance_m, strict=True)),
        features_kept=[name for name, kept in zip(LOCATION, network.kept, strict=True) if kept],
        ablations={name: judged(other, samples).metrics[settings.target] for name, other in others.items()},
        baselines=_baselines(data, settings.target),
        monte_carlo_cv=_variation(network, samples.part(TEST), settings.monte_carlo_draws),
    )
    return learned


def _importance_m(location: LocationNetwork, numbers: np.ndarray) -> np.ndarray:
    @torch.inference_mode()
    def predict(rows: np.ndarray) -> np.ndarray:
        return location(None, tensor_for(location, rows))[location.attributes[0]].cpu().numpy()

    shuffled = np.random.default_rng(0).permutation(numbers)
    return np.abs(shapley_values(predict, shuffled[:_EXPLAINED_ROWS], shuffled[-_BACKGROUND_ROWS:])).mean(axis=0)


def _variation(network: AttributeNetwork, samples: Samples, draws: int) -> dict[str, float]:
    """The mean coefficient of variation of a building's estimate, under noise in one branch's input at a time."""
    random, spread = np.random.default_rng(0), samples.numbers.std(axis=0)

    def noise(sd: Any, shape: tuple[int, ...]) -> np.ndarray:
        return _NOISE_SHARE * np.float32(sd) * random.standard_normal(shape, np.float32)

    def moved(given: Framed) -> Framed:
        return given._replace(numbers=given.numbers + noise(spread, spread.shape))

    def speckled(given: Framed) -> Framed:
        return given._replace(picture=(given.picture + noise(given.picture.std(), given.picture.shape)).clip(0, 255))

    framed, variation = list(samples.only(np.arange(len(samples)) < _MONTE_CARLO_BUILDINGS).framed()), {}
    for name, disturbed in (("location", moved), ("visual", speckled)):
        heights_m = np.array([network.outputs(map(disturbed, framed))[network.attributes[0]] for _ in range(draws)])
        variation[name] = np.mean(heights_m.std(axis=0, ddof=1) / np.abs(heights_m.mean(axis=0)))
    return variation


def _baselines(data: TbffData, target: str) -> dict[str, Any]:
    seen, test = data.samples.part(TRAIN).table.drop_duplicates("building_id"), data.samples.part(TEST)
    pitch_rad = (0.5 - test.numbers[:, LOCATION.index("y_top")]) * np.pi
    geometric_m = np.tan(pitch_rad) * test.table["range_m"] + test.table["camera_height_m"]
    forest = RandomForestRegressor(random_state=0).fit(data.shapes.loc[seen["building_id"]], seen[target])
    forest_m = forest.predict(data.shapes.loc[test.table["building_id"]])
    return {
        "geometric": length_scores(geometric_m, test.table[target]),
        "random_forest": length_scores(forest_m, test.table[target]),
    }


def _shape_features(footprints: gpd.GeoDataFrame, ids: pd.Index) -> pd.DataFrame:
    """The size and form of one block's footprints, and how densely each is surrounded."""
    bounds = footprints[footprints["building_id"].isin(ids)].total_bounds + _AROUND_DEG * np.array([-1, -1, 1, 1])
    near = footprints.iloc[footprints.sindex.query(shapely.box(*bounds))]
    shapes = LocalFrame(*bounds[:2]).shapes_to_metres(near.geometry.to_numpy())
    area, perimeter = shapely.area(shapes), shapely.length(shapes)
    features = {
        "area": area,
        "perimeter": perimeter,
        "compactness": area / perimeter**2,
        "rectangularity": area / shapely.area(shapely.oriented_envelope(shapes)),
        "corners": shapely.get_num_coordinates(shapes),
        "narrow_side": 2 * shapely.length(shapely.maximum_inscribed_circle(shapes)),
    }
    centres = shapely.get_coordinates(shapely.centroid(shapes))
    for reach_m in _NEIGHBOURS_WITHIN_M:
        neighbours = KDTree(centres).query_radius(centres, reach_m)
        features[f"count_{reach_m}"] = list(map(len, neighbours))
        features[f"mean_area_{reach_m}"] = [area[each].mean() for each in neighbours]
    return pd.DataFrame(features, index=near["building_id"]).loc[ids]
