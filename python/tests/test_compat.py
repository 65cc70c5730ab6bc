"""chiphours.compat with no logger given: on files and on a server."""

import shutil
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from chiphours.compat import goodput, monitoring, monitoring_elastic
from support import ROOT, eventually, report, run


def record(steps=5):
    """A job of 2 s of device start-up, 8 s of evaluation and steps of 10 s, on a clock with no zone."""
    recorder, began = goodput.GoodputRecorder("a", "log", True), datetime(2026, 1, 1)

    def at(seconds):
        return began + timedelta(seconds=seconds)

    recorder.record_job_start_time(at(0))
    recorder.record_tpu_init_start_time(at(0))
    recorder.record_tpu_init_end_time(at(2))
    recorder.record_custom_badput_event_start_time(at(2), "eval")
    recorder.record_custom_badput_event_end_time(at(10), "eval")
    for step in range(steps):
        recorder.record_step_start_time(np.int64(step), at(10 + 10 * step))
    recorder.record_job_end_time(at(10 + 10 * steps))
    return recorder


def test_the_calculator_agrees_with_the_report(monkeypatch):
    monkeypatch.setenv("CHIPHOURS_ACCELERATORS", "4")
    record(9)
    percent, badput, step = goodput.GoodputCalculator("a", "log").get_job_goodput(include_badput_breakdown=True)
    assert (percent, step, badput[goodput.BadputType.CUSTOM_BADPUT_EVENTS]) == (90, 8, {"EVAL": 8})
    job = report()
    assert (job["goodput_percent"], job["accelerators"], job["state"], job["cause"]) == (90, 4, "completed", None)


def test_a_disabled_recorder_writes_nothing():
    goodput.GoodputRecorder("a", "log").record_job_start_time()
    with pytest.raises(ValueError, match="no entries"):
        goodput.GoodputCalculator("a", "log").get_job_goodput()
    assert not Path("chiphours-logs").exists()


SIGNALLED = """
import os, signal, sys, time
from chiphours.compat import goodput
stop = []
if {handled}:
    signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
goodput.GoodputRecorder("a", "log", True).record_job_start_time()
recorder = goodput.GoodputRecorder("a", "log", True)  # as after an elastic restart
for step in range(10_000):
    recorder.record_step_start_time(step)
    if step == 3:
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(0.01)
    if stop:
        break
recorder.record_job_end_time()
"""


@pytest.mark.parametrize(("handled", "status"), [(True, 0), (False, -signal.SIGTERM)])
def test_a_job_that_ends_on_sigterm_has_not_completed(handled, status):
    done = run(SIGNALLED.format(handled=handled))
    job = report()
    assert (done.returncode, done.stderr, job["state"], job["cause"]) == (status, "", "interrupted", "signal")


def test_recorded_checkpoints_count_and_a_bad_one_does_not_raise():
    recorder, began = record(9), datetime(2026, 1, 1).timestamp()
    for seconds in (None, 4):
        recorder.record_checkpoint_restore_stats(
            step=np.int64(0),
            directory=Path("/checkpoints"),
            checkpoint_manager_start_time=began + 2,
            checkpoint_manager_duration_secs=seconds,
        )
    assert recorder.flush(timeout_s=30)
    assert report()["seconds"]["checkpoint_restore"] == 4


def test_a_monitor_can_wait_for_the_jobs_end():
    recorder = goodput.GoodputRecorder("a", "log", True)
    recorder.record_job_start_time()
    options = {"final_flush_timeout_seconds": None, "wait_for_job_end_seconds": 60}
    monitor = monitoring.GoodputMonitor("a", "log", "board", 3600, True, **options)
    stopping = threading.Thread(target=monitor.stop_goodput_uploader)
    stopping.start()
    stopping.join(0.7)
    assert stopping.is_alive()
    recorder.record_job_end_time()
    stopping.join(30)
    assert not stopping.is_alive()


def test_a_calculator_on_another_machine_asks_the_server(monkeypatch, server):
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    tests = ROOT / "python/tests"
    assert run(f"import sys; sys.path.append({str(tests)!r}); import test_compat; test_compat.record(9)").stderr == ""
    shutil.rmtree("chiphours-logs")
    assert goodput.GoodputCalculator("a", "log").get_job_goodput() == (90, {}, 8)


def scalars():
    events = EventAccumulator("board/goodput").Reload()
    return {tag: [(item.step, item.value) for item in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


@pytest.mark.parametrize("kind", [monitoring.GoodputMonitor, monitoring_elastic.ElasticGoodputMonitor])
def test_tensorboard_reads_the_librarys_tags(kind):
    record(9)
    options = {"include_badput_breakdown": True, "include_step_deviation": True, "configured_ideal_step_time": 8}
    monitor = kind("a", "log", "board", 3600, monitoring_enabled=True, **options)
    monitor.start_goodput_uploader()
    monitor.start_step_deviation_uploader()
    monitor.stop_goodput_uploader()
    monitor.stop_step_deviation_uploader()
    eventually(lambda: len(list(Path("board/goodput").iterdir())) == 2 and len(scalars()) > 3)
    found = scalars()
    assert found["goodput/goodput"] == [(8, 90)] and found["badput/tpu_initialization"] == [(8, 2)]
    assert found["badput/custom_badput_events/eval"] == [(8, 8)] and (3, 2) in found["step_deviation"]
    assert ("badput/elastic_slice_down" in found) == (kind is not monitoring.GoodputMonitor)


def test_stopping_does_not_wait_for_a_query_that_hangs(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(goodput.GoodputCalculator, "_report", lambda *_: release.wait() and int("no figures"))
    monitor = monitoring.GoodputMonitor("a", "log", "board", 0, True, final_flush_timeout_seconds=None)
    monitor.start_goodput_uploader()
    time.sleep(0.2)
    monitor.stop_goodput_uploader()  # it would never return
    assert not Path("board").exists()
    release.set()


UNCHANGED = """
import subprocess, sys
from ml_goodput_measurement import goodput, monitoring
from ml_goodput_measurement.src.goodput_utils import GCPOptions
recorder = goodput.GoodputRecorder("a", "goodput_a", True)
recorder.record_job_start_time()
monitor = monitoring.GoodputMonitor("a", "goodput_a", "board", 30, True, gcp_options=GCPOptions("project"))
monitor.start_rolling_window_goodput_uploader([3600])
for step in range(3):
    recorder.record_step_start_time(step)
recorder.record_job_end_time()
child = "import ml_goodput_measurement as m; print(m.goodput.__name__)"
print(__name__, sys.argv[1:], subprocess.check_output([sys.executable, "-c", child], text=True), end="")
sys.exit(3)
"""


@pytest.mark.parametrize("program", [["train.py"], ["-m", "train"]])
def test_the_runner_takes_the_librarys_place(program):
    # Without this guard, a broken runner would start the real library's cloud clients.
    guard = "import ml_goodput_measurement as m; assert m.goodput.__name__.startswith('chiphours')\n"
    Path("train.py").write_text(guard + UNCHANGED)
    command = [sys.executable, "-m", "chiphours.compat", *program, "-m", "x"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "__main__ ['-m', 'x'] chiphours.compat.goodput\n"), done.stderr
    assert done.stderr.count("Prometheus") == done.stderr.count("\n") == 1
    assert report()["productive_steps"] == 3
