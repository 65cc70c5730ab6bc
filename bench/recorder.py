"""Measures what recording costs a training loop, beside ml-goodput-measurement."""

import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from ml_goodput_measurement import goodput

import chiphours

CALLS = 20_000
ROUNDS = 15


class Queue(logging.Handler):
    """The library hands each entry to `logging`, for a thread to send. This stops there, so it costs less."""

    def __init__(self) -> None:
        super().__init__()
        self._records: deque[logging.LogRecord] = deque(maxlen=100)
        self._logger = logging.Logger("entries", logging.INFO)
        self._logger.addHandler(self)

    def write_cloud_logging_entry(self, entry: Any) -> None:
        self._logger.info(entry)

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append(record)


def microseconds(record: Callable[[int], None]) -> tuple[float, float]:
    """A call's cost on the calling thread, and on all threads."""
    own, whole = [], []
    for _ in range(ROUNDS):
        thread, process = time.thread_time(), time.process_time()
        for step in range(CALLS):
            record(step)
        own.append(time.thread_time() - thread)
        time.sleep(0.3)
        whole.append(time.process_time() - process)
    return statistics.median(own) / CALLS * 1e6, statistics.median(whole) / CALLS * 1e6


def import_milliseconds(module: str) -> float:
    """In CPU time, and with the compiled files that an installation has."""
    program = f"import time; t = time.process_time(); import {module}; print(time.process_time() - t)"
    with tempfile.TemporaryDirectory() as compiled:
        variables = os.environ | {"PYTHONPYCACHEPREFIX": compiled, "PYTHONDONTWRITEBYTECODE": ""}
        runs = [float(subprocess.check_output([sys.executable, "-c", program], env=variables)) for _ in range(8)]
    return 1000 * statistics.median(runs[1:])


theirs = microseconds(goodput.GoodputRecorder("bench", "log", True, Queue()).record_step_start_time)[0]
with tempfile.TemporaryDirectory() as folder, chiphours.Job("bench", directory=folder, server="") as job:
    ours, with_writer = microseconds(job.step)
print(f"step(): {ours:.2f} µs, {with_writer:.2f} with the writer; the library: {theirs:.1f}; 1/{theirs / ours:.0f}")
imports = [import_milliseconds(module) for module in ("chiphours", "ml_goodput_measurement")]
print(f"import: {imports[0]:.0f} ms; the library: {imports[1]:.0f} ms")
