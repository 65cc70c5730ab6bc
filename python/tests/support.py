"""Runs programs and reads results, as a user would."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def shared(path):
    data = ROOT.parent / "shared" / "data"
    if not data.exists():
        pytest.skip(f"{data} is absent: it is other people's data, and is kept outside the project")
    return data / path


def glob(folder, pattern):
    """Fails if no path matches, since a loop over none would check nothing."""
    paths = sorted(Path(folder).glob(pattern))
    assert paths, f"no path in {folder} matches {pattern}"
    return paths


def start(source, *options):
    """Starts train.py, with this source, in the current folder."""
    Path("train.py").write_text(textwrap.dedent(source))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *options, "train.py"], text=True, **pipes)


def run(source, *options):
    process = start(source, *options)
    stdout, stderr = process.communicate(timeout=60)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def chiphours_json(*arguments):
    return json.loads(subprocess.check_output(["chiphours", *map(str, arguments), "--format=json"]))


def report(*arguments):
    """The JSON of the only job, in chiphours-logs by default."""
    (job,) = chiphours_json("report", *(arguments or ["chiphours-logs"]))["jobs"]
    return job


def events(kind=None):
    text = "".join(path.read_text() for path in sorted(Path("chiphours-logs").glob("*/*.jsonl")))
    lines = filter(None, text.splitlines())
    return [event for event in map(json.loads, lines) if kind in (None, event.get("type"))]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def eventually(check, seconds=30, pause=0.02):
    """Returns the first true result of `check`, which may raise OSError or ValueError until then."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(OSError, ValueError):
            if result := check():
                return result
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def keep_as_fixture(name, *paths):
    """With UPDATE set, replaces a folder of testdata/runs, without this machine's name or folders."""
    if os.environ.get("UPDATE"):
        fixture = ROOT / "testdata/runs" / name
        shutil.rmtree(fixture, ignore_errors=True)
        fixture.mkdir()
        host = os.uname().nodename
        for path in map(Path, paths):
            text = path.read_bytes().decode()  # read_text would turn a bar's carriage returns into newlines
            text = text.replace(str(Path.cwd()), "/run").replace(sys.prefix, "/env").replace(str(ROOT), "/src")
            (fixture / path.name.replace(host, "node")).write_text(re.sub(rf"\b{re.escape(host)}\b", "node", text))
