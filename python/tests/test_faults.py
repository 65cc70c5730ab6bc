"""The recorder when the process, the disk or the server fails."""

import json
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import events, eventually, fetch, report, run, start

LOOP = """
import itertools, os, signal, sys, time, chiphours
{before}
with chiphours.Job("a") as job:
    {inside}
    job.step(0)
    print("stepping", flush=True)
    {wait}
"""


def interrupt(number=signal.SIGTERM, before="", inside="", wait="[time.sleep(0.02) for _ in range(3000)]"):
    """Python sleeps through a signal that comes just before a sleep, so the sleeps are short."""
    process = start(LOOP.format(before=before, inside=inside, wait=wait))
    assert process.stdout.readline() == "stepping\n", process.stderr.read()
    process.send_signal(number)
    return process.communicate(timeout=30)[0], process.returncode


def test_sigterm_still_kills_and_is_the_cause():
    assert interrupt() == ("", -signal.SIGTERM)
    assert (report()["state"], report()["cause"]) == ("interrupted", "signal")


def test_sigterm_kills_a_main_thread_that_is_stuck_in_native_code():
    # A mutex that is locked twice ignores signals, as a collective does.
    stuck = "import ctypes; m = bytes(64); [ctypes.CDLL(None).pthread_mutex_lock(m) for _ in range(2)]"
    process = start(LOOP.format(before="", inside="", wait=stuck))
    eventually(lambda: events("step_start"))
    process.terminate()
    assert process.wait(timeout=30) == -signal.SIGTERM
    assert report()["cause"] == "signal"


@pytest.mark.parametrize("place", ["before", "inside"])
def test_the_programs_own_handler_still_decides(place):
    handler = "signal.signal(signal.SIGTERM, lambda *_: (print('saving'), sys.exit(0)))"
    assert interrupt(**{place: handler}) == ("saving\n", 0)
    assert report()["cause"] == "signal"


def test_a_sigterm_that_was_handled_does_not_kill_once_the_old_handler_is_back():
    handled = "old = signal.signal(15, lambda *_: None); os.kill(os.getpid(), 15); signal.signal(15, old)"
    done = run(LOOP.format(before="", inside=handled, wait="time.sleep(0.8)"))
    assert (done.returncode, done.stdout) == (0, "stepping\n")


def test_a_signal_that_the_program_has_blocked_waits_for_it():
    block = "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])"
    take = "time.sleep(0.1); print(signal.sigwait([signal.SIGUSR1]).name)"
    assert interrupt(signal.SIGUSR1, inside=block, wait=take) == ("SIGUSR1\n", 0)


def test_an_ignored_sigterm_stays_ignored():
    assert interrupt(before="signal.signal(signal.SIGTERM, signal.SIG_IGN)", wait="time.sleep(0.3)") == ("", 0)
    assert report()["state"] == "completed"


def test_an_event_loop_keeps_its_signals():
    done = run(
        """
        import asyncio, os, signal, chiphours
        async def main():
            stop = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
            with chiphours.Job("a"):
                os.kill(os.getpid(), signal.SIGTERM)
                await stop.wait()
        asyncio.run(main())
        """
    )
    assert (done.returncode, done.stderr, report()["cause"]) == (0, "", "signal")


EVENT_LOOP = """
import asyncio, ctypes, os, signal, time, chiphours
async def main():
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.{handled}, stop.set)
    {inside}
with chiphours.Job("a") as job:
    job.step(0)
    asyncio.run(main())
    {after}
print(signal.set_wakeup_fd(-1), signal.set_wakeup_fd, signal.getsignal(signal.SIGTERM).name)
"""
KILL = "os.kill(os.getpid(), signal.SIGTERM)"
AS_IT_WAS = "-1 <built-in function set_wakeup_fd> SIG_DFL\n"


def test_a_loop_that_takes_sigterm_inside_the_job_gets_it_and_it_is_the_cause():
    done = run(EVENT_LOOP.format(handled="SIGTERM", inside=f"{KILL}; await stop.wait()", after=""))
    assert (done.returncode, done.stdout, done.stderr, report()["cause"]) == (0, AS_IT_WAS, "", "signal")


def test_sigterm_is_seen_after_the_loop_has_closed():
    done = run(EVENT_LOOP.format(handled="SIGTERM", inside="", after=f"{KILL}; time.sleep(60)"))
    assert (done.returncode, report()["cause"]) == (-signal.SIGTERM, "signal")


