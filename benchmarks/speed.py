"""Our speed beside the identification paper's and a peer's, in one run. The figures are in docs/speed.md.

python benchmarks/speed.py ../shared/data/rendered/terraces
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import py360convert
import torch
from PIL import Image
from torchvision.models import resnet50
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from streetbuild.geometry.camera import Lens, camera_to_world
from streetbuild.geometry.rectify import resample
from streetbuild.perception.perceiver import Perceiver
from streetbuild.perception.pictures import decode

PAPER_VIEWS, PAPER_PAIRS = 273, 866  # that pass its tests on the terraces
VIEW_PX, VIEW_FOV_DEG, VIEWS_PER_PANORAMA = 800, 90, 5


def seconds_of(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of some runs, after one to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def run_seconds(scene: Path, count: int | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        cameras = pd.read_csv(scene / "cameras.csv")[:count]
        cameras.assign(file=[scene.resolve() / file for file in cameras.file]).to_csv(f"{folder}/in.csv", index=False)
        inputs = "--footprints", scene / "footprints.geojson", "--images", f"{folder}/in.csv", "--out", f"{folder}/out"
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "streetbuild", "run", *inputs], check=True, capture_output=True)
        return time.perf_counter() - start


@torch.inference_mode()
def paper_seconds() -> float:
    detector = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=2).eval()
    twin = resnet50().eval()
    view, pair = torch.rand(3, 800, 800), torch.rand(2, 3, 256, 256)
    return PAPER_VIEWS * seconds_of(lambda: detector([view])) + PAPER_PAIRS * seconds_of(lambda: twin(pair))


def cutting_seconds(data: bytes) -> tuple[float, float]:
    """Ours and the peer's, for one decode and its views. Angles never repeat, as on a street."""
    random = np.random.default_rng(0)
    lens = Lens("perspective", 0.5 / np.tan(np.radians(VIEW_FOV_DEG / 2)))

    def angles() -> np.ndarray:
        return random.uniform((-180, 0), (180, 20), (VIEWS_PER_PANORAMA, 2))

    def ours() -> None:
        picture = decode(data)
        for heading_deg, pitch_deg in angles():
            turn = camera_to_world(heading_deg, pitch_deg).T
            resample(picture, Lens(), lambda x, y, t=turn: lens.unproject(x, y, VIEW_PX, VIEW_PX) @ t, VIEW_PX, VIEW_PX)

    def peers() -> None:
        picture = np.asarray(Image.open(io.BytesIO(data)))
        for heading_deg, pitch_deg in angles():
            py360convert.e2p(picture, VIEW_FOV_DEG, heading_deg, pitch_deg, (VIEW_PX, VIEW_PX))

    return seconds_of(ours), seconds_of(peers)


def panorama_seconds(data: bytes, perceiver: Perceiver, width: int) -> float:
    """The panorama is resized, and given a sensor's grain so that its file grows with its pixels."""
    picture = cv2.resize(decode(data), (width, width // 2))
    picture = cv2.add(picture, np.random.default_rng(0).integers(6, size=picture.shape, dtype=np.uint8))
    file = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
    return seconds_of(lambda: perceiver.observe([(file, {})]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", type=Path)
    scene = parser.parse_args().scene
    data = min((scene / "images").iterdir()).read_bytes()

    first, whole, paper = run_seconds(scene, 1), run_seconds(scene, None), paper_seconds()
    print(f"run: {whole:.1f} s, less {first:.1f} s for one panorama; the paper's networks {paper:.0f} s")
    print(f"  {paper / (whole - first):.1f} times as fast")
    ours, peers = cutting_seconds(data)
    print(f"decoding and cutting views: {ours:.3f} s; py360convert {peers:.3f} s\n  {peers / ours:.1f} times as fast")
    perceiver = Perceiver(threads=1)
    small, large = (panorama_seconds(data, perceiver, width) for width in (4096, 12000))
    print(f"perceiving 4,096 pixels: {small:.2f} s; 12,000 pixels: {large:.2f} s\n  {large / small:.2f} times as long")
    helping = [sys.executable, "-X", "importtime", "-m", "streetbuild", "--help"]
    imported = {
        line.split()[-1] for line in subprocess.run(helping, capture_output=True, text=True).stderr.splitlines()
    }
    print(f"--help: {seconds_of(lambda: subprocess.run(helping, capture_output=True)):.2f} s")
    print("  imports", ", ".join(sorted(imported & {"torch", "ray"})) or "neither torch nor Ray")


if __name__ == "__main__":
    main()
