"""The GPU's path agrees with the CPU's. Without a GPU, its code runs on torch's CPU device in full precision."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from streetbuild.errors import ImageError
from streetbuild.geometry.camera import Lens
from streetbuild.perception.band import RADIANS_PER_PX
from streetbuild.perception.perceiver import Perceiver, level
from streetbuild.simulation.render import Pose, render
from streetbuild.simulation.street import make_street
from tests.perception.files import encoded

pytestmark = pytest.mark.filterwarnings("ignore:The image decoding:DeprecationWarning")
FLAT = {"projection": "perspective", "focal_norm": 0.55, "k1": -0.1}


@pytest.fixture(scope="module")
def items():
    street = make_street(4, "terraces", length_m=60)
    pose = Pose(*street.point(0, 0), street.bearing_deg + 80, 2, -3)
    panorama = Image.fromarray(render(street, pose).rgb)
    flat = Image.fromarray(render(street, pose, width=1024, lens=Lens(**FLAT)).rgb)
    large, cropped = panorama.resize((6400, 3200)), panorama.crop((0, panorama.height // 4, *panorama.size))
    sideways = Image.Exif()
    sideways[274] = 6
    return {
        "panorama": (encoded(panorama), {}),
        "flat": (encoded(flat), FLAT),
        "large": (encoded(large), {}),
        "sideways": (encoded(flat.rotate(90, expand=True), exif=sideways), FLAT),
        "cropped": (encoded(cropped, "BMP"), {"crop_top": 0.25, "crop_height": 0.75}),
    }


@pytest.fixture(scope="module")
def accelerated():
    perceiver = Perceiver()
    perceiver.accelerated = True
    return perceiver


@pytest.mark.parametrize("name", ["panorama", "flat", "large", "sideways", "cropped"])
def test_a_device_draws_the_same_band(items, accelerated, name):
    data, row = items[name]
    row = {"projection": "equirectangular"} | row
    host, device = level(data, row), level(data, row, accelerated.segmenter.device)
    assert isinstance(device.canvas.rgb, torch.Tensor)
    assert device.canvas.size == host.canvas.size
    assert (device.pitch_deg, device.roll_deg) == pytest.approx((host.pitch_deg, host.roll_deg), abs=0.1)
    assert np.abs(device.band.astype(int) - host.band)[host.covered].mean() < 1.5


def test_a_mixed_batch_gives_each_image_its_own_observation(items, accelerated):
    cut_short = items["panorama"][0][:20_000], {}
    batch = [items["panorama"], items["flat"], cut_short, items["large"]]
    found, expected = accelerated.observe(batch), Perceiver(device="cpu").observe(batch)
    assert isinstance(found.pop(2), ImageError)
    assert isinstance(expected.pop(2), ImageError)
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.width, ours.projection) == (theirs.width, theirs.projection)
        assert np.nanmedian(np.abs(ours.profile["eave"] - theirs.profile["eave"])) < RADIANS_PER_PX
        assert len(ours.openings) == pytest.approx(len(theirs.openings), rel=0.15)


def test_perception_imports_on_a_machine_with_only_the_vision_libraries():
    listing = "import sys, streetbuild.perception.perceiver; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert not {"ray", "geopandas", "pandas", "shapely", "pydantic"} & set(imported)
