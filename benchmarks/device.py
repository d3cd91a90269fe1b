"""One actor's images a second on a device, and how far its observations are from the CPU's. It needs no Ray.

python -m benchmarks.device FOLDER_OF_PANORAMAS [cuda]
"""

import sys
import time
from pathlib import Path

import numpy as np

from streetbuild.perception.band import RADIANS_PER_PX
from streetbuild.perception.perceiver import Perceiver

BATCH = 8  # as compute.batch_images


def main(folder: str, device: str = "cuda") -> None:
    items = [(path.read_bytes(), {}) for path in sorted(Path(folder).iterdir())]
    perceiver = Perceiver(device=device, threads=1)
    found = perceiver.observe(items[:BATCH])
    start = time.perf_counter()
    for first in range(0, len(items), BATCH):
        perceiver.observe(items[first : first + BATCH])
    print(f"{len(items) / (time.perf_counter() - start):.1f} images a second on {device}")
    if perceiver.accelerated:
        pairs = zip(found, Perceiver(device="cpu").observe(items[:BATCH]), strict=True)
        apart_px = np.abs([ours.profile["eave"] - theirs.profile["eave"] for ours, theirs in pairs]) / RADIANS_PER_PX
        print("Eaves are {:.2f} pixels from the CPU's; p90 {:.2f}".format(*np.nanquantile(apart_px, [0.5, 0.9])))


if __name__ == "__main__":
    main(*sys.argv[1:])