def test_sigterm_kills_a_stuck_loop_that_handles_only_other_signals():
    stuck = "m = bytes(64); [ctypes.CDLL(None).pthread_mutex_lock(m) for _ in range(2)]"
    process = start(EVENT_LOOP.format(handled="SIGUSR1", inside=f"print(flush=True); {stuck}", after=""))
    process.stdout.readline()
    eventually(lambda: events("step_start"))
    process.terminate()
    assert (process.wait(timeout=30), report()["cause"]) == (-signal.SIGTERM, "signal")


def test_sigterm_is_seen_again_after_the_program_has_put_the_default_back():
    steps = "signal.signal(signal.SIGTERM, signal.SIG_DFL); time.sleep(0.6); job.step(0)"
    assert interrupt(inside=steps) == ("", -signal.SIGTERM)
    assert report()["cause"] == "signal"


def test_sigterm_at_slurms_time_limit_says_so(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time())))
    interrupt()
    assert report()["cause"] == "time_limit"


def test_ctrl_c_is_a_cancellation():
    interrupt(signal.SIGINT, before="signal.signal(signal.SIGINT, signal.default_int_handler)")
    assert report()["cause"] == "cancelled"


def test_steps_reach_the_file_with_no_close():
    process = start(LOOP.format(before="", inside="", wait="job.step(1); time.sleep(60)"))
    eventually(lambda: len(events("step_start")) == 2)
    process.kill()
    process.communicate()
    assert report()["state"] == "unfinished"


def test_an_exception_ends_a_job_that_has_no_with_block():
    done = run("import chiphours; chiphours.Job('a').step(0); raise RuntimeError('NCCL watchdog timeout')")
    assert done.returncode == 1 and report()["cause"] == "collective_timeout"


def test_forked_children_repeat_nothing_and_end_nothing():
    done = run(
        """
        import multiprocessing, os, sys, time, chiphours
        def evaluate():
            with job.event("eval"):
                pass
        with chiphours.Job("a") as job:
            job.step(0)
            job.step(1)
            if os.fork() == 0:
                sys.exit(3)
            os.wait()
            fork = multiprocessing.get_context("fork")
            worker, loader = fork.Process(target=evaluate), fork.Process(target=time.sleep, args=[60])
            worker.start(), worker.join(), loader.start(), time.sleep(0.1), loader.terminate(), loader.join()
            job.step(2)
        print(loader.exitcode)
        """,
        "-Wignore::DeprecationWarning",
    )
    assert (done.stdout, done.stderr) == ("-15\n", "")
    kinds = sorted(event["type"] for event in events() if event["type"] not in ("worker_stats", "segment"))
    assert kinds == ["job_end", "job_start", "phase_end", "phase_start", "step_start", "step_start", "step_start"]
    assert len({event["segment"] for event in events()}) == 1
    assert report()["state"] == "completed"


TRAINING = """
import time, chiphours
with chiphours.Job("a", rank=0) as job:
    for step in range(60):
        job.step(step)
        time.sleep(0.01)
print("trained")
"""


def assert_one_warning(done, mentions):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "trained\n", 1), done.stderr
    assert mentions and mentions in done.stderr


def test_an_unwritable_folder_gives_one_warning():
    Path("chiphours-logs").touch()
    assert_one_warning(run(TRAINING, "-Werror"), "Not a directory")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_a_full_disk_gives_one_warning():
    Path("chiphours-logs/a").mkdir(parents=True)
    Path("chiphours-logs/a/rank-0.jsonl").symlink_to("/dev/full")
    assert_one_warning(run(TRAINING, "-Werror"), "No space left")


def test_a_disk_that_has_room_again_loses_nothing():
    done = run(
        """
        import resource, time, chiphours
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
        with chiphours.Job("a") as job:
            for step in range(100):
                job.step(step)
            time.sleep(0.7)
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        print("trained")
        """
    )
    assert_one_warning(done, "File too large")
    assert len(events("step_start")) == 100


