"""Which runs are one job: what the recorder says of itself, and what the report and the server make of that."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import chiphours
from chiphours._appender import Appender
from chiphours._server import Shipper
from support import chiphours_json, events, eventually, fetch, report, run

HOST = os.uname().nodename
UUID = "5b0f4a3e-1c2d-4e5f-8a9b-0c1d2e3f4a5b"
POD = {"KUBERNETES_SERVICE_HOST": "pod", "HOSTNAME": "llama-worker-4"}
ARRAY = {"SLURM_JOB_ID": "12", "SLURM_ARRAY_JOB_ID": "10", "SLURM_ARRAY_TASK_ID": "2", "SLURM_CLUSTER_NAME": "alps"}
LOOPBACK = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500"}
UNDER_RUN = {"CHIPHOURS_JOB": "sft", "CHIPHOURS_JOB_DERIVED": "sft", "CHIPHOURS_LAUNCH": "L"}


@pytest.mark.parametrize(
    ("variables", "fields"),
    [
        ({}, {}),
        ({"CHIPHOURS_JOB": "mine"}, {"job": "mine", "named": True}),
        (UNDER_RUN, {"job": "sft", "launches": ["L"]}),
        (UNDER_RUN | {"CHIPHOURS_JOB": "mine"}, {"job": "mine", "named": True, "launches": ["L"]}),
        (ARRAY, {"job": "train_2", "cluster": "alps", "allocations": ["12", "10_2"]}),
        (POD, {"job": "llama"}),
        (POD | {"POD_NAMESPACE": "speech"}, {"job": "llama", "workload": "speech/llama"}),
        (LOOPBACK, {}),
        (LOOPBACK | {"RANK": "0", "TORCHELASTIC_RUN_ID": UUID}, {"rank": 0, "launches": [UUID, f"{HOST}:29500"]}),
        (LOOPBACK | {"RANK": "1", "MASTER_ADDR": "gpu-1"}, {"rank": 1, "launches": ["gpu-1:29500"]}),
        (LOOPBACK | {"RANK": "1", "MASTER_PORT": "0"}, {"rank": 1}),
        ({"RANK": "1", "JAX_COORDINATOR_ADDRESS": "[::1]:1234"}, {"rank": 1, "launches": [f"{HOST}:1234"]}),
    ],
)
def test_the_first_line_says_whose_the_rest_are(monkeypatch, variables, fields):
    monkeypatch.setattr(sys, "argv", ["train.py"])
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    with chiphours.Job() as job:
        job.step(0)
        job.step(1)
    first, *rest = events()
    key = first.pop("segment")
    assert first.pop("file") == first.pop("path") == str(next(Path.cwd().rglob("*.jsonl")))
    always = {"chiphours": 1, "type": "segment", "job": "train", "named": False, "node": HOST, "host": HOST}
    assert first == always | fields
    assert re.fullmatch(r"[\w-]{12}", key) and {event["segment"] for event in rest} == {key}
    (started,), (ended,) = events("job_start"), events("job_end")
    for event in (started, ended):
        assert (event["node"], event.get("allocation")) == (HOST, variables.get("SLURM_JOB_ID"))


def test_jaxs_own_coordinator_is_a_launch(monkeypatch):
    state = SimpleNamespace(coordinator_address="tpu-0:8476", client=object(), process_id=3)
    monkeypatch.setitem(sys.modules, "jax._src.distributed", SimpleNamespace(global_state=state))
    chiphours.Job().close()
    assert events("segment")[0]["launches"] == ["tpu-0:8476"]


RECORD = "import chiphours; chiphours.Job().close()"


@pytest.mark.parametrize(
    ("arguments", "maker", "name"),
    [
        (["-c", RECORD, "-20"], "train", "python"),
        (["-m", "pkg.train", "-20"], "train", "train"),
        (["-m", "pkg.train", "-20"], "__init__", "train"),
        (["-umpkg.train"], "__init__", "train"),
        (["-m", "pkg"], "__main__", "pkg"),
    ],
)
def test_the_program_names_the_job(arguments, maker, name):
    Path("pkg").mkdir()
    for module in ("__init__", "__main__", "train"):
        Path(f"pkg/{module}.py").write_text(RECORD if module == maker else "")
    subprocess.run([sys.executable, *arguments], check=True)
    assert events("segment")[0]["job"] == name


ORBAX = """
import time, chiphours
from chiphours.compat import goodput
from chiphours.integrations.orbax import CheckpointLogger
def log(kind):
    timing = {"checkpoint_manager_blocking_start_time": time.time(), "checkpoint_manager_blocking_duration_secs": 0.0}
    CheckpointLogger().log_entry({"event_type": kind, "step": 1, "directory": "/ckpt"} | timing)
