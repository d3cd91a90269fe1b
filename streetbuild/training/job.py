"""A training job: checked and gathered on the driver, then carried out by each worker."""

import json
import time
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any

import joblib
import timm
from huggingface_hub import hf_hub_download
from safetensors.torch import save

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.networks.backbones import Backbone
from streetbuild.networks.cards import Model, read_model, write_model
from streetbuild.training.course import Course, Prepared
from streetbuild.training.loop import Report, Trainer, print_progress, worker
from streetbuild.training.settings import OnBackbone
from streetbuild.training.sources import Sources

CHECKPOINTS = "streetbuild-checkpoints"  # removed when training ends


@dataclass(frozen=True)
class Job:
    recipe: str
    settings: Any
    prepared: Prepared
    backbone: bytes | None
    start: bytes | None
    seed: int
    out: str
    sources: Sources

    @property
    def checkpoints(self) -> str:
        return storage.join(self.out, CHECKPOINTS)


def recipe_module(recipe: str) -> ModuleType:
    return import_module(f"streetbuild.training.recipes.{recipe}")


def plan_job(recipe: str, sources: Sources, settings: Any, *, out: str, seed: int = 0, start: str | None = None) -> Job:
    """Whatever can be wrong with the inputs is found here, the quickest checks first."""
    earlier = read_model(start) if start else None
    if earlier and earlier.card.recipe != recipe:
        raise InputError(f"{start} holds weights for the {earlier.card.recipe} recipe, not for {recipe}")
    backbone = _backbone_weights(settings) if isinstance(settings, OnBackbone) else None
    prepared = recipe_module(recipe).prepare(sources, settings)
    if earlier:
        _check_fit(earlier, prepared.architecture)
    return Job(recipe, settings, prepared, backbone, earlier.weights() if earlier else None, seed, out, sources)


def carry_out(job: Job, device: str = "cpu", report: Report = print_progress) -> None:
    """Every worker calls this, and the first writes the model."""
    began_s = time.process_time()
    key = joblib.hash((job.recipe, job.settings.model_dump(), job.prepared.data, job.backbone, job.start))
    trainer = Trainer(job.seed, job.checkpoints, key, job.settings.checkpoint_steps, device, report)
    course = Course(trainer, job.settings, job.prepared.architecture, job.backbone, job.start)
    learned = recipe_module(job.recipe).learn(job.prepared.data, course)
    rank, workers = worker()
    if rank:
        return
    training = {
        "sources": {name: storage.redact(path) for name, path in vars(job.sources).items() if path},
        "data": job.prepared.summary,
        "settings": job.settings.model_dump(),
        "seed": job.seed,
        "workers": workers,
        "first_worker_cpu_s": time.process_time() - began_s,
        "versions": {name: version(name) for name in ("streetbuild", "torch", "timm")},
    }
    card = {"recipe": job.recipe, "architecture": job.prepared.architecture, "training": _plain(training)}
    metrics = _plain({"recipe": job.recipe, **learned.metrics, "data": job.prepared.summary})
    write_model(job.out, save(learned.tensors), metrics, **card, **learned.card)


def _plain(value: Any) -> Any:
    """With Python's numbers in place of NumPy's, to five figures, and null for those that are not finite."""
    text = json.dumps(value, default=lambda number: number.item())
    return json.loads(text, parse_float=lambda digits: float(f"{float(digits):.5g}"), parse_constant=lambda _: None)


def _check_fit(earlier: Model, architecture: dict[str, Any]) -> None:
    for name, value in architecture.items():
        if (theirs := earlier.card.architecture.get(name)) != value:
            raise InputError(f"{earlier.folder} was trained with {name} = {theirs}, and this would use {value}")


def _backbone_weights(settings: OnBackbone) -> bytes | None:
    """Fetched once, here, so that workers need no way out to the internet."""
    backbone, path = Backbone(settings.backbone, classes=1000), settings.backbone_weights
    if path == "random":
        return None
    if path == "imagenet":
        try:
            path = hf_hub_download(timm.get_pretrained_cfg(settings.backbone).hf_hub_id or "", "model.safetensors")
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot download the weights of {settings.backbone} ({type(error).__name__}): give a safetensors "
                "file with --set backbone_weights=FILE, or another network with --set backbone=resnet50.a1_in1k"
            ) from error
    with storage.reading(path):
        weights = storage.read_bytes(path)
    backbone.load_pretrained(weights)
    return weights
