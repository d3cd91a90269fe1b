"""Which facade reader this is. Importable without torch."""

import hashlib
from functools import cache
from pathlib import Path

TRUNK = "facebook/dinov2-base"
WEIGHTS = Path(__file__).with_name("reader.safetensors")


@cache
def reader_version() -> str:
    return f"{TRUNK}-{hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:12]}"
