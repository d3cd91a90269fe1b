"""The mix of real and simulated pictures that the default network learns from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streetbuild.perception.band import WIDTH
from streetbuild.simulation.assets import Assets
from streetbuild.simulation.drive import drive
from streetbuild.simulation.render import render
from streetbuild.simulation.street import make_street
from streetbuild.training.labelling.cutouts import cut_outs
from streetbuild.training.street.crops import crop_of
from streetbuild.training.street.examples import BAND_ROWS, Example, real_examples, simulated_example

LEFT_OUT_CITY = "strasbourg"
_KINDS = ("terraces", "coast", "city", "coast", "terraces", "city", "mixed", "blocks", "boulevard", "boulevard")
_VIEWS_PER_STREET = 2
_FIRST_SEED = 100_000  # far from the seeds of tests and of the demo


@dataclass(frozen=True)
class Source:
    examples: list[Example]
    share: float
    scales: tuple[float, float]
    flat: bool = False


def assets_of(train: Path, masks: Path | None = None) -> Assets:
    pieces = cut_outs(train, masks)
    return Assets(**pieces | {"facades": [facade for facade in pieces["facades"] if not _shows_sky(facade[0])]})


def _shows_sky(rgb: np.ndarray) -> bool:
    """CMP's facades are boxes, which often take in some sky. Pasted on a wall, that would be taught as wall."""
    red, _, blue = np.moveaxis(rgb[: len(rgb) // 20 + 1].astype(int), 2, 0)
    return bool(((blue > 120) & (blue > red + 12) | (blue > 205) & (blue > red - 6)).mean() > 0.06)


def simulated(streets: range, assets: Assets, cache: Path) -> list[Example]:
    cache.mkdir(parents=True, exist_ok=True)
    examples: list[Example] = []
    for number in streets:
        path = cache / f"{number}.npz"
        if not path.exists():
            seed, kind = _FIRST_SEED + number, _KINDS[number % len(_KINDS)]
            street = make_street(seed, kind, one_sided=number % 11 == 0, assets=assets if number % 5 else None)
            poses = drive(street, seed, spacing_m=45, tilt_sd_deg=0.3).true[-_VIEWS_PER_STREET:]
            views = [simulated_example(render(street, pose, width=WIDTH, rows=BAND_ROWS)) for pose in poses]
            np.savez(path, *(np.stack([getattr(view, part) for view in views]) for part in ("rgb", "allowed", "ends")))
        with np.load(path) as stored:
            examples += map(Example, *stored.values(), strict=True)
    return examples


def training_mix(train: Path, masks: Path, rendered: list[Example]) -> tuple[list[Source], list[Example]]:
    """The sources, and the panoramas of a city that is left out of them."""
    streets = real_examples(train / "streets", masks / "streets")
    left_out = [streets.pop(name) for name in list(streets) if name.startswith(LEFT_OUT_CITY)]
    panoramas = [example for example in streets.values() if example.rgb.shape[1] == WIDTH]
    photos = [example for example in streets.values() if example.rgb.shape[1] != WIDTH]
    facades, rectified = (list(real_examples(train / name, masks / name).values()) for name in ("facades", "cmp"))
    sources = [
        Source(rendered, 0.42, (0.8, 1.4)),
        Source(panoramas, 0.25, (0.7, 1.4)),
        Source(photos, 0.10, (0.45, 1.1)),
        Source(facades, 0.11, (0.4, 1.1)),
        Source(rectified, 0.12, (0.35, 1.0), flat=True),
    ]
    return sources, left_out


def draw_crops(sources: list[Source], count: int, random: np.random.Generator) -> list[Example]:
    """Evenly spaced draws, so that every batch holds both real and simulated pictures."""
    bounds = np.cumsum([source.share for source in sources])
    chosen = [
        sources[index] for index in np.searchsorted(bounds, (np.arange(count) + random.random()) / count * bounds[-1])
    ]
    return [crop_of(s.examples[random.integers(len(s.examples))], s.scales, s.flat, random) for s in chosen]
