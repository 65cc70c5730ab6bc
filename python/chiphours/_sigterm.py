"""Notices SIGTERM, and leaves what it does to the process as it was.

A Python handler alone is not enough: the program may replace it later, and it cannot run while the main thread is
stuck in a collective. So a thread also reads the interpreter's wake-up file.

A forked child inherits both the handler and that file, and its signals must not be taken for the parent's.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from chiphours._background import start_without_signals
from chiphours._trouble import harmless

# How long the main thread has to run the handler before the signal's default action is taken without it.
_MAIN_THREAD_PATIENCE = 0.5

Listener = Callable[[bool], None]
"""Is told whether the process is about to die of the signal."""

_listeners: list[Listener] = []
_watch: "_Watch | None" = None
# Each thread has its own signal mask, and several may fork at once.
_forking = threading.local()


def listen(listener: Listener) -> None:
    _listeners.append(listener)
    renew()


def renew() -> None:
    """Begins to watch, or does so again if the program has undone that. Python lets only the main thread do it."""
    global _watch
    if _listeners and threading.current_thread() is threading.main_thread():
        with harmless("watch for SIGTERM"):
            if _watch is None:
                _watch = _Watch()
            else:
                _watch.wakeup.take()
                _watch.replace_default()


def forget(listener: Listener) -> None:
    """The last listener is first told of any signal that is still on its way."""
    global _watch
    if _watch and _listeners == [listener] and threading.current_thread() is threading.main_thread():
        with harmless("watch for SIGTERM"):
            if _watch.remove():
                _watch.thread.join(_MAIN_THREAD_PATIENCE)
        _watch = None
    if listener in _listeners:
        _listeners.remove(listener)


def _tell(fatal: bool) -> None:
    for listener in list(_listeners):
        with harmless("record SIGTERM"):
            listener(fatal)


class _Handler:
    """Stands in for one earlier handler. The program may keep it, and put it back or call it much later."""

    def __init__(self, watch: "_Watch", previous: Any) -> None:
        self._watch = watch
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._watch.pid and self._watch is _watch:  # native code has forked, which runs no hook
            _listeners.clear()
        # A later handler that calls this one in turn does not expect the default action.
        if self._watch.is_fatal() and self.previous == signal.SIG_DFL:
            self._watch.die()
            return
        _tell(fatal=False)
        if callable(self.previous):
            self.previous(number, frame)


class _Watch:
    def __init__(self) -> None:
        import ctypes

        from chiphours._wakeup import Wakeup

        # These see the real handler, and work on any thread.
        address = ctypes.c_ssize_t
        self._get = get = ctypes.PYFUNCTYPE(address, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
        self._set = ctypes.PYFUNCTYPE(address, ctypes.c_int, address)(("PyOS_setsig", ctypes.pythonapi))
        self.pid = os.getpid()
        self._handled = False
        self._native = None
        # An event loop puts the default back when it removes its own handler, and then clears its wake-up file.
        self.wakeup = Wakeup(on_change=self.replace_default)
        self.thread = threading.Thread(target=self._read_wakeup, name="chiphours: watch for SIGTERM", daemon=True)
        try:
            start_without_signals(self.thread)
        except RuntimeError:
            self.wakeup.give_back()
            raise
        # Python does not know of a handler that native code has set, as JAX does to save on preemption.
        if callable(signal.getsignal(signal.SIGTERM)) and get(signal.SIGTERM) == get(signal.SIGINT):
            self._install()
        self.replace_default()

    def replace_default(self) -> None:
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL and self._get(signal.SIGTERM) == signal.SIG_DFL:
            self._install()

    def _install(self) -> None:
        signal.signal(signal.SIGTERM, _Handler(self, signal.getsignal(signal.SIGTERM)))
        self._native = self._get(signal.SIGTERM)

    def _installed(self) -> _Handler | None:
        handler = signal.getsignal(signal.SIGTERM)
        return handler if isinstance(handler, _Handler) and self._get(signal.SIGTERM) == self._native else None

    def is_fatal(self) -> bool:
        """The default action does nothing to the first process of a container."""
        handler = self._installed()
        return handler is not None and handler.previous == signal.SIG_DFL and os.getpid() != 1

    def die(self) -> None:
        self._handled = True
        _tell(fatal=True)
        self._set(signal.SIGTERM, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGTERM)

    def _read_wakeup(self) -> None:
        for number in self.wakeup.own_signals():
            if number == signal.SIGTERM:
                _tell(fatal=False)
            self.wakeup.pass_on(number)
            if number == signal.SIGTERM and self._is_waiting_to_die():
                time.sleep(_MAIN_THREAD_PATIENCE)
                if self._is_waiting_to_die():
                    self.die()
        self.wakeup.close()

    def _is_waiting_to_die(self) -> bool:
        return self.is_fatal() and not self._handled and not self.wakeup.has_handler_changed()

    def remove(self) -> bool:
        """Says whether the thread will end."""
        if handler := self._installed():
            signal.signal(signal.SIGTERM, handler.previous)
        return self.wakeup.give_back()


def _hold_sigterm() -> None:
    """Keeps a child's SIGTERM pending until the child has the handler that it would have had without us.

    Otherwise our handler would take it, and Python forgets the signals that a child has taken before its hooks run.
    """
    _forking.holds = _watch is not None and signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
    if _forking.holds:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])


def _release_sigterm() -> None:
    if getattr(_forking, "holds", False):
        _forking.holds = False
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


def _leave_to_parent() -> None:
    """A data loader's workers get SIGTERM in the ordinary course of things."""
    global _watch
    _listeners.clear()
    try:
        if _watch and _watch.remove():
            _watch.wakeup.close()
    finally:
        _watch = None
        _release_sigterm()


os.register_at_fork(before=_hold_sigterm, after_in_parent=_release_sigterm, after_in_child=_leave_to_parent)
