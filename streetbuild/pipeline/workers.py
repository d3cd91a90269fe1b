"""How the stages share a cluster's CPUs and GPUs."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ray

from streetbuild.errors import InputError
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.flow import Result, Results, Start, attempt
from streetbuild.pipeline.settings import ComputeSettings

TASK_RETRIES = 3  # after the death of a worker or its node
# A task asks for a little under a CPU and a describing actor for the rest, so those actors never keep a task waiting.
_TASK_CPUS, _DESCRIBER_CPUS = 0.9, 0.1
# Reading the network's maps takes longer than making them, so seven actors share a GPU with one that describes.
_PERCEIVERS_PER_GPU, _GPU_SHARE = 7, 0.125
_CPUS_PER_DESCRIBER = 4


@dataclass(frozen=True)
class Pool:
    size: int
    device: str
    threads: int
    resources: dict[str, float]


def pools(compute: ComputeSettings) -> tuple[Pool, Pool]:
    """The actors that perceive, and those that describe."""
    cluster = ray.cluster_resources()
    cpus, gpus = max(int(cluster.get("CPU", 0)), 1), int(cluster.get("GPU", 0))
    if compute.gpu and not gpus and "RAY_ADDRESS" not in os.environ:
        raise InputError("compute.gpu is true, but this machine has no GPU")
    on_gpu = bool(gpus) if compute.gpu is None else compute.gpu
    size = compute.actors or (min(max(gpus, 1) * _PERCEIVERS_PER_GPU, cpus) if on_gpu else cpus)
    # A pool that fills the cluster asks for half of each CPU, or no tile could land until the last image was read.
    perceiver = {"num_cpus": 1 if compute.actors else 0.5}
    describer = {"num_cpus": _DESCRIBER_CPUS}
    if on_gpu:
        share = {"num_gpus": _GPU_SHARE}
        describers = max(size // _PERCEIVERS_PER_GPU, 1)
        return Pool(size, "cuda", 1, perceiver | share), Pool(describers, "cuda", 1, describer | share)
    describers = max(size // _CPUS_PER_DESCRIBER, 1)
    return Pool(size, "cpu", 1, perceiver), Pool(describers, "cpu", min(size, _CPUS_PER_DESCRIBER), describer)


def as_tasks(job: Job, work: Callable[[Job, Any, Results], Result]) -> Start:
    task = ray.remote(attempt).options(name=work.__name__, num_cpus=_TASK_CPUS, max_retries=TASK_RETRIES)
    shared_job = ray.put(job)
    return lambda unit, earlier: task.remote(work, shared_job, unit, earlier).future()


def finished(result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future


class Batcher:
    """Calls a model on batches, and halves their size for good whenever one does not fit in memory."""

    def __init__(self, size: int) -> None:
        self.size = size

    def map[T](self, model: Callable[[Sequence[Any]], T], items: Sequence[Any]) -> list[T]:
        """The model's answer to each batch."""
        answers = []
        while items:
            batch = items[: self.size]
            try:
                answers.append(model(batch))
            except Exception as error:
                # By name, because torch's class is no MemoryError.
                if len(batch) == 1 or type(error).__name__ not in ("OutOfMemoryError", "MemoryError"):
                    raise
                self.size = len(batch) // 2
            else:
                items = items[len(batch) :]
        return answers
