"""Dates a job's events by when a CUDA device comes to them, since the host runs ahead of it.

Each event leaves a mark on the stream that trains, and later calls ask whether the device has passed it. Only the
training thread asks: a question from another one would spoil a CUDA graph that is being captured.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from chiphours._clocks import CudaClock
from chiphours._trouble import warn_once

# An event that is still unread after this long takes the host's time, so that a long phase or a hang is seen.
_OVERDUE = 60.0
_ASK_EVERY = 0.001

Write = Callable[[float], None]
"""Records an event, given its time."""


class _Pending(NamedTuple):
    host_time: float
    mark: Any
    write: Write


class DeviceTime:
    """Calls each `Write` of the training thread once, in order, with times that never fall."""

    @classmethod
    def start(cls) -> "DeviceTime | None":
        torch = sys.modules.get("torch")
        if torch and torch.cuda.is_initialized():
            return cls(torch)
        warn_once("device time", "times are the host's: device_time needs PyTorch to be using CUDA by the first step")
        return None

    def __init__(self, torch: Any) -> None:
        self._clock = CudaClock(torch)
        self._trainer = threading.get_ident()
        self._pending: deque[_Pending] = deque()
        # It is only ever tried, since a signal's handler may interrupt its holder.
        self._reading = threading.Lock()
        self._has_failed = False
        self._written = 0.0
        # The mark that was read last, and its time. The first is on an idle stream, which comes to it at once.
        self._known = (self._clock.mark_aside(), time.time()) if self._clock.follows() else (None, 0.0)

    def when_reached(self, write: Write) -> None:
        """Calls `write` once the device has done what the caller has queued so far. Other threads queue nothing."""
        if self._trainer != threading.get_ident():
            write(time.time())
            return
        self._pending.append(_Pending(time.time(), self._ask(self._clock.mark), write))
        self._ask(self._read)
        if self._has_failed:
            self.give_up()

    def give_up_overdue(self) -> None:
        self.give_up(before=time.time() - _OVERDUE)

    def give_up(self, before: float = float("inf")) -> None:
        """Writes unread events with the host's times. Any thread may call it, since it asks the device nothing."""
        if self._reading.acquire(blocking=False):
            try:
                while self._pending and self._pending[0].host_time < before:
                    self._write_first(self._pending[0].host_time)
            finally:
                self._reading.release()

    def finish(self, patience: float) -> None:
        """Gives the device some seconds to come to the end of its queue, and writes all that is left."""
        deadline = time.monotonic() + patience
        self.when_reached(lambda _: None)
        while self._ask(self._read) and time.monotonic() < deadline:
            time.sleep(_ASK_EVERY)
        self.give_up()

    def _ask(self, question: Callable[[], Any]) -> Any:
        """None where the device cannot be asked: on another thread or stream, in a capture, or after a fault."""
        try:
            return question() if not self._has_failed and self._clock.follows() else None
        except Exception as error:  # the training will meet the device's fault itself
            self._has_failed = True
            warn_once("device time", f"times are the host's from now on, since the device cannot be read: {error}")
            return None

    def _read(self) -> bool:
        """Writes the events that the device has come to, and says whether any are left."""
        if self._reading.acquire(blocking=False):
            try:
                while self._pending and (at := self._time_of(self._pending[0])) is not None:
                    self._write_first(at)
            finally:
                self._reading.release()
        return bool(self._pending)

    def _time_of(self, event: _Pending) -> float | None:
        """A mark is reached after it is made and before it is read, which keeps the two clocks from drifting apart."""
        if event.mark is None:
            return event.host_time
        mark, at = self._known
        if not self._clock.is_ready(event.mark):
            return None
        if mark is not None and self._clock.is_ready(mark):
            at += self._clock.between(mark, event.mark)
        at = min(max(at, event.host_time), time.time())
        self._known = (event.mark, at)
        return at

    def _write_first(self, at: float) -> None:
        # Events with one time would be put in order by their types.
        self._written = max(at, self._written + 2e-6)
        self._pending.popleft().write(self._written)
