"""Where a network runs, and in what precision."""

import torch


def chosen_device(asked: str | torch.device | None) -> torch.device:
    return torch.device(asked or ("cuda" if torch.cuda.is_available() else "cpu"))


def precision_on(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32
