"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from unittest.mock import patch

from streetbuild.errors import StreetbuildError

PRIVATE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds Ray to loopback
    # Ray remembers the first token that a process uses, so all of its sessions share one.
    "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    "RAY_enable_metrics_collection": "0",
    # Otherwise glibc hands each picture's memory back to the system, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


@contextmanager
def ray_session() -> Iterator[None]:
    """The Ray that is already connected, else the cluster at RAY_ADDRESS, else a private one on this machine."""
    # Ray's core writes advice to the terminal at its `error` level. Real errors arrive as exceptions.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    import ray

    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS") or "local"
    try:
        if address == "local":
            _start_private()
        else:
            _join(address)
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
    return ray.data


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise StreetbuildError(f"cannot join the Ray cluster at RAY_ADDRESS={address}: {error}") from error


def _start_private() -> None:
    """Starts only the processes that run tasks.

    `ray.init` has no switch for the others. Its API server runs even without a dashboard, and asks the cloud metadata
    service where it is. pyproject.toml holds Ray to one minor version for the sake of these names.
    """
    import ray

    def skip(*_: object, **__: object) -> None:
        pass

    with (
        patch.dict(os.environ, PRIVATE_ENVIRONMENT),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read on import, perhaps long ago
        patch.multiple("ray._private.node.Node", start_api_server=skip, start_monitor=skip, start_log_monitor=skip),
        # The node's agent then runs as in a plain `pip install ray`, without the dashboard's modules.
        patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
    ):
        ray.init(
            address="local",
            include_dashboard=False,
            resources={"TPU": 0},  # otherwise Ray may ask Google's metadata service about them
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
