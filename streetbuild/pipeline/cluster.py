"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import logging
import os
import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest.mock import patch

from streetbuild.errors import StreetbuildError

PRIVATE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds Ray to loopback
    # Ray remembers the first token that a process uses, so all of its sessions share one.
    "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    "RAY_enable_metrics_collection": "0",
    "RAY_worker_niceness": "0",  # the work runs at the priority that the user gave the command
    # Otherwise glibc hands each picture's memory back to the system, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


@contextmanager
def ray_session() -> Iterator[None]:
    """The Ray that is already connected, else the cluster at RAY_ADDRESS, else a private one on this machine."""
    import ray

    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS") or "local"
    try:
        if address == "local":
            with patch.dict(os.environ, PRIVATE_ENVIRONMENT), bare_nodes():
                # With no TPU stated, Ray may ask Google's metadata service for them.
                _init(address=address, include_dashboard=False, resources={"TPU": 0})
        else:
            _init(address=address)
        yield
    finally:
        ray.shutdown()


def ray_data() -> ModuleType:
    """Ray Data, without its own progress bars and log lines."""
    import ray.data

    os.environ.setdefault("RAY_DATA_USAGE_DISABLED", "1")  # it would start an actor to keep usage statistics
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # Its retries are endless unless bounded by these arguments, which have no successor yet.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    return ray.data


@contextmanager
def bare_nodes() -> Iterator[None]:
    """Nodes started in here stay on loopback, and have only the processes that run tasks.

    Ray has no switch for the others. Its API server runs even without a dashboard, and asks the cloud metadata service
    where it is. If a later Ray renames one of these, the patch fails and no node starts.
    """

    def skip(*_: object, **__: object) -> None:
        pass

    with (
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read on import, perhaps long ago
        patch.multiple("ray._private.node.Node", start_api_server=skip, start_monitor=skip, start_log_monitor=skip),
        # The node's agent then runs as in a plain `pip install ray`, without the dashboard's modules.
        patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
    ):
        yield


def _init(*, address: str, **options: Any) -> None:
    """Ray's core writes advice to the terminal unless its log level is raised, and announces that when it is."""
    import ray

    level = {"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")}
    terminal = os.dup(2)
    try:
        with patch.dict(os.environ, level), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # Ray raises plain Exceptions
        what = "start Ray" if address == "local" else f"join the Ray cluster at RAY_ADDRESS={address}"
        raise StreetbuildError(f"cannot {what}: {error}") from error
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
