"""Real saves that their frameworks do not time, or do not tell of, beside a stopwatch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from stopwatch import write_truth
from support import ROOT, keep_as_fixture, report

SCRIPTS = ROOT / "testdata/runs/scripts"
# Orbax v1 works for some milliseconds before the span that an entry gives, and these steps are short.
POINTS_FROM_ENTRIES = 2


def run_orbax_v1(recorder, kind, every):
    subprocess.run([sys.executable, SCRIPTS / "recorded_orbax_v1.py", recorder, kind, str(every)], check=True)
    return report("entries.jsonl") if recorder == "entries" else report()


def assert_agrees_with_the_stopwatch(job, points=1):
    write_truth(Path(), Path("stopwatch.json"))
    truth = json.loads(Path("stopwatch.json").read_text())
    saving = job["seconds"]["checkpoint_save"]
    print(f"\n{job['goodput_percent']:.2f}%, {truth['goodput_percent']:.2f}% | {saving:.2f} s, {truth}")
    assert job["goodput_percent"] == pytest.approx(truth["goodput_percent"], abs=points)
    assert saving == pytest.approx(truth["checkpoint_save_seconds"], abs=points * truth["whole_seconds"] / 100)
    assert (job["productive_steps"], job["state"]) == (truth["productive_steps"], "completed")


@pytest.mark.parametrize("recorder", ["job", "drop-in"])
@pytest.mark.parametrize(("kind", "every"), [("blocking", 1), ("blocking", 5), ("async", 1), ("async", 20)])
def test_orbax_v1(recorder, kind, every):
    job = run_orbax_v1(recorder, kind, every)
    assert_agrees_with_the_stopwatch(job)
    (saves,) = job["checkpoints"]
    assert (saves["count"], saves["estimated"], job["warnings"]) == (6, 0, [])


@pytest.mark.parametrize("every", [1, 5])
def test_orbax_v1s_blocking_saves_from_entries_alone(every):
    job = run_orbax_v1("entries", "blocking", every)
    assert_agrees_with_the_stopwatch(job, points=POINTS_FROM_ENTRIES)
    assert job["checkpoints"][0]["estimated"] == 6
    keep_as_fixture(f"orbax-v1-every-{every}", "stopwatch.json", "entries.jsonl")


def test_orbax_v1s_asynchronous_saves_from_entries_alone():
    job = run_orbax_v1("entries", "async", 20)
    assert_agrees_with_the_stopwatch(job, points=POINTS_FROM_ENTRIES)
    assert job["checkpoints"][0]["estimated"] <= 2  # the last, and a first whose end a slow disk hides


def test_trainer_saves_on_sigterm():
    command = [sys.executable, SCRIPTS / "recorded_trainer_sigterm.py"]
    subprocess.run([*command, "10"], check=True)
    stopped = report()
    assert (stopped["state"], stopped["cause"], stopped["checkpoints"][0]["count"]) == ("interrupted", "signal", 1)
    subprocess.run([*command, "-1"], check=True)
    job = report()
    assert_agrees_with_the_stopwatch(job)
    assert (job["disruptions"], job["warnings"]) == (1, [])


def test_a_job_that_stops_for_jaxs_notice_was_preempted():
    subprocess.run([sys.executable, "-m", "chiphours.compat", SCRIPTS / "preempted_jax.py"], check=True)
    job = report()
    assert (job["state"], job["cause"]) == ("interrupted", "preemption") and 10 < job["productive_steps"] < 1000
