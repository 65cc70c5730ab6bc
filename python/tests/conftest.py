"""Keeps every test in a folder and an environment of its own, with the checkout's binary and package."""

import os
import re
import subprocess

import pytest

from support import ROOT

LAUNCHER_VARIABLES = (
    r"CHIPHOURS_|SLURM_|KUBERNETES_|TORCHELASTIC_|OMPI_|TPU_|NVIDIA_|CUDA_|MASTER_|JAX_COORDINATOR_"
    r"|(LOCAL_)?RANK$|WORLD_SIZE$|\w*NAMESPACE$|(?i:(https?|no)_proxy)$"
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for variable in list(os.environ):
        if re.match(LAUNCHER_VARIABLES, variable):
            monkeypatch.delenv(variable)
    monkeypatch.setenv("PATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.chdir(tmp_path)


class Server:
    """A real `chiphours serve`, which comes back on the same address."""

    def __init__(self, data):
        self.data, self.url, self.process = data, "http://127.0.0.1:0", None

    def start(self):
        command = ["chiphours", "serve", "--data", self.data, "--listen", self.url.removeprefix("http://")]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.url = next(found[0] for line in self.process.stderr if (found := re.search(r"http://[\d.:]+", line)))

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def server(tmp_path_factory, isolated):
    running = Server(tmp_path_factory.mktemp("server"))
    running.start()
    yield running
    running.stop()
