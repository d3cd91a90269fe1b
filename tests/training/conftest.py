import json
from functools import cache

import pytest
import torch

from streetbuild.training.job import carry_out, plan_job
from streetbuild.training.settings import settings_for
from streetbuild.training.sources import Sources
from tests.training.painted import TINY, write_run

SHORT = {
    "detector": TINY | {"size_px": 64, "epochs": 20, "channels": 16, "regions": 32},
    "similarity": TINY | {"size_px": 32, "epochs": 4},
    "height": TINY | {"size_px": 32, "epochs": 10},
    "tbff": TINY | {"size_px": 32, "epochs": 10, "location_epochs": 15},
    "trencnet": TINY | {"size_px": 32, "epochs": 10},
}


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Tiny networks are slower on several."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("painted")
    write_run(folder)
    return folder


@pytest.fixture(scope="session")
def teach(run, tmp_path_factory):
    """Trains without Ray, and gives the model's folder and its metrics."""

    def teach(recipe, sources=None, start=None, **changes):
        out = tmp_path_factory.mktemp(recipe)
        settings = settings_for(recipe, SHORT.get(recipe, {}) | changes, quick=True)
        sources = sources or Sources(str(run), str(run / "truth.csv"))
        carry_out(plan_job(recipe, sources, settings, out=str(out), start=start))
        return out, json.loads((out / "metrics.json").read_text())

    return teach


@pytest.fixture(scope="session")
def trained(teach):
    return cache(teach)
