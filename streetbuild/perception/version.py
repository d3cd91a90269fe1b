"""Which weights and code made an observation."""

import hashlib
from pathlib import Path

DEFAULT_WEIGHTS = Path(__file__).with_name("weights") / "street.safetensors"
# Raise this whenever the same weights would give other observations, so that stored ones are made again.
_READER = 1


def perception_version(weights: bytes | None = None) -> str:
    return f"{_READER}-{hashlib.sha256(weights or DEFAULT_WEIGHTS.read_bytes()).hexdigest()[:12]}"
