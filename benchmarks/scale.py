"""How the job scales: `python benchmarks/scale.py [--footprints 1000000] [--images 600]`.

`rows` plans, imputes and writes a made-up region at a tenth of its size and at full size. The images are URLs that are
never fetched: the four stages between planning and gathering are left out, and a tenth of the floors are known.
`imagery` runs the whole job on a simulated street, repeated until it has a tenth of the images, and all of them.
Each case runs in a process of its own, with a private Ray.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import psutil
import shapely

FIGURES = ("wall_s", "cpu_s", "driver_gb", "worker_gb")  # the last is the peak of any process but the driver
TOWN_SIDE = 100  # houses along each street, and streets in each town
TOWNS_IN_A_ROW = 10
TOWN_STEP_DEG = 360 / 2**12  # a town for each tile, so that neighbours are as near at any size


def write_region(folder: Path, footprints: int) -> dict[str, str]:
    """Towns of 10,000 houses, with two images for each house. The rows are shuffled, which is the harder case."""
    rng = np.random.default_rng(0)
    number = rng.permutation(footprints)
    town, street, house = number // TOWN_SIDE**2, number // TOWN_SIDE % TOWN_SIDE, number % TOWN_SIDE
    lon = -92 + town % TOWNS_IN_A_ROW * TOWN_STEP_DEG + house * 1.8e-4
    lat = 29.55 + town // TOWNS_IN_A_ROW * TOWN_STEP_DEG * 0.87 + street * 4e-4
    width, depth = rng.uniform(7e-5, 14e-5, (2, footprints))
    ids = pd.Series(number).astype("str")
    outlines = shapely.box(lon, lat + 1e-4, lon + width, lat + 1e-4 + depth)
    gpd.GeoDataFrame({"building_id": "b" + ids}, geometry=outlines, crs=4326).to_parquet(folder / "footprints.parquet")
    cameras = pd.concat(
        pd.DataFrame({"image_id": half + ids, "lon": lon + step, "lat": lat, "sequence": (number // TOWN_SIDE)})
        for half, step in (("a", 0), ("b", 9e-5))
    )
    cameras = cameras.assign(file="https://images.example/" + cameras["image_id"] + ".jpg", heading_deg=90.0)
    cameras.to_parquet(folder / "images.parquet", index=False)
    floors_m = 0.3 + np.sin(lon * 300) ** 2 + rng.uniform(0, 0.5, footprints)
    known = pd.DataFrame({"building_id": "b" + ids, "first_floor_height_m": floors_m})
    known[: footprints // 10].to_parquet(folder / "known.parquet")
    return {name: str(folder / f"{name}.parquet") for name in ("footprints", "images", "known")}


def write_streets(folder: Path, images: int) -> dict[str, str]:
    """Copies of one street of 20 images, 1 km apart. Each copy's images count as new ones."""
    from streetbuild.simulation.scene import write_scene

    if not (scene := folder.parent / "scene").exists():
        write_scene(scene, kind="terraces", length_m=160)
    footprints, cameras = gpd.read_file(scene / "footprints.geojson"), pd.read_csv(scene / "cameras.csv")
    copies = range(-(-images // len(cameras)))
    pd.concat(
        footprints.assign(building_id=footprints["building_id"] + f"-{n}", geometry=footprints.translate(0.015 * n))
        for n in copies
    ).to_parquet(folder / "footprints.parquet")
    cameras["file"] = f"{scene}/" + cameras["file"]
    pd.concat(
        cameras.assign(image_id=cameras["image_id"] + f"-{n}", sequence=n, lon=cameras["lon"] + 0.015 * n)
        for n in copies
    )[:images].to_csv(folder / "images.csv", index=False)
    return {"footprints": str(folder / "footprints.parquet"), "images": str(folder / "images.csv")}


def run_case(kind: str, options: dict[str, str]) -> None:
    from dataclasses import replace

    import streetbuild
    from streetbuild.pipeline import job

    if kind == "rows":
        run_stages = job.run_stages

        def without_imagery(whole_job, plan, *others):
            for tile in plan.tiles:
                tile.blocks = [replace(block, images=0, pending=0, camera_blocks=[]) for block in tile.blocks]
            return run_stages(whole_job, plan, *others)

        job.run_stages = without_imagery
    summary = streetbuild.run(**options)
    print(json.dumps({name: summary[name] for name in ("counts", "timings_s", "work")}))


def watch_case(kind: str, options: dict[str, str]) -> dict:
    """Samples each process of the case, Ray's included, for its CPU time and its peak of memory."""
    started, cpu_s, peak_gb = time.monotonic(), {}, {}
    command = [sys.executable, __file__, "--case", json.dumps([kind, options])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as case:
        driver = psutil.Process(case.pid)
        while case.poll() is None:
            for process in (driver, *driver.children(recursive=True)):
                try:
                    cpu_s[process.pid] = sum(process.cpu_times()[:2])
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak_gb[process.pid] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
                except psutil.Error, OSError, IndexError:  # it has just ended
                    continue
            time.sleep(1)
        if case.returncode:
            sys.exit(f"the {kind} case failed")
        summary = json.load(case.stdout)
    return summary | {
        "wall_s": time.monotonic() - started,
        "cpu_s": sum(cpu_s.values()),
        "driver_gb": peak_gb.pop(case.pid),
        "worker_gb": max(peak_gb.values()),
    }


def compare_sizes(kind: str, write, size: int) -> None:
    cases = []
    with tempfile.TemporaryDirectory() as temporary:
        for count in (size // 10, size):
            (folder := Path(temporary, str(count))).mkdir()
            cases.append(case := watch_case(kind, write(folder, count) | {"out": str(folder / "out")}))
            print(kind, {name: case["counts"][name] for name in ("buildings", "images", "blocks", "tiles")})
            print("  ", {name: round(case[name], 2) for name in FIGURES}, case["timings_s"], flush=True)
    print(f"{kind}, at ten times the size:", {name: round(cases[1][name] / cases[0][name], 2) for name in FIGURES})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footprints", type=int, default=1_000_000, help="of `rows` at full size; 0 leaves it out")
    parser.add_argument("--images", type=int, default=600, help="of `imagery` at full size; 0 leaves it out")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.case:
        run_case(*json.loads(arguments.case))
        return
    if arguments.footprints:
        compare_sizes("rows", write_region, arguments.footprints)
    if arguments.images:
        compare_sizes("imagery", write_streets, arguments.images)


if __name__ == "__main__":
    main()
