"""The facade reader: a frozen trunk, and the heads that ship with the package."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file

from streetbuild.appearance.cutouts import Cutout
from streetbuild.appearance.head import Committee
from streetbuild.appearance.trunk import Trunk
from streetbuild.appearance.version import WEIGHTS


class Reader:
    def __init__(self, device: str | None = None) -> None:
        self._trunk, weights = Trunk(device), load_file(WEIGHTS)
        self._committee = Committee(len({name.split(".")[1] for name in weights if name.startswith("heads.")}))
        self._committee.load_state_dict(weights)
        self._committee.to(self._trunk.device).eval()

    @torch.inference_mode()
    def read(self, cutouts: Sequence[Cutout]) -> pd.DataFrame:
        """A row for each cutout: its `span_m`, and an array for each of `Head`'s outputs."""
        features = self._committee.projection(self._trunk.features([cutout.picture for cutout in cutouts]))
        found = self._committee(features, features.new_tensor(np.array([cutout.facts for cutout in cutouts])))
        arrays = {name: list(values.cpu().numpy()) for name, values in found.items()}
        return pd.DataFrame(arrays | {"span_m": [cutout.span_m for cutout in cutouts]})
