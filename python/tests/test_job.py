"""The recorder in an ordinary run."""

import asyncio
import gc
import re
import threading
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import chiphours
from support import ROOT, chiphours_json, events, glob, report, run


@pytest.fixture
def clock(monkeypatch):
    """Returns a function that moves time on."""
    now = [1_767_225_600.0]
    monkeypatch.setattr(time, "time", lambda: now[0])

    def advance(seconds):
        now[0] += seconds

    return advance


def test_every_call_lands_in_its_category(clock):
    def attempt(steps):
        with chiphours.Job("llama", accelerators=8, labels={"team": "research"}) as job:
            with job.phase("accelerator_init"):
                clock(3)
            with job.phase("training_prep"):
                clock(4)
                if steps[0]:
                    with job.restore(steps[0] - 1):
                        clock(5)
            for step in steps:
                job.step(step)
                clock(10)
                if step == 3:
                    with job.checkpoint(step):
                        clock(6)
                    with job.event("Eval"):
                        clock(7)
            if not steps[0]:
                raise MemoryError

    with pytest.raises(MemoryError):
        attempt(range(6))
    clock(100)
    attempt(range(4, 10))

    job = report()
    assert {name: seconds for name, seconds in job["seconds"].items() if seconds} == {
        "productive": 100,
        "lost_progress": 20,
        "recovery": 100,
        "accelerator_init": 6,
        "training_prep": 8,
        "checkpoint_save": 6,
        "checkpoint_restore": 5,
        "custom": 7,
    }
    assert (job["job"], job["state"], job["accelerators"]) == ("llama", "completed", 8)
    assert (job["labels"], job["custom_seconds"], job["warnings"]) == ({"team": "research"}, {"eval": 7}, [])
    assert job["disruption_details"][0]["cause"] == "out_of_memory"


def test_a_failed_save_takes_time_but_saves_nothing(clock):
    with pytest.raises(OSError, match="full"), chiphours.Job("a") as job:
        for step in range(4):
            job.step(step)
            clock(10)
        with job.checkpoint(3):
            clock(6)
            raise OSError(28, "full")
    figures = report()
    assert (figures["seconds"]["checkpoint_save"], figures["checkpoints"], figures["cause"]) == (6, [], "disk_full")


def test_slices_give_the_efficiency(clock):
    with chiphours.Job("a") as job:
        job.slices(active=np.int64(1), available=2, total=4)
        job.step(0)
        clock(10)
    assert (report()["stepping_slice_efficiency"], report()["available_slice_efficiency"]) == (0.25, 0.5)


class Tensor:
    """Reading it would wait for the device."""

    def __init__(self, value, readers):
        self.value, self.readers = value, readers

    def clone(self):
        return Tensor(self.value, self.readers)

    def item(self):
        self.readers.append(threading.current_thread())
        return self.value


def test_steps_may_be_numpy_numbers_and_tensors_that_change_in_place():
    readers = []
    tensor, array = Tensor(0, readers), np.array([3])
    with chiphours.Job("a") as job:
        for tensor.value in range(3):
            job.step(tensor)
        job.step(array)
        array += 100
        job.step(np.int32(4))
        job.step(5.0)
        with job.checkpoint(tensor):
            tensor.value = 100
    assert sorted(event["step"] for event in events("step_start")) == [0, 1, 2, 3, 4, 5]
    assert events("checkpoint_save")[0]["step"] == 2
    assert len(readers) == 4 and threading.current_thread() not in readers


def test_what_is_no_step_gives_one_warning_and_is_left_out():
    done = run(
        """
        import chiphours
        with chiphours.Job("a") as job:
            for step in [None, 0, -1, 1.5, "x", float("nan"), 10**16, [1], 1]:
                job.step(step)
        """,
        "-Werror",
    )
    assert (done.returncode, done.stderr.count("\n")) == (0, 1), done.stderr
    assert [event["step"] for event in events("step_start")] == [0, 1]
    assert report()["warnings"] == []


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(name=st.text(st.characters(), min_size=1, max_size=300) | st.sampled_from(["..", "../x", "/etc", "a\udcff"]))
def test_any_name_stays_in_its_folder_and_reads_back(tmp_path_factory, name):
    directory = tmp_path_factory.mktemp("logs")
    with chiphours.Job(name, directory=directory) as job, job.event(name):
        job.step(0)
    assert job.folder.parent == directory
    assert (report(directory)["job"], report(directory)["warnings"]) == (job.name, [])


