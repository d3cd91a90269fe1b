"""`streetbuild loss`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from streetbuild.flood.settings import LossSettings
from streetbuild.io.storage import PathLike
from streetbuild.pipeline.loss import run_loss


def loss(
    *,
    buildings: PathLike,
    out: PathLike,
    depth: Mapping[float, PathLike] | Sequence[str] | None = None,
    depth_unit: str | None = None,
    zone: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write each building's flood losses to `out`, and return the summary that is saved as `loss.json`.

    `buildings` is a run's output, a FAST table or a National Structure Inventory file. `depth` gives a raster for each
    return period in years. The other options are the fields of `streetbuild.flood.settings.LossSettings`.
    """
    settings = LossSettings.checked({"depth": depth, "depth_unit": depth_unit, "zone": zone, **options})
    return run_loss(os.fspath(buildings), os.fspath(out), settings)
