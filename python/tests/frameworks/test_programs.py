"""The recorder among real worker processes and event loops."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from stopwatch import write_truth
from support import ROOT, events, report, run
from test_ordinary_programs import check_all


def test_300_programs_end_as_they_would_have():
    check_all(range(300))


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_a_data_loader_is_within_a_point_of_the_stopwatch(method):
    subprocess.run([sys.executable, ROOT / "testdata/runs/scripts/recorded_dataloader.py", method], check=True)
    write_truth(Path(), Path("stopwatch.json"))
    truth, job = json.loads(Path("stopwatch.json").read_text()), report()
    print(method, job["goodput_percent"], truth["goodput_percent"])
    assert job["goodput_percent"] == pytest.approx(truth["goodput_percent"], abs=1)
    assert (job["productive_steps"], job["disruptions"], job["state"], job["warnings"]) == (60, 0, "completed", [])
    assert sum(event["phase"] == "data_loading" for event in events("phase_end")) == 3 * 160


UVLOOP = """
import asyncio, os, signal, time, uvloop, chiphours
async def take(number):
    taken = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(number, taken.set)
    for step in range(8):
        job.step(step)
        await asyncio.sleep(0.1)
    os.kill(os.getpid(), number)
    await taken.wait()
async def close_inside():
    await take(signal.SIGTERM)
    job.close()
    await take(signal.SIGUSR1)
job = chiphours.Job("a")
"""


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("uvloop.run(take(signal.SIGTERM)); job.close()", 0),
        ("uvloop.run(close_inside()); asyncio.run(take(signal.SIGUSR1))", 0),
        ("uvloop.run(take(signal.SIGUSR1)); os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)", -signal.SIGTERM),
    ],
)
def test_uvloop_keeps_its_signals_and_sigterm_is_the_cause(rest, status):
    done = run(UVLOOP + rest)
    assert (done.returncode, done.stderr, report()["cause"]) == (status, "", "signal")
