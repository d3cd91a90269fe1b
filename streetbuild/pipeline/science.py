"""What the stages call to do their work. The models load on first use, so the driver never imports torch."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from streetbuild.alignment.align import IMAGE_HALO_M, REACH_M, align
from streetbuild.appearance.version import reader_version
from streetbuild.attributes import measure
from streetbuild.attributes.siglip import MODEL, Siglip
from streetbuild.networks.models import Models
from streetbuild.perception.observation import Observation
from streetbuild.pipeline.settings import JobSettings

__all__ = ["CAMERA_MARGIN_M", "IMAGE_HALO_M", "REACH_M", "Science"]

# Beyond the farthest view: alignment moves a camera, and a building borrows its neighbours' readings of a shared roof.
CAMERA_MARGIN_M = 40.0


@dataclass(frozen=True)
class Science:
    models: Models

    def versions(self) -> dict[str, str]:
        """Stored work is reused only while the versions that made it stay the same."""
        return {
            "streetbuild": version("streetbuild"),
            "perception": self.models.perception_version,
            "measurement": str(measure.VERSION),
            "description": f"{MODEL} {reader_version()} {self.models.describe_version}".strip(),
            **self.models.versions,
        }

    def perceiver(self, device: str) -> Any:
        if self.models.given:
            from streetbuild.networks.serving import perceiver_for  # seconds slower to import

            return perceiver_for(self.models, device, threads=1)
        from streetbuild.perception.perceiver import Perceiver

        return Perceiver(device=device, threads=1)

    def align(
        self, footprints: pd.DataFrame, images: pd.DataFrame, observations: Mapping[str, bytes], settings: JobSettings
    ) -> pd.DataFrame:
        return align(footprints, images, _decoded(observations), settings.alignment)

    def measure(
        self,
        footprints: pd.DataFrame,
        owned_ids: Collection[str],
        cameras: pd.DataFrame,
        observations: Mapping[str, bytes],
        settings: JobSettings,
    ) -> measure.Measured:
        return measure.measure(
            footprints, owned_ids, cameras, _decoded(observations), settings.alignment, settings.views
        )

    def reader(self, device: str, threads: int) -> Any:
        from streetbuild.appearance.reader import Reader

        _use_threads(threads)
        return Reader(device)

    def siglip(self, device: str, threads: int) -> Siglip:
        _use_threads(threads)
        return Siglip(device)


def _use_threads(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)


def _decoded(observations: Mapping[str, bytes]) -> dict[str, Observation]:
    return {image_id: Observation.from_bytes(data) for image_id, data in observations.items()}
