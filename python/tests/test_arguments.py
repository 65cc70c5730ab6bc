"""Arguments as configuration files and command lines give them."""

import numpy as np
import pytest

import chiphours
from chiphours import _trouble
from support import events, report


@pytest.fixture
def warnings(monkeypatch, caplog):
    monkeypatch.setattr(_trouble, "_told", set())
    return lambda: caplog.messages


@pytest.mark.parametrize("eight", ["8", " 8\n", "8.0", 8.0, np.int64(8), np.array(8)], ids=repr)
def test_a_count_may_be_spelled_in_any_way(warnings, eight):
    with chiphours.Job("a", accelerators=eight, rank=eight, timeline="True") as job:
        job.slices(active=eight, available=eight, total="16")
        job.step(0)
    assert (job.rank, events("job_start")[0]["accelerators"], events("slices")[0]["active_slices"]) == (8, 8, 8)
    assert (warnings(), report()["warnings"]) == ([], [])


@pytest.mark.parametrize("labels", [{"team": "a", "n": 1, "x": None}, "team=a, n=1,", ["team=a", ("n", 1)]])
def test_labels_may_be_text_or_pairs(warnings, labels):
    chiphours.Job("a", labels=labels).close()
    assert (events("job_start")[0]["labels"], warnings()) == ({"team": "a", "n": "1"}, [])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("accelerators", value) for value in ("eight", -8, 0.5, 2**31, float("nan"), [0, 1], True)),
        ("rank", "main"),
        ("labels", 5),
        ("directory", 5),
        ("timeline", "maybe"),
        ("device_time", "gpu"),
    ],
)
def test_what_cannot_be_understood_gives_a_warning_and_the_default(monkeypatch, warnings, name, value):
    monkeypatch.setenv("SLURM_GPUS", "h100:3")
    with chiphours.Job("a", **{name: value}) as job:
        job.step(0)
    (warning,) = warnings()
    assert f"{name}={value!r} is ignored: it must be" in warning
    assert (len(events("job_start")), report()["accelerators"], report()["warnings"]) == (1, 3, [])


def test_the_same_holds_of_variables_and_of_each_call(monkeypatch, warnings):
    monkeypatch.setenv("CHIPHOURS_ACCELERATORS", "8 GPUs")
    with chiphours.Job(0, directory=b"chiphours-logs", server=False) as job:
        with job.phase("Training_Prep"), job.restore("0", tier="LOCAL"):
            job.slices(active="all", available=2, total=2)
        job.step("1")
        with job.checkpoint(1, tier="gcs", asynchronous="false"):
            job.record("heartbeat", at="soon")
        job.close("out of memory")
    assert len(warnings()) == 4 and "CHIPHOURS_ACCELERATORS='8 GPUs' is ignored" in warnings()[0]
    assert (events("phase_start")[0]["phase"], events("checkpoint_restore")[0]["tier"]) == ("training_prep", "local")
    assert "async" not in events("checkpoint_save")[0]
    assert (report()["job"], report()["cause"], report()["warnings"]) == ("0", "out_of_memory", [])
