"""Runs every scene with default settings, and prints its scores and the time of each stage. See docs/accuracy.md.

python benchmarks/scenes.py ../shared/data [--out FOLDER] [--only NAME ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import streetbuild
from streetbuild.pipeline.cluster import ray_session

POOLS = {
    "rendered": ("terraces", "coast"),
    "amsterdam and france": ("amsterdam", "france"),
    "gulf and raised": ("gulf", "raised"),
}


def runs_of(data: Path) -> dict[str, tuple[Path, dict]]:
    """Each run's scene and inputs. A scene with shifted cameras is run with both tables."""
    runs = {}
    for scene in sorted([*data.glob("rendered/*"), *data.glob("real/*")]):
        inputs = {name: next(scene.glob(f"{name}.*"), None) for name in ("footprints", "streets", "known")}
        for table in sorted(scene.glob("cameras*.csv")) or [None]:
            name = scene.name + (table.stem.removeprefix("cameras") if table else "")
            runs[name] = scene, inputs | {"images": table}
    return runs


def print_scores(scorer: Path, pairs: list[tuple[Path, Path]], source: str) -> None:
    paths = [path for pair in pairs for path in pair]
    printed = subprocess.run([sys.executable, scorer, *paths, "--source", source], capture_output=True, check=True)
    for group, figures in json.loads(printed.stdout).items():
        print(f"  {group}:", ", ".join(f"{name} {value:g}" for name, value in figures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds rendered/ and real/; score.py lies beside it")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    parser.add_argument("--only", nargs="+", help="names of runs, such as coast or france_shifted")
    options = parser.parse_args()
    scorer, done = options.data.parent / "score.py", {}
    with tempfile.TemporaryDirectory() as scratch, ray_session():
        for name, (scene, inputs) in runs_of(options.data).items():
            if options.only and name not in options.only:
                continue
            out = (options.out or Path(scratch)) / name
            summary = streetbuild.run(out=out, overwrite=True, **inputs)
            stages = ", ".join(f"{stage} {work['worker_s']} s" for stage, work in summary["work"].items())
            print(f"{name}: {summary['timings_s']['total']} s. Workers spent: {stages}", flush=True)
            done[name] = scene, out
            print_scores(scorer, [done[name]], "imagery" if inputs["images"] else "imputed")
        for name, members in POOLS.items():
            if set(members) <= set(done):
                print(f"{name}, pooled")
                print_scores(scorer, [done[member] for member in members], "imagery")


if __name__ == "__main__":
    main()
