"""Fitting the facade embedding, so that a house is told from its near-identical neighbour."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy.linalg import block_diag, eigh
from scipy.spatial.distance import cdist

from streetbuild.alignment.paper.groups import match_log_odds
from streetbuild.geometry.camera import Lens
from streetbuild.perception.band import RADIANS_PER_PX, WIDTH, azimuth_at, elevation_at
from streetbuild.perception.canvas import HostCanvas
from streetbuild.perception.facades import GRID, LAYOUT_SIZE, embed, layouts_of
from streetbuild.perception.observation import EMBEDDING_SIZE, FACADE
from streetbuild.perception.perceiver import Levelled, Perceiver
from streetbuild.perception.profile import read_profile
from streetbuild.perception.segmenter import EMBEDDING_WEIGHTS
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.drive import drive
from streetbuild.simulation.render import building_boxes, render
from streetbuild.simulation.street import make_street
from streetbuild.training.street.examples import BAND_ROWS

STREETS = 30
_KINDS = ("terraces", "terraces", "city", "terraces", "terraces", "mixed", "terraces")
_FIRST_SEED = 200_000  # far from the streets that the trunk learns from
_LEAST_WIDTH_PX = 70
_NEIGHBOURS_M = 14.0  # about two doors, as far as a view window reaches
_JITTERS = 6
_FOLDS = 3
_STEPS = 30
_CHANNELS = LAYOUT_SIZE // GRID**2


@dataclass(frozen=True)
class View:
    band: np.ndarray
    boxes: np.ndarray  # of FACADE: what shows of each street wall
    middles: np.ndarray  # of those walls on the map, which is what identifies them


@dataclass(frozen=True)
class Sightings:
    """Facades, as each panorama of their street shows them."""

    layouts: np.ndarray  # (jitter, sighting, LAYOUT_SIZE)
    same: np.ndarray  # (sighting, sighting): one facade in two panoramas
    neighbours: np.ndarray


def fit_similarity(weights: bytes, assets: Assets, *, seed: int) -> dict[str, torch.Tensor]:
    """The `embedding.` tensors for the trunk in `weights`. Prints their accuracy on streets that are left out."""
    perceiver, random = Perceiver(weights), np.random.default_rng(seed)
    streets = [sightings_of(perceiver, views_of(number, assets), random) for number in range(STREETS)]
    accuracies = []
    for fold in range(_FOLDS):
        others = [street for number, street in enumerate(streets) if number % _FOLDS != fold]
        accuracies.append(pair_accuracy(learn(pooled(others), random), pooled(streets[fold::_FOLDS])))
    print(f"facade similarity: {np.mean(accuracies):.3f} of pairs right on streets left out")
    return {EMBEDDING_WEIGHTS + name: torch.tensor(values) for name, values in learn(pooled(streets), random).items()}


def views_of(number: int, assets: Assets) -> Iterator[View]:
    seed = _FIRST_SEED + number
    street = make_street(seed, _KINDS[number % len(_KINDS)], length_m=24, assets=assets if number % 4 else None)
    middles = np.array([building.footprint[:2].mean(axis=0) for building in street.buildings])
    # There and back, for another lane and another camera height.
    for way in (0, 1):
        for pose in drive(street, 2 * seed + way, spacing_m=12, tilt_sd_deg=0.3, backwards=bool(way)).true:
            rendering = render(street, pose, width=WIDTH, rows=BAND_ROWS)
            found = building_boxes(rendering)
            left, top, right, bottom = np.array(list(found.values())).reshape(-1, 4).T
            width = (right - left) % WIDTH
            boxes = np.zeros(len(found), FACADE)
            boxes["azimuth"], boxes["width"] = azimuth_at(left + width / 2), width * RADIANS_PER_PX
            boxes["top"], boxes["bottom"] = elevation_at(top), elevation_at(bottom)
            wide = width >= _LEAST_WIDTH_PX
            yield View(rendering.rgb, boxes[wide], middles[list(found)][wide])


def sightings_of(perceiver: Perceiver, views: Iterable[View], random: np.random.Generator) -> Sightings:
    layouts, middles, images = [], [], []
    for image, view in enumerate(views):
        # Each panorama has its own exposure and white balance.
        gain = np.exp(random.normal(0, 0.06) + random.normal(0, 0.015, 3)).astype(np.float32)
        band = np.minimum(view.band * gain, 255).astype(np.uint8)
        levelled = Levelled(HostCanvas(band), band.shape[1::-1], Lens(), 0, 0, band, np.ones(band.shape[:2], bool))
        (maps,) = perceiver.segment([levelled])
        # A detector places a facade's ends less exactly than the simulator does.
        boxes = np.tile(view.boxes, _JITTERS)
        boxes["azimuth"] += boxes["width"] * random.normal(0, 0.03, len(boxes))
        boxes["width"] *= np.exp(random.normal(0, 0.06, len(boxes)))
        found = layouts_of(boxes, read_profile(maps.classes), maps.features, band)
        layouts.append(found.reshape(_JITTERS, len(view.boxes), LAYOUT_SIZE))
        middles.append(view.middles)
        images += [image] * len(view.boxes)
    apart_m = cdist(np.concatenate(middles), np.concatenate(middles))
    two_views = np.not_equal.outer(images, images)
    neighbours = two_views & (apart_m > 0) & (apart_m < _NEIGHBOURS_M)
    return Sightings(np.concatenate(layouts, axis=1), two_views & (apart_m == 0), neighbours)


def pooled(streets: Sequence[Sightings]) -> Sightings:
    return Sightings(
        np.concatenate([street.layouts for street in streets], axis=1),
        block_diag(*(street.same for street in streets)),
        block_diag(*(street.neighbours for street in streets)),
    )


def learn(sightings: Sightings, random: np.random.Generator) -> dict[str, np.ndarray]:
    """A discriminant in closed form, then a short descent on the cross entropy of pairs, which is the paper's loss."""
    cells = sightings.layouts.reshape(_JITTERS, -1, GRID, GRID, _CHANNELS)
    mean, spread = cells.mean(axis=(0, 1, 2, 3)), cells.std(axis=(0, 1, 2, 3)) + 0.05
    # Both views of a pair are mirrored or neither is, since a house's twin is often its mirror image.
    layouts = ((np.stack([cells, cells[:, :, :, ::-1]]) - mean) / spread).reshape(2, _JITTERS, -1, LAYOUT_SIZE)
    same, neighbours = np.argwhere(sightings.same).T, np.argwhere(sightings.neighbours).T

    within, between = (_scatter(layouts[:, 0, first] - layouts[:, 1, second]) for first, second in (same, neighbours))
    within += 0.5 * within.diagonal().mean() * np.eye(LAYOUT_SIZE)
    ratios, axes = eigh(between, within, subset_by_index=(LAYOUT_SIZE - EMBEDDING_SIZE, LAYOUT_SIZE - 1))
    axes *= np.sqrt(ratios)
    axes /= np.linalg.norm(layouts[0, 0] @ axes, axis=1).mean()

    weight = torch.tensor(axes.T, dtype=torch.float32, requires_grad=True)
    bias = torch.zeros(EMBEDDING_SIZE, requires_grad=True)
    optimiser = torch.optim.Adam([{"params": [weight], "lr": 0.02 * axes.std()}, {"params": [bias], "lr": 0.02}])
    count = layouts.shape[2]
    for step in range(_STEPS):
        batch = torch.tensor(layouts[step % 2, random.integers(_JITTERS, size=count), np.arange(count)])
        embeddings = F.normalize(F.linear(batch, weight, bias))
        log_odds = match_log_odds(embeddings @ embeddings.T)
        loss = F.softplus(-log_odds[*same]).mean() + F.softplus(log_odds[*neighbours]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    unscaled = weight.detach().numpy() / np.tile(spread, GRID**2)
    return {"weight": unscaled, "bias": bias.detach().numpy() - unscaled @ np.tile(mean, GRID**2)}


def _scatter(differences: np.ndarray) -> np.ndarray:
    """Pairs are too few for a full covariance, so half of it is one over cells times one over channels."""
    rows = differences.reshape(-1, LAYOUT_SIZE)
    full = (rows.T @ rows / len(rows)).reshape(GRID**2, _CHANNELS, GRID**2, _CHANNELS)
    channels = np.einsum("aiaj->ij", full) / GRID**2
    cells = np.einsum("aibj,ij->ab", full, np.linalg.inv(channels + 0.01 * np.eye(_CHANNELS))) / _CHANNELS
    return (full.reshape(LAYOUT_SIZE, LAYOUT_SIZE) + np.kron(cells, channels)) / 2


def pair_accuracy(weights: Mapping[str, np.ndarray], sightings: Sightings) -> float:
    """The mean of the shares right among pairs of one facade and among pairs of neighbours."""
    matched = match_log_odds(embed(sightings.layouts[0], weights) @ embed(sightings.layouts[1], weights).T) > 0
    return float(matched[sightings.same].mean() + 1 - matched[sightings.neighbours].mean()) / 2
