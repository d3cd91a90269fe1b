"""Rebuilds the facade reader's weights from the simulator and the open training pictures."""

import json
from pathlib import Path
from typing import Annotated

import torch
import typer
from safetensors.torch import save_file

from streetbuild.appearance.head import Committee
from streetbuild.appearance.trunk import Trunk
from streetbuild.appearance.version import WEIGHTS
from streetbuild.training.facade.examples import make_lot
from streetbuild.training.facade.lesson import fit_projection, load_lots, train_head
from streetbuild.training.facade.validation import scores_on
from streetbuild.training.street.sources import assets_of

_LEFT_OUT_EVERY = 10


def rebuild(
    train: Annotated[Path, typer.Argument(help="Holds the folders cmp, facades and streets.")],
    cache: Annotated[Path, typer.Option(help="For the examples and their features, 21 MB a lot; a rerun resumes.")],
    out: Path = WEIGHTS,
    lots: Annotated[int, typer.Option(min=_LEFT_OUT_EVERY, help="Each has 12 views of one street.")] = 580,
    heads: int = 4,
    epochs: int = 8,
    device: str = "cpu",
) -> None:
    """Renders the examples, keeps their trunk features, trains the heads, and scores them on streets left out."""
    cache.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)
    assets, trunk = assets_of(train), Trunk(device)
    files = [make_lot(lot, train, assets, trunk, cache) for lot in range(lots)]
    left_out = files[3::_LEFT_OUT_EVERY]
    files = [file for file in files if file not in left_out]

    committee = Committee(heads)
    committee.projection = fit_projection(files)
    taught = load_lots(files, committee.projection)
    for seed in range(heads):
        committee.heads[seed] = train_head(taught, epochs, seed)
    save_file({name: tensor.half().contiguous() for name, tensor in committee.state_dict().items()}, out)
    print(json.dumps(scores_on(load_lots(left_out, committee.projection), committee), indent=1))


if __name__ == "__main__":
    typer.run(rebuild)
