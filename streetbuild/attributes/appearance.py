"""Foundation, use and storeys from how a whole building looks, with no training."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from streetbuild.attributes.plausible import FOUNDATION_KINDS, STOREY_BANDS, TYPES
from streetbuild.attributes.prompts import questions, read_wordings
from streetbuild.attributes.siglip import Siglip

PROMPTS = Path(__file__).with_suffix(".yaml")
FOUNDATION_COLUMNS = [f"foundation_{kind}" for kind in FOUNDATION_KINDS]
TYPE_COLUMNS = [f"type_{kind}" for kind in TYPES]
STOREY_COLUMNS = [f"storeys_{band}" for band in STOREY_BANDS]
# From the levels that a house on piers shows to its storeys. Its piers may be too short to count as a level.
_WITHOUT_OPEN_LEVEL = np.array([[1.0, 0.0, 0.0], [0.8, 0.2, 0.0], [0.0, 0.7, 0.3]])


class Appearance:
    def __init__(self, device: str | None = None, siglip: Siglip | None = None) -> None:
        self._siglip = siglip or Siglip(device)
        self._questions = questions(PROMPTS, read_wordings(PROMPTS), self._siglip)

    def classify(self, pictures: Sequence[np.ndarray]) -> pd.DataFrame:
        """A row for each RGB picture. Each group of columns sums to one; `building` is the chance that it shows one."""
        return self.classify_embeddings(self._siglip.embed_pictures(pictures))

    def classify_embeddings(self, embeddings: np.ndarray) -> pd.DataFrame:
        kinds = self._questions["kind"].ask(embeddings)
        table = pd.DataFrame(0.0, kinds.index, [*FOUNDATION_COLUMNS, *TYPE_COLUMNS])
        for answer, chance in kinds.items():
            foundation, use = answer.split()
            table[f"foundation_{foundation}"] += chance
            table[f"type_{use}"] += chance
        levels, raised = self._questions["levels"].ask(embeddings).to_numpy(), table[["foundation_pier"]].to_numpy()
        table[STOREY_COLUMNS] = (1 - raised) * levels + raised * levels @ _WITHOUT_OPEN_LEVEL
        return table.assign(building=self._questions["subject"].ask(embeddings).building)