def test_high_ranks_record_only_their_life_and_statistics():
    with chiphours.Job("a", rank=8) as job, job.event("eval"):
        job.step(0)
    assert [event["type"] for event in events()] == ["segment", "job_start", "job_end", "worker_stats"]


def test_snapshots_are_cumulative_and_hold_the_whole_table():
    with chiphours.timed("before the job"):
        pass

    @chiphours.timed("load")
    def load():
        time.sleep(0.01)

    with chiphours.Job("a", rank=0):
        gc.collect()
        for number in range(50):
            with chiphours.timed(f"region {number}"):
                pass
        load()
        load()
    last = events("worker_stats")[-1]
    table = {row["name"]: row for row in last["heavy_hitters"]}
    assert len(table) == 51 and table["load"]["count"] == 2 and table["load"]["seconds"] >= 0.02
    assert all(last["stats"][name] > 0 for name in ("gc_count", "gc_seconds", "cpu_seconds", "peak_memory_bytes"))
    assert "jit_seconds" not in last["stats"]  # no compiler is loaded, which is not a time of zero


def test_memory_is_bounded_when_nothing_can_be_written():
    done = run(
        """
        import chiphours
        with chiphours.Job("a", directory="/dev/null/logs") as job:
            for step in range(3_000_000):
                job.step(step)
            for number in range(100_000):
                with chiphours.timed(str(number)):
                    pass
        print(job._snapshots.statistics.snapshot()["stats"]["peak_memory_bytes"])
        """
    )
    assert int(done.stdout) < 200 << 20, done.stderr


def test_importing_it_loads_nothing_heavy():
    done = run("import sys, chiphours; print(*sys.modules)", "-S")
    assert "chiphours" in done.stdout.split()
    assert not {"http", "logging", "ctypes", "subprocess", "numpy", "chiphours._results"} & set(done.stdout.split())


def test_the_manuals_first_example_runs():
    example = (ROOT / "docs/python.md").read_text().split("```python\n")[1].partition("```")[0]
    stubs = "first, last = 0, 300\ntrain_step = save = evaluate = lambda *_: None\n"
    assert run(stubs + example).stderr == ""
    assert report()["productive_steps"] == 300


def test_timers_can_be_used_again_and_on_coroutines_and_generators():
    @chiphours.timed("coroutine")
    async def wait():
        await asyncio.sleep(0.02)

    @chiphours.timed("generator")
    def batches():
        time.sleep(0.02)
        yield "batch"

    with chiphours.Job("a", rank=-1) as job:
        timer, evaluation = chiphours.timed("again"), job.event("eval")
        for _ in range(2):
            with timer, evaluation:
                time.sleep(0.01)
        asyncio.run(wait())
        assert list(batches()) == ["batch"]
    table = chiphours_json("workers", "chiphours-logs")["total"]["heavy_hitters"]
    assert [row["seconds"] >= 0.019 for row in table] == [True] * 3 and len(events("phase_end")) == 2


def test_a_framework_that_tells_of_work_afterwards_can_be_recorded(clock):
    with chiphours.Job("a") as job:
        job.accelerators = 4
        for step in range(3):
            job.step(step)
            clock(10)
        clock(6)
        job.record("checkpoint_save", time.time() - 6, step=np.int64(2), seconds=6, tier=None)
        job.record_totals(report_count=3)
        job.record_fault("preemption")
    figures = report()
    assert (figures["seconds"]["checkpoint_save"], figures["accelerators"], figures["cause"]) == (6, 4, "preemption")
    assert job.has_steps and events("worker_stats")[0]["stats"] == {"report_count": 3}


def test_integrations_use_no_private_member_of_a_job():
    for path in glob(ROOT, "python/chiphours/integrations/*.py"):
        assert not re.findall(r"job\._\w+", path.read_text()), path
