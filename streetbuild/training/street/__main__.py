"""Rebuilds the default perception weights from the open training pictures and the simulator."""

import json
from pathlib import Path
from typing import Annotated

import typer
from safetensors.torch import save

from streetbuild.perception.segmenter import Segmenter
from streetbuild.perception.version import DEFAULT_WEIGHTS
from streetbuild.training.checkpoints import tensors_of
from streetbuild.training.labelling.masks import make_masks
from streetbuild.training.loop import Trainer
from streetbuild.training.street.similarity import fit_similarity
from streetbuild.training.street.sources import assets_of, simulated, training_mix
from streetbuild.training.street.trunk import imagenet_start, overlaps, trained_start, trunk_lesson


def rebuild(
    train: Annotated[Path, typer.Argument(help="Holds the folders cmp, facades and streets.")],
    cache: Annotated[Path, typer.Option(help="For masks, renderings and checkpoints; a rerun resumes.")],
    out: Path = DEFAULT_WEIGHTS,
    steps: int = 11_800,
    streets: Annotated[int, typer.Option(help="How many to simulate.")] = 200,
    start: Annotated[Path | None, typer.Option(help="Weights to go on from, in place of ImageNet's.")] = None,
    device: str = "cpu",
) -> None:
    """Labels the real pictures, renders simulated ones, trains the network and then its facade embedding."""
    masks = cache / "masks"
    if not (masks / "done").exists():
        make_masks(train, masks, cache)
        (masks / "done").touch()
    assets = assets_of(train, masks)
    sources, left_out = training_mix(train, masks, simulated(range(streets), assets, cache / "sim"))
    network = trained_start(start) if start else imagenet_start()
    Trainer(checkpoints=str(cache), every=100, device=device).fit(trunk_lesson(network, sources, steps))

    tensors = {name: value.half() if value.ndim > 1 else value for name, value in tensors_of(network).items()}
    embedding = fit_similarity(save(tensors), assets, seed=0)
    out.write_bytes(save(tensors | {name: value.contiguous() for name, value in embedding.items()}))
    print("Overlap with the labels of the city left out:", json.dumps(overlaps(Segmenter(out.read_bytes()), left_out)))


if __name__ == "__main__":
    typer.run(rebuild)
