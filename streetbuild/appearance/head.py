"""The small network that reads a cutout's trunk features."""

import torch
from torch import nn
from torch.nn import functional as F

from streetbuild.appearance.cutouts import COLUMNS, FACTS, ROWS
from streetbuild.appearance.reading import BINS, CLASSES, LINES
from streetbuild.appearance.trunk import LAYERS, WIDTH

COMPONENTS = 128  # of each trunk layer
_PATCH_WIDTH, _ROW_WIDTH, _POOLS = 64, 128, 4
_IMPOSSIBLE = -30.0


class Projection(nn.Module):
    """Onto the directions in which the training pictures' features vary most."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(LAYERS), WIDTH))
        self.register_buffer("axes", torch.zeros(len(LAYERS), WIDTH, COMPONENTS))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.einsum("btlw,lwc->btlc", features - self.mean, self.axes).flatten(2)


class _Neighbours(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Conv2d(_PATCH_WIDTH, _PATCH_WIDTH, 3, padding=1, groups=_PATCH_WIDTH)
        self.think = nn.Sequential(nn.LayerNorm(_PATCH_WIDTH), nn.Linear(_PATCH_WIDTH, _PATCH_WIDTH), nn.GELU())

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        return patches + self.think(self.mix(patches.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))


class Head(nn.Module):
    """Patches are pooled into rows, and the rows then look at each other."""

    def __init__(self) -> None:
        super().__init__()
        self.patch = nn.Linear(len(LAYERS) * COMPONENTS, _PATCH_WIDTH)
        self.column = nn.Parameter(torch.zeros(COLUMNS, _PATCH_WIDTH))
        self.neighbours = nn.Sequential(_Neighbours(), _Neighbours())
        self.attend = nn.Linear(_PATCH_WIDTH, _POOLS)
        self.row = nn.Linear(_POOLS * _PATCH_WIDTH, _ROW_WIDTH)
        self.place = nn.Parameter(0.1 * torch.randn(ROWS + 1, _ROW_WIDTH))
        self.facts = nn.Sequential(nn.Linear(FACTS, _ROW_WIDTH), nn.GELU(), nn.Linear(_ROW_WIDTH, _ROW_WIDTH))
        self.adjacent = nn.Conv1d(_ROW_WIDTH, _ROW_WIDTH, 3, padding=1)
        layer = nn.TransformerEncoderLayer(
            _ROW_WIDTH, 4, 2 * _ROW_WIDTH, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.rows = nn.TransformerEncoder(layer, 2, nn.LayerNorm(_ROW_WIDTH), enable_nested_tensor=False)
        self.lines = nn.Linear(_ROW_WIDTH, len(LINES) * BINS // ROWS)
        self.gaps = nn.Linear(_ROW_WIDTH, (len(LINES) - 1) * BINS // 2)
        self.answers = nn.ModuleDict({name: nn.Linear(_ROW_WIDTH, len(kinds)) for name, kinds in CLASSES.items()})
        self.scale = nn.Linear(_ROW_WIDTH, 2)

    def forward(self, features: torch.Tensor, facts: torch.Tensor) -> dict[str, torch.Tensor]:
        """Probabilities over bins for each line's row and for its height over the ground, and over each attribute's
        classes; and the mean and spread of the logarithm of the factor that makes those heights true."""
        tokens = self.patch(features)
        patches = self.neighbours(tokens[:, 1:].unflatten(1, (ROWS, COLUMNS)).flip(1) + self.column)
        rows = self.row((self.attend(patches).softmax(dim=2).mT @ patches).flatten(2))
        rows = rows + F.gelu(self.adjacent(rows.mT)).mT
        whole = self.row(tokens[:, :1].repeat(1, 1, _POOLS))
        whole, rows = self.rows(torch.cat([whole, rows], 1) + self.place + self.facts(facts)[:, None]).split(
            [1, ROWS], 1
        )
        whole = whole[:, 0] + rows.mean(dim=1)

        at_row = self.lines(rows).reshape(len(rows), BINS, len(LINES)).mT
        gaps = F.interpolate(self.gaps(whole).unflatten(1, (len(LINES) - 1, -1)), BINS, mode="linear")
        found = _chained(at_row, gaps) | {name: answer(whole).softmax(dim=1) for name, answer in self.answers.items()}
        # In units of the doubt that was stated, which the last fact gives.
        shift, spread = self.scale(whole).T
        stated = 0.05 * facts[:, -1].exp()
        return found | {"log_scale": torch.stack([0.3 * shift * stated, (0.3 * spread).exp() * stated], dim=1)}


def _chained(at_row: torch.Tensor, gaps: torch.Tensor) -> dict[str, torch.Tensor]:
    """Each line is scored by its row and by its gap above the line before, so a clear one places a hidden one."""
    steps = torch.arange(BINS, device=gaps.device)
    gap = steps - steps[:, None]
    scores = at_row[:, 1:, None] + torch.where(gap >= 0, gaps[:, :, gap.clamp(min=0)], _IMPOSSIBLE)
    onward, from_above = [], torch.zeros_like(at_row[:, 0])
    for score in reversed(scores.unbind(1)):
        onward.append((score + from_above[:, None]).softmax(dim=2))
        from_above = (score + from_above[:, None]).logsumexp(dim=2)
    ground = (at_row[:, 0] + from_above).softmax(dim=1)
    found, with_ground = {"ground_row": ground}, torch.diag_embed(ground)
    # The last row stands for any above the cutout, so a line there has no height but "more than this".
    height = torch.where(steps == BINS - 1, BINS - 1, gap.clamp(min=0)).flatten()
    for name, step in zip(LINES[1:], reversed(onward), strict=True):
        with_ground = with_ground @ step + 1e-12  # no smaller: a CPU is slow on denormal numbers
        found[f"{name}_row"] = with_ground.sum(dim=1)
        found[name] = torch.zeros_like(ground).index_add(1, height, with_ground.flatten(1))
    return found


class Committee(nn.Module):
    """Heads that were trained apart. They differ most on what is least like the simulator, which widens their mean."""

    def __init__(self, members: int) -> None:
        super().__init__()
        self.projection = Projection()
        self.heads = nn.ModuleList(Head() for _ in range(members))

    def forward(self, projected: torch.Tensor, facts: torch.Tensor) -> dict[str, torch.Tensor]:
        found = [head(projected, facts) for head in self.heads]
        return {name: torch.stack([each[name] for each in found]).mean(dim=0) for name in found[0]}
