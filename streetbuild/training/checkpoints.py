"""A model and its optimiser, part way through training, as one safetensors file."""

import hashlib
from collections import defaultdict

import torch
from safetensors.torch import load, save
from torch import nn

from streetbuild.io import storage

_MAX_BYTES = 16 * 2**30


def tensors_of(model: nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()}


def save_checkpoint(path: str, key: str, step: int, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in tensors_of(model).items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value.cpu().contiguous() for name, value in state.items() if value is not None}
    storage.write_bytes(path, save(tensors | {"step": torch.tensor(step), "key": _digest(key)}))


def restore_checkpoint(path: str, key: str, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """The steps already taken: none unless there is a checkpoint with this key."""
    if not storage.exists(path):
        return 0
    tensors = load(storage.read_bytes(path, max_bytes=_MAX_BYTES))
    if not torch.equal(tensors.pop("key"), _digest(key)):
        return 0
    step = int(tensors.pop("step"))
    parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, tensor in tensors.items():
        owner, _, rest = name.partition("/")
        parts[owner][rest] = tensor
    model.load_state_dict(parts.pop("model"))
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {int(index): part for index, part in parts.items()}})
    return step


def _digest(key: str) -> torch.Tensor:
    return torch.tensor(list(hashlib.sha256(key.encode()).digest()), dtype=torch.uint8)
