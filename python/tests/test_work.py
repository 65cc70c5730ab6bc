"""The meter of a rank's work, on a simulated clock."""

import itertools

import pytest

from chiphours import _work


class Device:
    """A clock whose marks are ready some seconds after they were made."""

    wait_cost = 80e-6

    def __init__(self, lag=0.0):
        self.now, self.lag, self.marks = 0.0, lag, 0

    def follows(self):
        return True

    def mark(self):
        self.marks += 1
        return self.now

    def is_ready(self, mark):
        return mark + self.lag <= self.now

    def between(self, first, second):
        assert self.is_ready(second), "that would wait for the device"
        return second - first


def train(device, steps, work, wait, waits=1, ranks=4):
    """Returns (step, end step, seconds) for each record. `work` gives a step's seconds."""
    records = []
    meter = _work.Meter(device, ranks, lambda _, *record: records.append(record))
    for step in range(steps + 1):
        meter.step(meter._began + device.now, step)
        device.now += work(step)
        for _ in range(waits if meter.sample else 0):
            meter.sample.waited = True
            meter.sample.pause()
            device.now += wait / waits
            meter.sample.resume()
        if not meter.sample:
            device.now += wait
    meter.close()
    return records


@pytest.mark.parametrize("lag", [0, 2.5])
def test_records_cover_the_steps_after_the_first_without_their_waits(lag):
    records = train(Device(lag), 1000, lambda _: 0.7, 0.3)
    assert (records[0][0], records[-1][1]) == (1, 1000)
    assert all(earlier[1] == later[0] for earlier, later in itertools.pairwise(records))
    assert [seconds / (end - step) for step, end, seconds in records] == pytest.approx([0.7] * len(records))


def test_short_steps_with_many_waits_are_sampled_without_bias():
    device = Device()
    records = train(device, 40_000, lambda step: 0.1 if step % 4 == 0 else 0.02, 0.01, waits=100)
    assert device.marks / 2 * device.wait_cost < 0.005 * device.now
    steps = sum(end - step for step, end, _ in records)
    assert steps > 38_000
    assert sum(seconds for *_, seconds in records) / steps == pytest.approx(0.04, rel=0.05)


def test_the_records_of_unequal_ranks_nest():
    fast, slow = (train(Device(), 3000, lambda _, seconds=seconds: seconds, 0.01) for seconds in (0.4, 0.9))
    assert fast and slow
    for (a, b, _), (c, d, _) in itertools.product(fast, slow):
        assert b <= c or d <= a or a <= c < d <= b or c <= a < b <= d


def test_16000_ranks_write_about_two_records_a_second_at_most():
    device = Device()
    records = train(device, 100_000, lambda _: 8, 2, ranks=16_000)
    assert 16_000 * len(records) / device.now < 2.5


def test_nothing_is_said_of_steps_with_no_wait_in_sight():
    assert train(Device(), 100, lambda _: 1, 0, waits=0) == []
