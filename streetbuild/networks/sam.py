"""Buildings' regions, from the Segment Anything Model."""

import threading

import cv2
import numpy as np
import torch
from transformers import SamModel, SamProcessor

from streetbuild.errors import InputError
from streetbuild.perception.devices import chosen_device

NAME = "facebook/sam-vit-base"


class Sam:
    def __init__(self, device: str | None = None) -> None:
        self.device = chosen_device(device)
        try:
            self.processor = SamProcessor.from_pretrained(NAME)
            self.model = SamModel.from_pretrained(NAME, use_safetensors=True).to(self.device).eval()
        except OSError as error:
            raise InputError(f"cannot download {NAME}, which outlines the tbff recipe's regions") from error
        self._turn = threading.Lock()  # a pass takes gigabytes

    @torch.inference_mode()
    def regions(self, band: np.ndarray, prompts: np.ndarray) -> np.ndarray:
        """The box of what each prompt box holds. The band is encoded once for all of them."""
        width = band.shape[1]
        unrolled = cv2.copyMakeBorder(band, 0, 0, 0, max(int(prompts[:, 2].max()) + 16 - width, 0), cv2.BORDER_WRAP)
        given = self.processor(unrolled, input_boxes=[prompts.tolist()], return_tensors="pt")
        pixels, boxes = (given[name].to(self.device, torch.float32) for name in ("pixel_values", "input_boxes"))
        with self._turn:
            found = self.model(pixel_values=pixels, input_boxes=boxes, multimask_output=False).pred_masks.cpu()
        masks = self.processor.post_process_masks(found, given["original_sizes"], given["reshaped_input_sizes"])[0]
        return np.array([largest_part(mask[0].numpy(), prompt) for mask, prompt in zip(masks, prompts, strict=True)])


def largest_part(mask: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The box of a mask without its stray specks."""
    parts = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:]
    if not len(parts):
        return otherwise
    left, top, width, height, _ = parts[parts[:, cv2.CC_STAT_AREA].argmax()]
    return np.array([left, top, left + width, top + height], float)