@pytest.mark.parametrize("url", ["nonsense", "http://127.0.0.1:x", "silent"])
def test_a_useless_server_does_not_stop_the_training(monkeypatch, url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("CHIPHOURS_SERVER", url.replace("silent", f"http://127.0.0.1:{silent.getsockname()[1]}"))
        assert_one_warning(run(TRAINING), "chiphours push")
    assert report()["productive_steps"] == 60


@pytest.mark.parametrize(
    "url", ["http://me:hunter2@{}", "http://me:hunter2/x@{}", "http://{}/x?token=hunter2", "{}?token=hunter2"]
)
def test_a_secret_in_the_url_is_never_shown(monkeypatch, server, url):
    monkeypatch.setenv("CHIPHOURS_SERVER", url.format(server.url.removeprefix("http://")))
    server.stop()
    done = run(TRAINING)
    assert_one_warning(done, "cannot send")
    assert "hunter2" not in done.stderr + json.dumps(events())


def served(server, job="a"):
    return json.loads(fetch(f"{server.url}/api/v1/jobs/{job}"))


def test_with_an_unwritable_folder_the_server_gets_everything(monkeypatch, server):
    Path("chiphours-logs").touch()
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    monkeypatch.setenv("CHIPHOURS_LABELS", "team=research")
    steps = "[job.step(int(line)) for line in sys.stdin]"
    in_child = "job.event('eval').__enter__(), job.close(), os._exit(0)"
    process = start(LOOP.format(before="", inside="", wait=f"{steps}; os.wait() if os.fork() else ({in_child})"))
    assert "events go to the server alone" in process.stderr.readline()
    eventually(lambda: served(server))
    server.stop()
    print(1, 2, sep="\n", file=process.stdin, flush=True)
    assert "cannot send" in process.stderr.readline()
    server.start()
    process.communicate("3\n")
    job = served(server)
    assert (job["state"], job["productive_steps"], job["labels"]) == ("completed", 4, {"team": "research"})
    assert list(job["custom_seconds"]) == ["eval"]


def test_a_removed_working_folder_gives_one_warning():
    removed = "import os; os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')"
    assert_one_warning(run(removed + TRAINING.replace("range(60)", "range(3)")), "No such file")


def test_an_outage_loses_nothing(monkeypatch, server):
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    process = start(LOOP.format(before="", inside="", wait="[job.step(int(line)) for line in sys.stdin]"))
    eventually(lambda: served(server))
    server.stop()
    print(1, 2, sep="\n", file=process.stdin, flush=True)
    assert "cannot send" in process.stderr.readline()
    server.start()
    assert process.communicate("3\n")[1] == ""
    assert served(server)["seconds"] == report()["seconds"]
    assert served(server)["productive_steps"] == 4
    assert '"worker_stats"' in fetch(f"{server.url}/api/v1/jobs/a/events")


def test_a_job_that_the_server_lost_is_sent_again_whole(monkeypatch, server, tmp_path):
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    run(TRAINING)
    monkeypatch.setenv("CHIPHOURS_LABELS", "team=research")
    process = start(LOOP.format(before="", inside="", wait="[job.step(int(line)) for line in sys.stdin]"))
    eventually(lambda: served(server)["labels"])
    server.stop()
    server.data = tmp_path / "empty"
    server.start()
    process.communicate("1\n2\n3\n")
    assert served(server)["labels"] == {"team": "research"}
    assert served(server)["seconds"] == report()["seconds"]


def test_lines_with_no_key_are_sent_again_by_the_next_attempt(monkeypatch, server, tmp_path):
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    source = """
        from chiphours.compat.goodput import GoodputRecorder
        recorder = GoodputRecorder("a", "log", logging_enabled=True)
        recorder.record_job_start_time()
        for step in range({}, {}):
            recorder.record_step_start_time(step)
        """
    run(source.format(0, 5))
    server.stop()
    server.data = tmp_path / "empty"
    server.start()
    run(source.format(5, 10))
    assert served(server)["start"] == report()["start"]
    assert served(server)["seconds"] == report()["seconds"]


def test_the_next_attempt_sends_what_the_last_could_not(monkeypatch, server):
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    server.stop()
    assert_one_warning(run(TRAINING), "cannot send")
    with Path("chiphours-logs/a/rank-0.jsonl").open("a") as file:
        file.write('{"chiphours":1,"job":"a","ty')
    server.start()
    run(TRAINING.replace("range(60)", "range(60, 70)"))
    assert served(server)["productive_steps"] == 70
    assert served(server)["seconds"] == report()["seconds"]


def test_under_chiphours_run_the_log_and_the_recorder_are_one_job(monkeypatch, server):
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd()))
    source = """
import time, chiphours
with chiphours.Job(rank=0) as job:
    for step in range(1, 41):
        job.step(step)
        time.sleep(0.02)
        if step % 10 == 0:
            print(f" iteration {step}/ 40 | consumed samples: 1 | elapsed time per iteration (ms): 20.0 |")
"""
    Path("train.py").write_text(source)
    subprocess.run(["chiphours", "run", "--job", "both", "python3", "train.py"], check=True, capture_output=True)
    local = report("both.chiphours.log", "chiphours-logs")
    for job in (local, served(server, "both")):
        assert (job["job"], job["productive_steps"], job["disruptions"]) == ("both", 40, 0)
