"""Notices SIGTERM, and leaves what it does to the process as it was.

A Python handler alone is not enough: the program may replace it later, and it cannot run while the main thread is
stuck in a collective. So a thread also reads the interpreter's wake-up pipe.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

from chiphours._trouble import harmless

# How long the main thread has to run the handler before the signal's default action is taken without it.
_MAIN_THREAD_PATIENCE = 0.5

Listener = Callable[[bool], None]
"""Is told whether the process is about to die of the signal."""

_listeners: list[Listener] = []
_watch: "_Watch | None" = None


def listen(listener: Listener) -> None:
    """Python lets only the main thread handle signals; from any other this records nothing."""
    global _watch
    _listeners.append(listener)
    if _watch is None and threading.current_thread() is threading.main_thread():
        with harmless("watch for SIGTERM"):
            _watch = _Watch()


def forget(listener: Listener) -> None:
    """The last listener is first told of any signal that is still on its way."""
    global _watch
    if _watch and _listeners == [listener] and threading.current_thread() is threading.main_thread():
        _watch.remove()
        _watch.thread.join(_MAIN_THREAD_PATIENCE)
        _watch = None
    if listener in _listeners:
        _listeners.remove(listener)


def _tell(fatal: bool) -> None:
    for listener in list(_listeners):
        with harmless("record SIGTERM"):
            listener(fatal)


class _Watch:
    def __init__(self) -> None:
        import ctypes

        # These see the real handler, and work on any thread.
        address = ctypes.c_ssize_t
        self._get = get = ctypes.PYFUNCTYPE(address, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
        self._set = ctypes.PYFUNCTYPE(address, ctypes.c_int, address)(("PyOS_setsig", ctypes.pythonapi))
        self._handled = False
        self._previous = signal.getsignal(signal.SIGTERM)
        # Python does not know of a handler that native code has set, as JAX does to save on preemption.
        is_default = self._previous == signal.SIG_DFL and get(signal.SIGTERM) == signal.SIG_DFL
        if is_default or (callable(self._previous) and get(signal.SIGTERM) == get(signal.SIGINT)):
            signal.signal(signal.SIGTERM, self._handle)
        self._native = get(signal.SIGTERM)

        self.reader, self._writer = os.pipe()
        os.set_blocking(self._writer, False)
        self._restore_wakeup(signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False))
        self.thread = threading.Thread(target=self._read_pipe, name="chiphours: watch for SIGTERM", daemon=True)
        self.thread.start()

    def _restore_wakeup(self, displaced: int) -> None:
        if displaced not in (-1, self._writer):  # an event loop needs it
            signal.set_wakeup_fd(displaced)

    def _is_installed(self) -> bool:
        return signal.getsignal(signal.SIGTERM) == self._handle and self._get(signal.SIGTERM) == self._native

    def _is_fatal(self) -> bool:
        """A later handler that calls this one in turn does not expect the default action."""
        return self._previous == signal.SIG_DFL and self._is_installed()

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self._is_fatal():
            self._die()
            return
        _tell(fatal=False)
        if callable(self._previous):
            self._previous(number, frame)

    def _die(self) -> None:
        self._handled = True
        _tell(fatal=True)
        self._set(signal.SIGTERM, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGTERM)

    def _read_pipe(self) -> None:
        while numbers := os.read(self.reader, 512):
            if signal.SIGTERM in numbers:
                _tell(fatal=False)
                if self._is_fatal():
                    time.sleep(_MAIN_THREAD_PATIENCE)
                    if not self._handled:
                        self._die()
        os.close(self.reader)

    def remove(self) -> None:
        if self._is_installed():
            signal.signal(signal.SIGTERM, self._previous)
        self._restore_wakeup(signal.set_wakeup_fd(-1))
        os.close(self._writer)


def _after_fork() -> None:
    """A data loader's workers get SIGTERM in the ordinary course of things."""
    global _watch
    _listeners.clear()
    if _watch:
        _watch.remove()
        os.close(_watch.reader)
        _watch = None


os.register_at_fork(after_in_child=_after_fork)
