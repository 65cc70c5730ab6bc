"""The library's clock for devices that run behind their host: it dates each step by the device's own events."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import NamedTuple, Protocol

from chiphours._trouble import harmless, warn_once
from chiphours.compat._entries import logger as logger

_POLL_EVERY = 0.001


class TimingEvent(Protocol):
    """Such as `torch.cuda.Event(enable_timing=True)`."""

    def record(self) -> None: ...

    def query(self) -> bool: ...

    def elapsed_time(self, end: "TimingEvent") -> float:
        """In milliseconds."""


class StepStartRecorder(Protocol):
    def record_step_start_time(self, step: int, start_time: datetime | None = None) -> None: ...


class _Reference(NamedTuple):
    """An event, and the wall time at which the device reached it."""

    event: TimingEvent
    at: float


class _End(NamedTuple):
    step: int
    event: TimingEvent
    has_successor: bool


class StepClock:
    """Records a step's start as the later of the device's finishing the one before and the host's issuing it.

    The caller records the first step. Only `flush` waits for the device. A rank that does not lead queues the same
    events, but reads none. After an error of the device the clock is `disabled`: the steps that were waiting get the
    host's times, and the caller records the rest.
    """

    def __init__(
        self,
        recorder: StepStartRecorder | None,
        event_factory: Callable[[], TimingEvent],
        *,
        is_lead: bool = True,
        wall_clock: Callable[[], float] = time.time,
        max_completions: int = 1024,
    ) -> None:
        self._recorder = recorder
        self._new_event = event_factory
        self._is_lead = is_lead
        self._now = wall_clock
        self._max_completions = max_completions
        self._failed = False
        self._reference: _Reference | None = None
        # It becomes the reference once the device is seen to have reached it.
        self._next_reference: TimingEvent | None = None
        self._ends: deque[_End] = deque()
        self._issued_at: dict[int, float] = {}
        self._finished_at: dict[int, float] = {}
        self._latest_start = float("-inf")

    @property
    def pending(self) -> int:
        """How many steps' ends have not yet been turned into starts."""
        return len(self._ends)

    @property
    def disabled(self) -> bool:
        return self._failed

    def on_reference_point(self) -> None:
        """Ties the device's clock to the wall clock. It is exact if the device is idle."""
        if (event := self._queue_event()) is not None:
            self._next_reference = event
            with self._using_device():
                self._update_reference()

    def on_step_start(self, step: int, host_time: float | None = None) -> None:
        if self._is_lead and not self._failed:
            self._issued_at[step] = self._now() if host_time is None else host_time

    def on_step_end(self, step: int, *, last_step: bool = False) -> None:
        if (event := self._queue_event()) is not None:
            self._ends.append(_End(step, event, has_successor=not last_step))

    def poll(self) -> list[tuple[int, float]]:
        """Records the starts that are known by now, and returns each step with its time."""
        starts = []
        with self._using_device():
            self._update_reference()
            while (finished_at := self._oldest_finish()) is not None:
                end = self._ends[0]
                if end.has_successor:
                    issued_at = self._issued_at.get(end.step + 1)
                    if issued_at is None:
                        break
                    starts.append(self._record(end.step + 1, max(finished_at, issued_at)))
                self._ends.popleft()
        return starts

    def flush(self, timeout_s: float = 10.0) -> list[tuple[int, float]]:
        """Polls until nothing is pending, or the time is up."""
        deadline = self._now() + timeout_s
        starts = self.poll()
        while self._ends and self._now() < deadline:
            time.sleep(_POLL_EVERY)
            starts += self.poll()
        if self._ends:
            warn_once("step clock flush", f"{self.pending} steps were still pending after {timeout_s} s")
        return starts

    def completion_time(self, step: int) -> float | None:
        """When the device finished a recent step, if it has."""
        if step not in self._finished_at:
            self.poll()
        return self._finished_at.get(step)

    def corrected_start(self, host_start: float, last_issued_step: int) -> float:
        """The start of a save or an evaluation, less the time that it only waited for the device."""
        finished_at = self.completion_time(last_issued_step)
        return host_start if finished_at is None else max(host_start, finished_at)

    def _queue_event(self) -> TimingEvent | None:
        """Returns the event if this rank is to read it."""
        if not self._failed:
            with self._using_device():
                event = self._new_event()
                event.record()
                return event if self._is_lead else None
        return None

    def _update_reference(self) -> None:
        if self._next_reference is not None and self._next_reference.query():
            self._reference = _Reference(self._next_reference, self._now())
            self._next_reference = None

    def _oldest_finish(self) -> float | None:
        if self._reference is None or not self._ends:
            return None
        step, event, _ = self._ends[0]
        if not event.query():
            return None
        finished_at = self._finished_at.get(step)
        if finished_at is None:
            finished_at = self._reference.at + self._reference.event.elapsed_time(event) / 1000
            self._finished_at[step] = finished_at
            if len(self._finished_at) > self._max_completions:
                del self._finished_at[next(iter(self._finished_at))]
        return finished_at

    def _record(self, step: int, at: float) -> tuple[int, float]:
        """A new reference may move the clock back, but starts stay in order."""
        self._latest_start = max(self._latest_start, at)
        for issued in [issued for issued in self._issued_at if issued <= step]:
            del self._issued_at[issued]
        if self._recorder is not None:
            with harmless("record a step"):
                self._recorder.record_step_start_time(step, datetime.fromtimestamp(self._latest_start, timezone.utc))
        return step, self._latest_start

    @contextmanager
    def _using_device(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warn_once("step clock", f"cannot time steps on the device, so the host's times are used: {error!r}")
            self._failed = True
            self._next_reference = None
            while self._ends:
                end = self._ends.popleft()
                if end.has_successor:
                    self._record(end.step + 1, self._issued_at.get(end.step + 1, self._now()))
