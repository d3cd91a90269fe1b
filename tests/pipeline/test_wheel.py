"""The demo as a new user meets it: from a wheel, outside the checkout, with a Ray of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest

import streetbuild
from streetbuild.appearance.version import TRUNK
from streetbuild.attributes.siglip import MODEL
from streetbuild.errors import InputError

ROOT = Path(__file__).parents[2]
# Every Python process of the job loads this. It notes and refuses any use of an address but loopback.
WATCH = """
import atexit, os, sys

def note(text):
    with open(os.environ["WATCH_LOG"], "a") as log:
        print(text, file=log)

def watch(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost", os.uname().nodename):
            if event != "socket.bind" or address[1]:  # Ray finds free ports by binding to port 0
                note(f"{event} {address[0]}")
                raise OSError("refused by the test")

sys.addaudithook(watch)
if os.environ.pop("WATCH_DRIVER", None):
    atexit.register(lambda: note(f"driver {sys.modules['streetbuild'].__file__} torch={'torch' in sys.modules}"))
"""


def test_the_wheel_runs_the_demo_on_loopback_alone(tmp_path):
    source, site, home = tmp_path / "source", tmp_path / "site", tmp_path / "home"
    shutil.copytree(ROOT / "streetbuild", source / "streetbuild", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    files = [file.relative_to(source) for file in (source / "streetbuild").rglob("*") if file.is_file()]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True)
    assert [file for file in files if not (site / file).exists()] == []

    home.mkdir()
    (site / "sitecustomize.py").write_text(WATCH)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment |= {"PYTHONPATH": str(site), "HOME": str(home), "WATCH_LOG": str(tmp_path / "log"), "WATCH_DRIVER": "1"}
    # The downloads that a first run makes are done here, so that any other is caught.
    for name in ("config.json", "model.safetensors"):
        for model in (MODEL, TRUNK):
            huggingface_hub.hf_hub_download(model, name)
    environment |= {"HF_HUB_CACHE": huggingface_hub.constants.HF_HUB_CACHE}
    command = [sys.executable, "-m", "streetbuild", "demo", "--length-m=30"]
    demo = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=1500)

    assert demo.returncode == 0, demo.stderr
    assert (tmp_path / "log").read_text() == f"driver {site}/streetbuild/__init__.py torch=False\n"
    assert all(line.startswith("perceive ") for line in demo.stderr.splitlines()), demo.stderr
    assert "eave_height_m: mean error" in demo.stdout
    assert demo.stdout.endswith(f"Report: {tmp_path}/demo/run/report.html\n")
    assert not list(home.glob("*ray*"))


def test_the_demo_leaves_a_folder_of_the_users_alone(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(InputError, match="not the demo's"):
        streetbuild.demo(out=tmp_path)
