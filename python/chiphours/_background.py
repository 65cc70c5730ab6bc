"""A task that repeats on a thread of its own."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from chiphours._trouble import harmless

# A thread's own faults must still reach it.
_SENT_SIGNALS = signal.valid_signals() - {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}


def start_without_signals(thread: threading.Thread) -> None:
    """A signal that our thread took would not wake the program's, nor wait while the program has it blocked."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, _SENT_SIGNALS)
        thread.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Repeater:
    """Runs a task now and then, and on request. Its methods are safe in a signal handler, and never wait for long."""

    def __init__(self, action: str, task: Callable[[], None], seconds: float) -> None:
        self._action, self._task, self._seconds = action, task, seconds
        self._requests: SimpleQueue[SimpleQueue[None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._repeat, name=f"chiphours: {action}", daemon=True)
        with harmless(action):
            start_without_signals(self._thread)

    def run_now(self, patience: float) -> bool:
        """Waits up to `patience` seconds for a run that begins after this call, and says whether one ended."""
        if self._thread.is_alive():
            done: SimpleQueue[None] = SimpleQueue()
            self._requests.put(done)
            with suppress(Empty):
                done.get(timeout=patience)
                return True
        return False

    def stop(self) -> None:
        """Ends the thread after the runs that have been asked for, without waiting."""
        self._requests.put(None)

    def _repeat(self) -> None:
        while True:
            done: SimpleQueue[None] | None
            try:
                done = self._requests.get(timeout=self._seconds)
            except Empty:
                done = SimpleQueue()
            if done is None:
                return
            with harmless(self._action):
                self._task()
            done.put(None)
