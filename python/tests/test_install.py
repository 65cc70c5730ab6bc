"""Each way to install gives the package and the command."""

import json
import shutil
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
    assert b"goodput 61.5%" in subprocess.check_output(["env/bin/python", "-m", "chiphours", "report", EXAMPLE], env={})
    assert list(Path("env").glob("lib/*/site-packages/chiphours/py.typed"))


@pytest.mark.install
def test_the_notebook_runs_in_a_kernel_from_a_wheel():
    pip("wheel", "--wheel-dir", "dist", ROOT)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    pip("--python", "env/bin/python", "install", *Path.cwd().glob("dist/*.whl"))
    (packages,) = Path("env").glob("lib/*/site-packages")
    (jupyter,) = ROOT.glob(".cache/notebook-env/lib/*/site-packages")
    (packages / "jupyter.pth").write_text(str(jupyter))
    shutil.copytree(ROOT / "examples", "examples")

    execute = ["env/bin/python", "-m", "nbconvert", "--to=notebook", "--execute", "--inplace", "examples/results.ipynb"]
    loopback_only = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    variables = {"HOME": str(Path.cwd()), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    can_unshare = shutil.which("unshare") and not subprocess.call([*loopback_only, "true"], env=variables)
    subprocess.run([*(loopback_only if can_unshare else []), *execute], env=variables, check=True, timeout=300)

    cells = json.loads(Path("examples/results.ipynb").read_text())["cells"]
    shown = ["".join(out.get("data", {}).get("text/html", [])) for cell in cells for out in cell.get("outputs", [])]
    frames = [html for html in shown if "<iframe" in html]
    assert len(frames) == 4 and "61.5%" in frames[1] and "61.5%" in frames[3]
    assert sum('class="dataframe"' in html for html in shown) == 5
