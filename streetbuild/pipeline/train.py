"""A training job on Ray Train, with a worker for each GPU of this machine or of a cluster."""

import os
import socket
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray
import ray.train
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.queue import Queue
from torch import distributed

from streetbuild.errors import InputError, StreetbuildError
from streetbuild.io import storage
from streetbuild.pipeline.cluster import ray_session
from streetbuild.training.job import Job, carry_out
from streetbuild.training.loop import Lesson, progress_line, worker

_RESTARTS = 2  # after a worker is lost; each goes on from the last checkpoint
_MOST_CPUS_PER_GPU = 4


def train_on_ray(job: Job, *, workers: int | None = None, gpu: bool | None = None) -> None:
    store, checkpoints = storage.filesystem(job.checkpoints)
    with ray_session(), _printed() as lines, tempfile.TemporaryDirectory() as scratch:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        private = all(node["NodeManagerAddress"].startswith("127.") for node in nodes)
        scaling = scaling_for([node["Resources"] for node in nodes], workers, gpu, can_grow=not private)
        trainer = TorchTrainer(
            _work,
            train_loop_config={"job": ray.put(job), "lines": lines},
            torch_config=_OnLoopback(folder=scratch) if private else TorchConfig(),
            scaling_config=scaling,
            run_config=ray.train.RunConfig(
                name=f"ray-{uuid.uuid4().hex[:8]}",
                storage_path=checkpoints,
                storage_filesystem=PyFileSystem(FSSpecHandler(store)),
                failure_config=ray.train.FailureConfig(max_failures=_RESTARTS),
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1]
            raise StreetbuildError(f"training failed: {cause}") from error
    store.rm(checkpoints, recursive=True)


def scaling_for(
    nodes: list[dict[str, float]], workers: int | None, gpu: bool | None, *, can_grow: bool
) -> ray.train.ScalingConfig:
    """From each node's resources. A cluster may grow to meet a request; this machine would wait for ever."""
    gpu = any(node.get("GPU") for node in nodes) if gpu is None else gpu
    kind = "GPU" if gpu else "CPU"
    nodes = [node for node in nodes if node.get(kind)]
    there = int(sum(node[kind] for node in nodes))
    workers = workers or (max(there, 1) if gpu else 1)
    if workers > there and not can_grow:
        raise InputError(f"{workers} worker(s) need a {kind} each, and this machine has {there}")
    per_node = -(-workers // max(len(nodes), 1))
    cpus = int(min((node.get("CPU", 0) // (node["GPU"] if gpu else per_node) for node in nodes), default=1))
    cpus = min(cpus, _MOST_CPUS_PER_GPU) if gpu else max(cpus, 1)
    return ray.train.ScalingConfig(num_workers=workers, use_gpu=gpu, resources_per_worker={"CPU": cpus})


def _work(given: dict[str, Any]) -> None:
    def report(lesson: Lesson, step: int, loss: float) -> None:
        ray.train.report({"lesson": lesson.name, "step": step, "loss": loss})
        if worker()[0] == 0:
            given["lines"].put(progress_line(lesson, step, loss))

    carry_out(ray.get(given["job"]), str(get_device()), report)


@contextmanager
def _printed() -> Iterator[Queue]:
    """A queue whose lines are printed here, wherever they come from."""
    lines = Queue()

    def print_all() -> None:
        for line in iter(lines.get, None):
            print(line, flush=True)

    printer = threading.Thread(target=print_all, daemon=True)
    printer.start()
    try:
        yield lines
    finally:
        lines.put(None)
        printer.join()
        lines.shutdown()


@dataclass
class _OnLoopback(TorchConfig):
    """Workers on one machine meet through a file, because torch's own rendezvous listens on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _LoopbackBackend


class _LoopbackBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, group: Any, config: _OnLoopback) -> None:
        if len(group) > 1:
            meeting = config.backend, f"file://{config.folder}/{uuid.uuid4().hex}", len(group)
            ray.get([group.execute_single_async(rank, _join, rank, *meeting) for rank in range(len(group))])


def _join(rank: int, backend: str, address: str, workers: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_indextoname(1)
    distributed.init_process_group(backend, address, rank=rank, world_size=workers)