"""


def checkpoints():
    return [(entry["job_name"], entry.get("segment")) for entry in events() if "event_type" in entry]


def test_a_logger_shares_the_segment_of_its_job_before_and_after():
    assert run(ORBAX + "log('restore')\nwith chiphours.Job(): log('save')\nlog('save')").stderr == ""
    assert checkpoints() == [("train", events("job_start")[0]["segment"])] * 3


def test_a_logger_that_came_before_a_named_job_shares_a_launch_with_it():
    assert run(ORBAX + "log('restore')\nchiphours.Job('z').close()\nlog('save')").stderr == ""
    early, named, *_ = events("segment")
    assert early["launches"] == named["launches"] == [early["segment"]]
    assert checkpoints() == [("train", early["segment"]), ("z", named["segment"])]


def test_a_logger_follows_the_compatible_recorder():
    assert run(ORBAX + "goodput.GoodputRecorder('mine', 'log', True)\nlog('save')").stderr == ""
    assert checkpoints() == [("mine", None)]


def test_a_line_that_another_writer_cut_short_spoils_none_of_ours():
    path = Path("file")
    ours = Appender(path, b"first\n")
    ours.append(b"one\n")
    with path.open("ab") as other:
        other.write(b"cut")
    ours.append(b"two\n")
    assert path.read_bytes() == b"first\none\ncut\ntwo\n"
    path.unlink()
    ours.append(b"three\n")
    assert path.read_bytes() == b"first\nthree\n"


TRAINING = """
import sys, time, chiphours
first, last, pause = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
with chiphours.Job() as job:
    print(flush=True)
    sys.stdin.read()
    for step in range(first, last):
        job.step(step)
        time.sleep(pause)
    assert "fail" not in sys.argv
"""


def train_at_once(*runs, under=()):
    """Each run is its arguments, and its variables. None steps until all have started."""
    Path("train.py").write_text(TRAINING)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    processes = [
        subprocess.Popen([*under, sys.executable, "train.py", *arguments.split()], env=os.environ | variables, **pipes)
        for arguments, variables in runs
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    for process in processes:
        process.wait(timeout=60)


def test_two_processes_share_a_file_and_its_place(monkeypatch):
    sent = []
    monkeypatch.setattr(Shipper, "_send", lambda _, lines: sent.extend(lines) or b"{}")
    path = Path(f"chiphours-logs/train/{HOST}.jsonl")
    shippers = [Shipper("unused", path, adopts=False) for _ in range(2)]
    Path("train.py").write_text(TRAINING)
    command = [sys.executable, "train.py", "0", "10000", "0"]
    writers = [subprocess.Popen(command, stdin=subprocess.DEVNULL) for _ in range(2)]

    def ship():
        have_ended = all(writer.poll() is not None for writer in writers)
        for shipper in shippers:
            shipper.ship()
        return have_ended

    eventually(ship)
    assert len(events("step_start")) == 20000
    assert set(sent) == set(path.read_bytes().splitlines(keepends=True))
    sent.clear()
    Shipper("unused", path, adopts=False).ship()
    assert sent == []


@pytest.fixture
def steps_of_jobs(monkeypatch, server, tmp_path_factory):
    """Each job's productive steps, on which the report and the server must agree."""
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))

    def steps():
        local = sorted(job["productive_steps"] for job in chiphours_json("report", ".")["jobs"])
        served = json.loads(fetch(f"{server.url}/api/v1/jobs"))["jobs"]
        assert sorted(job["productive_steps"] for job in served) == local
        return local

    return steps


@pytest.mark.parametrize("under", [(), ("chiphours", "run", "--")])
def test_two_runs_of_one_script_at_once_are_two_jobs(steps_of_jobs, under):
    train_at_once(("0 20 0.02", {}), ("0 30 0.02", {}), under=under)
    assert steps_of_jobs() == [20, 30]


def test_a_resumed_run_with_a_derived_name_is_one_job(steps_of_jobs):
    train_at_once(("0 25 0.02 fail", {}))
    train_at_once(("20 40 0.02", {}))
    assert steps_of_jobs() == [40]
    assert report()["disruptions"] == 1


def test_the_ranks_of_each_launch_are_one_job(steps_of_jobs):
    def launch(steps, port):
        variables = {"MASTER_ADDR": "localhost", "MASTER_PORT": port, "WORLD_SIZE": "2"}
        return [(f"0 {steps} 0.02", variables | {"RANK": rank}) for rank in "01"]

    train_at_once(*launch(20, "29500"), *launch(30, "29501"))
    assert steps_of_jobs() == [20, 30]


def test_writers_of_one_file_take_turns_but_never_wait_for_long(tmp_path):
    path = tmp_path / "rank-0.jsonl"
    holds = (
        f"import fcntl, sys; f = open({str(path)!r}, 'a'); fcntl.lockf(f, fcntl.LOCK_EX); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", holds], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        began = time.monotonic()
        Appender(path, b"first\n").append(b"second\n")
        waited = time.monotonic() - began
        other.communicate(b"\n")
    assert waited > 0.4 and path.read_bytes() == b"first\nsecond\n"
