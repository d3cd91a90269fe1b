"""SigLIP's two towers, each loaded only when it is first needed."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from streetbuild.perception.pretrained import pretrained

MODEL = "google/siglip-base-patch16-224"
SIDE = 224
WIDTH = 768
LOGIT_SCALE = 117.3  # the model's own, which turns cosines into logits
BATCH = 16


class Siglip:
    """Turns pictures and sentences into unit vectors whose cosine says how well they match."""

    def __init__(self, device: str | None = None) -> None:
        self._device = device

    @cached_property
    def _vision(self) -> Any:
        return self._load("SiglipVisionModel")

    def embed_pictures(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """Each RGB picture is squeezed to a square, as in the model's training, so none of the building is cut off."""
        squares = [Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.BICUBIC) for picture in pictures]
        if not squares:
            return np.empty((0, WIDTH), np.float32)
        return _pooled(self._vision, np.array(squares).transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1)

    def embed_sentences(self, sentences: Sequence[str]) -> np.ndarray:
        # The model reads its answer at the 64th token, so every sentence is padded to that length.
        tokenizer = pretrained("PreTrainedTokenizerFast", MODEL)  # the model's own class would need sentencepiece
        tokens = tokenizer(list(sentences), padding="max_length", max_length=64, truncation=True)
        return _pooled(self._load("SiglipTextModel"), np.array(tokens["input_ids"]))

    def _load(self, tower: str) -> Any:
        from streetbuild.perception.devices import chosen_device, precision_on  # it imports torch

        device = chosen_device(self._device)
        return pretrained(tower, MODEL).to(device, precision_on(device)).eval()


def _pooled(tower: Any, inputs: np.ndarray) -> np.ndarray:
    import torch

    with torch.inference_mode():
        # The vision tower casts its pixels to its own precision.
        outputs = [tower(batch.to(tower.device)).pooler_output for batch in torch.from_numpy(inputs).split(BATCH)]
        return torch.nn.functional.normalize(torch.cat(outputs).float()).cpu().numpy()
