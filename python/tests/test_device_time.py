"""Times from a stand-in for a CUDA device, which runs behind the host, on a simulated clock."""

import sys
import threading
import time
from types import SimpleNamespace

import pytest

import chiphours
from chiphours import _device_time, _trouble
from support import events, eventually, report


class Cuda:
    """What the recorder uses of torch.cuda, with the rules of c10/cuda/CUDAEvent.h. It cannot synchronise."""

    def __init__(self):
        self.now = 1_767_225_600.0
        self.rate = 1.0
        self.is_capturing = self.is_broken = False
        self.stream = self.Stream()

    def launch(self, seconds):
        self.stream.busy_until = max(self.stream.busy_until, self.now) + seconds
        self.now += 0.01

    def catch_up(self):
        """As the program's own `loss.item()` does."""
        self.now = max(self.now, self.stream.busy_until)

    def check(self):
        assert threading.current_thread() is threading.main_thread() and not self.is_capturing
        if self.is_broken:
            raise RuntimeError("CUDA error: an illegal memory access was encountered")

    def Stream(self):
        def record_event(event):
            self.check()
            event.at = max(stream.busy_until, self.now)
            return event

        stream = SimpleNamespace(busy_until=0.0, record_event=record_event)
        return stream

    def Event(self, enable_timing=False):
        def query():
            self.check()
            return event.at <= self.now

        def elapsed_time(end):
            assert enable_timing and query() and end.query()
            return (end.at - event.at) * 1000 * self.rate

        event = SimpleNamespace(query=query, elapsed_time=elapsed_time)
        return event

    def is_initialized(self):
        return True

    def current_stream(self):
        return self.stream

    def is_current_stream_capturing(self):
        return self.is_capturing

    def device_count(self):
        return 1


@pytest.fixture
def cuda(monkeypatch):
    cuda = Cuda()
    engine = SimpleNamespace(_current_graph_task_id=lambda: -1)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, _C=engine))
    monkeypatch.setattr(time, "time", lambda: cuda.now)
    monkeypatch.setattr(_device_time, "time", SimpleNamespace(**vars(time)))
    monkeypatch.setattr(_device_time.time, "sleep", lambda seconds: setattr(cuda, "now", cuda.now + seconds))
    monkeypatch.setattr(_trouble, "_told", set())
    return cuda


def starts():
    first, *_ = found = sorted(events("step_start"), key=lambda event: event["step"])
    return [round(event["time"] - first["time"], 2) for event in found]


def train(cuda, **options):
    """40 steps of 1 s. The host waits for the device only inside each save, which then takes 2 s."""
    with chiphours.Job("a", **options) as job:
        for step in range(40):
            job.step(step, tokens=1000)
            cuda.launch(1)
            if step % 10 == 9:
                with job.checkpoint(step):
                    cuda.catch_up()
                    cuda.now += 2
    return report()


def test_a_save_is_not_charged_for_the_steps_that_it_waits_for(cuda, monkeypatch, caplog):
    monkeypatch.setenv("CHIPHOURS_DEVICE_TIME", "1")
    job = train(cuda)
    assert starts() == [step + 2 * (step // 10) for step in range(40)]
    assert (job["seconds"]["productive"], job["seconds"]["checkpoint_save"]) == pytest.approx((40, 8), abs=0.01)
    assert job["throughput"]["tokens_per_second"] == pytest.approx(1000, rel=0.001)
    assert (job["warnings"], caplog.messages) == ([], [])


def test_by_the_hosts_clock_it_is(cuda):
    assert train(cuda)["seconds"]["checkpoint_save"] > 45


def test_a_device_that_is_behind_from_start_to_end(cuda):
    with chiphours.Job("a", device_time=True) as job:
        cuda.launch(1)
        for step, seconds in enumerate([0.5, 0.5, 0.25]):
            job.step(step)
            cuda.launch(seconds)
    began = events("job_start")[0]["time"]
    assert events("step_start")[0]["time"] - began == pytest.approx(1, abs=0.01)
    assert (starts(), events("job_end")[0]["time"] - began) == ([0, 0.5, 1], pytest.approx(2.25, abs=0.01))


@pytest.mark.parametrize("rate", [0.99, 1.01])
def test_a_drifting_device_clock_is_held_to_the_hosts(cuda, rate):
    cuda.rate = rate
    with chiphours.Job("a", device_time=True) as job:
        for step in range(500):
            job.step(step)
            cuda.launch(1)
            cuda.catch_up()
    assert starts() == list(range(500))


def test_the_device_is_left_alone_during_a_capture_and_by_other_threads(cuda, caplog):
    with chiphours.Job("a", device_time=True) as job:
        for step in range(4):
            cuda.is_capturing = step == 1
            job.step(step)
            cuda.launch(0.5)
            other = threading.Thread(target=job.record, args=["heartbeat"])
            other.start()
            other.join()
    assert (starts(), len(events("heartbeat")), caplog.messages) == ([0, 0.01, 1, 1.5], 4, [])


def test_a_hung_device_hides_no_step_for_long(cuda):
    with pytest.raises(TimeoutError), chiphours.Job("a", device_time=True) as job:
        for step in range(3):
            job.step(step)
            cuda.launch(10**6)
        cuda.now += 61
        eventually(lambda: len(events("step_start")) == 3)
        raise TimeoutError
    assert report()["total_seconds"] == pytest.approx(61, abs=0.1)


def test_a_device_that_fails_gives_one_warning_and_the_hosts_times(cuda, caplog):
    with chiphours.Job("a", device_time=True) as job:
        for step in range(5):
            cuda.is_broken = step >= 2
            job.step(step)
            cuda.launch(1)
    (warning,) = caplog.messages
    assert "illegal memory access" in warning and starts() == [0, 0.01, 0.02, 0.03, 0.04]


def test_with_no_device_it_says_so(monkeypatch, caplog):
    monkeypatch.setattr(_trouble, "_told", set())
    with chiphours.Job("a", device_time=True) as job:
        job.step(0)
    assert "needs PyTorch to be using CUDA" in caplog.text and len(events("step_start")) == 1
