"""Each way to install gives the package and the command."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

EXAMPLE = ROOT / "examples/preempted-run"


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@pytest.mark.install
@pytest.mark.parametrize("source", ["folder", "dist", "git"])
def test_it_runs_outside_the_checkout(source):
    requirement = ROOT
    if source == "dist":
        platform = "-".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
        subprocess.run(["make", "-C", ROOT, "dist", f"PLATFORMS={platform}", f"DIST={Path.cwd()}/dist"], check=True)
        subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd="dist", check=True)
        assert b"goodput 61.5%" in subprocess.check_output([f"dist/chiphours-{platform}", "report", EXAMPLE], env={})
        (requirement,) = Path.cwd().glob("dist/*.whl")
    elif source == "git":
        if not (ROOT / ".git").exists():
            pytest.skip("this copy is no git repository")
        requirement = f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    pip("--python", "env/bin/python", "install", requirement)

    program = """
from chiphours.compat import goodput
recorder = goodput.GoodputRecorder("a", "log", True)
for step in range(3):
    recorder.record_step_start_time(step)
print(goodput.GoodputCalculator("a", "log").get_job_goodput()[2])
"""
    assert subprocess.check_output(["env/bin/python", "-c", program], env={}, text=True) == "1\n"
    assert subprocess.check_output(["env/bin/chiphours", "--version"]).startswith(b"chiphours version 0.")
    assert b"goodput 61.5%" in subprocess.check_output(["env/bin/chiphours", "report", EXAMPLE], env={})
    assert list(Path("env").glob("lib/*/site-packages/chiphours/py.typed"))
