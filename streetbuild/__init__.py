"""Building attributes and flood loss from footprints and street imagery.

Every command is a function of the same name, imported on first use so that `import streetbuild` stays quick.
"""

from importlib import import_module
from typing import Any

COMMANDS = ("run", "demo", "describe", "loss", "export", "report", "fetch", "evaluate", "train")


def __getattr__(name: str) -> Any:
    if name in COMMANDS:
        return getattr(import_module(f"streetbuild.commands.{name}"), name)
    raise AttributeError(f"module 'streetbuild' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *COMMANDS])
