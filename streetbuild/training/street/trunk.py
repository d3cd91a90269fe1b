"""Training the default network."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import load_file

from streetbuild.classes import BUILDING, UNKNOWN, Pixel, any_of
from streetbuild.perception.network import STRIDE, StreetNetwork
from streetbuild.perception.segmenter import Segmenter
from streetbuild.training.loop import Lesson
from streetbuild.training.street.examples import Example
from streetbuild.training.street.loss import batch_of, segmentation_loss
from streetbuild.training.street.sources import Source, draw_crops

IMAGENET_WEIGHTS = "mobilenetv3_large_100.ra_in1k"
_BATCH = 8
_WARM_UP_STEPS = 50
_DECAY_SHARE = 0.5


def imagenet_start() -> StreetNetwork:
    network = StreetNetwork()
    # The two libraries name the layers differently, but list them in the same order.
    pretrained = timm.create_model(IMAGENET_WEIGHTS, pretrained=True).state_dict().values()
    network.trunk.load_state_dict(dict(zip(network.trunk.state_dict(), pretrained, strict=False)))
    return network.to(memory_format=torch.channels_last)


def trained_start(weights: Path) -> StreetNetwork:
    network = StreetNetwork()
    tensors = load_file(weights)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    return network.to(memory_format=torch.channels_last)


def trunk_lesson(network: StreetNetwork, sources: list[Source], steps: int) -> Lesson:
    heads = [value for name, value in network.named_parameters() if not name.startswith("trunk.")]
    groups = [{"params": network.trunk.parameters(), "lr": 1e-3}, {"params": heads, "lr": 3e-3}]
    return Lesson(
        "street",
        network,
        batch=lambda _, random: batch_of(draw_crops(sources, _BATCH, random)),
        loss=lambda model, rgb, *labels: segmentation_loss(*model(rgb)[:2], *labels),
        optimiser=torch.optim.AdamW(groups, weight_decay=0.02, fused=True),
        steps=steps,
        schedule=lambda step: min((step + 1) / _WARM_UP_STEPS, 1, (steps - step) / (_DECAY_SHARE * steps)),
        max_gradient_norm=3.0,
    )


def overlaps(segmenter: Segmenter, examples: Iterable[Example]) -> dict[str, float]:
    """Intersection over union for each class, and for buildings as a whole, over the pixels whose label decides it."""
    groups = {pixel.name.lower(): any_of(pixel) for pixel in Pixel} | {"building": any_of(*BUILDING)}
    counts = np.zeros((len(groups), 2))
    for example in examples:
        found = 1 << segmenter.segment(example.rgb[None])[0].classes.argmax(axis=0)
        allowed = example.allowed[::STRIDE, ::STRIDE]
        for row, group in zip(counts, groups.values(), strict=True):
            sure, ruled_out, said = allowed & (UNKNOWN ^ group) == 0, allowed & group == 0, found & group > 0
            row += (sure & said).sum(), (sure | ruled_out & said).sum()
    return {name: round(both / either, 3) for name, (both, either) in zip(groups, counts.tolist(), strict=True) if both}
