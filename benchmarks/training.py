"""`streetbuild train RECIPE --data simulated --quick` for each recipe: its error, and the time that it takes.

python benchmarks/training.py OUT [RECIPE ...]
"""

import sys
import time

from streetbuild.commands.train import train
from streetbuild.networks.cards import read_card
from streetbuild.training.simulated import cached_streets

RECIPES = ("detector", "similarity", "height", "tbff", "trencnet", "heads")


def main(out: str, *recipes: str) -> None:
    began_s = time.process_time()
    cached_streets()
    print(f"simulated streets: {time.process_time() - began_s:.0f} CPU s (none if they were cached)")
    for recipe in recipes or RECIPES:
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        metrics = train(recipe, data="simulated", quick=True, out=f"{out}/{recipe}")
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        worker_s = read_card(f"{out}/{recipe}").training["first_worker_cpu_s"]
        print(
            f"{recipe}: {metrics['measure']} {metrics['error']:.3f}, baseline {metrics['baseline_error']:.3f}; "
            f"{wall_s:.0f} s in all; CPU s: {cpu_s:.0f} reading, {worker_s:.0f} training and scoring",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
