"""A Ray cluster of a head and two workers, on loopback, in a process of its own."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil

from streetbuild.pipeline.cluster import PRIVATE_ENVIRONMENT, bare_nodes

ROOT = Path(__file__).parents[2]


@contextmanager
def local_cluster(*, job_server):
    """Yields the environment that joins it, and a function that kills the node of a worker process."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # short, for the sake of Ray's sockets
        # With this file, the job server does not ask the cloud metadata service where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | PRIVATE_ENVIRONMENT
        environment |= {
            "HOME": home,
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        command = [sys.executable, "-m", __name__, str(job_server)]
        with subprocess.Popen(
            command, env=environment, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as nodes:

            def kill_node_of(pid):
                print(pid, file=nodes.stdin, flush=True)
                assert nodes.stdout.readline() == "killed\n"

            address, server = nodes.stdout.readline().split()
            joining = {"RAY_API_SERVER_ADDRESS": f"http://{server}"} if job_server else {"RAY_ADDRESS": address}
            yield environment | joining, kill_node_of


def _serve(job_server):
    from ray.cluster_utils import Cluster

    head = {"num_cpus": 0, "resources": {"TPU": 0}, "include_dashboard": job_server, "dashboard_host": "127.0.0.1"}
    with nullcontext() if job_server else bare_nodes():
        cluster = Cluster(initialize_head=True, head_node_args=head | {"no_monitor": True})
    try:
        with bare_nodes():
            workers = [cluster.add_node(num_cpus=2, resources={"TPU": 0}) for _ in range(2)]
        print(cluster.address, cluster.head_node.webui_url or "none", flush=True)
        for line in sys.stdin:
            raylet = psutil.Process(int(line)).ppid()
            (node,) = (node for node in workers if node.all_processes["raylet"][0].process.pid == raylet)
            cluster.remove_node(node, allow_graceful=False)
            print("killed", flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve(sys.argv[1] == "True")
