"""Reads the time where a rank computes: on the host, or on a CUDA device."""

import threading
import time
from typing import Any


class HostClock:
    wait_cost = 15e-6

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def follows(self) -> bool:
        return threading.get_ident() == self._thread

    def mark(self) -> Any:
        return time.perf_counter()

    def is_ready(self, mark: Any) -> bool:
        return True

    def between(self, first: Any, second: Any) -> float:
        return float(second - first)


class CudaClock:
    """Marks the stream that trains, since the host runs ahead of it and does not wait when it does."""

    wait_cost = 80e-6

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._thread = threading.get_ident()
        self._stream = torch.cuda.current_stream()

    def follows(self) -> bool:
        trains = threading.get_ident() == self._thread or self._torch._C._current_graph_task_id() != -1
        cuda = self._torch.cuda
        return bool(trains and cuda.current_stream() == self._stream and not cuda.is_current_stream_capturing())

    def mark(self) -> Any:
        return self._stream.record_event(self._torch.cuda.Event(enable_timing=True))

    def mark_aside(self) -> Any:
        """Marks a stream that has nothing queued."""
        return self._torch.cuda.Stream().record_event(self._torch.cuda.Event(enable_timing=True))

    def is_ready(self, mark: Any) -> bool:
        return bool(mark.query())

    def between(self, first: Any, second: Any) -> float:
        return float(first.elapsed_time(second)) / 1000
