"""A picture that is decoded and resampled on a GPU. Only what is cut from it comes back."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torchvision.io import ImageReadMode, decode_jpeg

from streetbuild.geometry.camera import Lens
from streetbuild.geometry.rectify import LATTICE_PX, Rays, inside_lattice, source_lattice
from streetbuild.perception.pictures import decode_with_size, read_header

_END_OF_JPEG = b"\xff\xd9"


@dataclass(frozen=True)
class DeviceCanvas:
    rgb: torch.Tensor  # (channel, row, column) bytes

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[2], self.rgb.shape[1]

    def shrunk(self, width: int, height: int) -> DeviceCanvas:
        # A channel at a time, as a large panorama in floats is most of a gigabyte.
        channels = [F.interpolate(one[None, None].float(), (height, width), mode="area").round() for one in self.rgb]
        return DeviceCanvas(torch.cat(channels, dim=1)[0].to(torch.uint8))

    def resampled(self, lens: Lens, rays: Rays, width: int, height: int) -> np.ndarray:
        lattice = torch.from_numpy(source_lattice(lens, self.size, rays, width, height)).to(self.rgb.device)
        dense = F.interpolate(lattice[None], scale_factor=LATTICE_PX, mode="bilinear")[0]
        x, y = dense[:, *inside_lattice(width, height)]
        return self._colours(x, y, wraps=lens.wraps)

    def sampled(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._colours(*(torch.from_numpy(place).to(self.rgb.device) for place in (x, y)), wraps=True)

    def _colours(self, x: torch.Tensor, y: torch.Tensor, *, wraps: bool) -> np.ndarray:
        source = self.rgb
        if wraps:
            source, x = torch.cat([source, source[..., :1]], dim=2), x % self.size[0]
        grid = torch.stack([x / (source.shape[2] - 1), y / (source.shape[1] - 1)], dim=-1) * 2 - 1
        colours = F.grid_sample(source[None].float(), grid[None], align_corners=True)[0]
        return colours.round().to(torch.uint8).permute(1, 2, 0).contiguous().cpu().numpy()


def decode_on(device: torch.device, data: bytes, min_width: int) -> tuple[DeviceCanvas, tuple[int, int]]:
    """As `decode_with_size`, which takes any file that is sideways or broken: nvJPEG would not turn or explain it."""
    jpeg = read_header(data)
    if jpeg and jpeg.plain and data.endswith(_END_OF_JPEG):
        with suppress(RuntimeError):
            file = torch.frombuffer(bytearray(data), dtype=torch.uint8)
            canvas = DeviceCanvas(decode_jpeg(file, ImageReadMode.RGB, device))
            if (factor := jpeg.reduction(min_width)) > 1:
                canvas = canvas.shrunk(*(-(-side // factor) for side in jpeg.size))
            return canvas, jpeg.size
    picture, size = decode_with_size(data, min_width=min_width)
    return DeviceCanvas(torch.from_numpy(picture).to(device).permute(2, 0, 1)), size
