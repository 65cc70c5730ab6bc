"""A worker process records in its parent's attempt, however it came by the job."""

import copy
import pickle
from pathlib import Path

import pytest

import chiphours
from support import chiphours_json, events, report, run

TOP = """
import time, chiphours
job = chiphours.Job(f"run-{time.time_ns()}")
with job.phase("training_prep"):
    job.step(0)

def evaluate(given=None):
    with (given or job).event("eval"):
        pass
"""
EPOCHS = """
import multiprocessing
if __name__ == "__main__":
    {imports}
    with job:
        for epoch in (1, 2):
            job.step(epoch)
            pool = multiprocessing.get_context("{method}").Pool(1)
            pool.apply(evaluate, {arguments})
            pool.close()
            pool.join()
"""


@pytest.mark.parametrize(
    ("method", "place", "arguments"),
    [("spawn", "script", "[]"), ("forkserver", "script", "[job]"), ("spawn", "module", "[]")],
)
def test_a_job_at_the_top_is_one_attempt(method, place, arguments):
    Path("common.py").write_text(TOP)
    # A module that only the main block imports is imported by a worker when its first task comes.
    top, imports = (TOP, "") if place == "script" else ("", "from common import evaluate, job")
    done = run(top + EPOCHS.format(method=method, imports=imports, arguments=arguments))
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(event["phase"] for event in events("phase_start")) == ["custom", "custom", "training_prep"]
    assert [len(events(kind)) for kind in ("job_start", "step_start", "job_end")] == [1, 3, 1]
    assert (report()["state"], report()["disruptions"]) == ("completed", 0)


def test_the_compatible_recorder_at_the_top_starts_once():
    source = """
        import multiprocessing
        from chiphours.compat.goodput import GoodputRecorder
        GoodputRecorder("a", "log", logging_enabled=True).record_job_start_time()
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=print).start()
        """
    assert run(source).stderr == ""
    assert len([entry for entry in events() if "job_start_time" in entry]) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_job_that_a_workers_function_makes_is_its_own(method):
    Path("sweep.py").write_text(f"""
import multiprocessing, chiphours, trial
with chiphours.Job("sweep"): multiprocessing.get_context("{method}").Process(target=trial.train).start()
""")
    Path("trial.py").write_text("import chiphours\ndef train():\n with chiphours.Job('trial') as job: job.step(0)")
    assert run("if __name__ == '__main__': import sweep", "-Wignore::DeprecationWarning").stderr == ""
    jobs = chiphours_json("report", "chiphours-logs")["jobs"]
    assert {job["job"]: job["state"] for job in jobs} == {"sweep": "completed", "trial": "completed"}


def test_a_copy_is_the_job_and_one_from_a_checkpoint_is_the_new_attempt():
    with chiphours.Job("a", server="") as first:
        assert copy.deepcopy({"job": first})["job"] is first
        saved = pickle.dumps(first)
    with chiphours.Job("a") as second:
        assert pickle.loads(saved) is second


def test_a_pickle_holds_no_password(server):
    with chiphours.Job("a", server=server.url.replace("//", "//me:hunter2@") + "?token=hunter2") as job:
        assert b"hunter2" not in pickle.dumps(job) and server.url.encode() in pickle.dumps(job)
