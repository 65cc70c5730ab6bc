"""Records what Orbax's entries leave out: the wait for a save to be written, and a notice of preemption.

An entry times only the copy to the host. That holds for v1's blocking `save` too, which is `save_async` and a wait.
Only the thread that began a save is timed, since Orbax waits on threads of its own as well.
"""

import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from chiphours._trouble import harmless

# A wait is part of its save if the gap between them is at most this part of the wait.
_NEGLIGIBLE_GAP = 0.01


class Recorder(Protocol):
    """The members of `chiphours.Job` that are needed."""

    def record(self, kind: str, at: float | None = None, **fields: Any) -> None: ...

    def record_entry(self, entry: Mapping[str, Any]) -> None: ...

    def record_fault(self, cause: str) -> None: ...


FindRecorder = Callable[[], Recorder | None]


@dataclass
class _Save:
    """One that nothing has waited for yet."""

    recorder: Recorder
    step: Any
    tier: str
    began: float
    returned: float

    def record(self, ended: float, asynchronous: bool) -> None:
        """The ledger makes one checkpoint of this and Orbax's entry."""
        fields = {"step": self.step, "tier": self.tier, "async": asynchronous or None}
        self.recorder.record("checkpoint_save", self.began, seconds=round(max(ended - self.began, 0), 6), **fields)


class _Unwritten(threading.local):
    def __init__(self) -> None:
        self.by_directory: dict[str, _Save] = {}


_unwritten = _Unwritten()
_times_waits = False
_is_preempted = False
_find_recorder: FindRecorder | None = None
_wrapped: set[tuple[Any, str]] = set()


def is_checkpoint(entry: object) -> bool:
    return isinstance(entry, Mapping) and entry.get("event_type") in ("save", "restore", "emergency_restore")


def record(recorder: Recorder, entry: Mapping[str, Any]) -> None:
    """Records an entry of Orbax's logger, on the thread that Orbax gave it to."""
    began = entry.get("checkpoint_manager_blocking_start_time")
    if _times_waits and began and entry.get("synchronous") is False:
        directory = str(entry.get("directory"))
        tier = "persistent" if is_persistent(directory) else "local"
        _unwritten.by_directory[directory] = _Save(recorder, entry.get("step"), tier, began, time.time())
        entry = {**entry, "waits_recorded": True}
    recorder.record_entry(entry)


def is_persistent(directory: str) -> bool:
    """An object store is, and a plain path is not."""
    return "://" in directory and not directory.startswith("file://")


def install(find_recorder: FindRecorder) -> None:
    """Wraps what the program has imported of Orbax and JAX. A preemption goes to the recorder that is found then."""
    global _times_waits, _find_recorder
    _find_recorder = find_recorder
    if multihost := sys.modules.get("jax.experimental.multihost_utils"):
        with harmless("watch for JAX's notice of preemption"):
            _wrap(multihost, "reached_preemption_sync_point", _note_preemption)
    if orbax := sys.modules.get("orbax.checkpoint"):
        with harmless("time the waits for Orbax's saves"):
            _wrap(orbax.CheckpointManager, "wait_until_finished", _wait_for_manager)
            _wrap(orbax.CheckpointManager, "close", _wait_for_manager)
            if v1 := sys.modules.get("orbax.checkpoint.experimental.v1"):
                _wrap(v1.training.Checkpointer, "save_checkpointables_async", _save_with_v1)
            _times_waits = True


def copy_default_loggers() -> None:
    """Also records what Orbax's own loggers are given, for a program that cannot be given one of ours."""
    loggers = sys.modules.get("orbax.checkpoint.logging")
    with harmless("record Orbax's entries"):
        for name in ("StandardLogger", "CloudLogger"):
            if logger := getattr(loggers, name, None):
                _wrap(logger, "log_entry", _copy_entry)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper is given the original, and then its arguments."""
    if (owner, name) in _wrapped:
        return
    original = getattr(owner, name)

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, call)
    _wrapped.add((owner, name))


def _copy_entry(original: Callable[..., Any], logger: Any, msg: Any, *args: Any, **kwargs: Any) -> Any:
    with harmless("record a checkpoint"):
        if is_checkpoint(msg) and _find_recorder and (recorder := _find_recorder()):
            record(recorder, msg)
    return original(logger, msg, *args, **kwargs)


def _note_preemption(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`jax.distributed` takes SIGTERM in native code, so this is where Python first hears of it."""
    global _is_preempted
    reached = original(*args, **kwargs)
    if reached and not _is_preempted:
        _is_preempted = True
        with harmless("record a preemption"):
            if _find_recorder and (recorder := _find_recorder()):
                recorder.record_fault("preemption")
    return reached


def _wait_for_manager(original: Callable[..., Any], manager: Any, *args: Any, **kwargs: Any) -> Any:
    with ExitStack() as stack:
        with harmless("time the waits for Orbax's saves"):
            stack.enter_context(_waiting(str(manager.directory)))
        return original(manager, *args, **kwargs)


def _save_with_v1(original: Callable[..., Any], checkpointer: Any, *args: Any, **kwargs: Any) -> Any:
    """Every save of v1 comes through here, which does more than its entry covers. A blocking one then waits."""
    began = time.time()
    response = original(checkpointer, *args, **kwargs)
    if response is not None:
        with harmless("time the waits for Orbax's saves"):
            directory = str(checkpointer.directory)
            if save := _unwritten.by_directory.get(directory):
                save.began = began
                save.returned = time.time()
                save.record(save.returned, asynchronous=True)
                response.result = functools.partial(_wait_for_response, response.result, directory, save)
    return response


def _wait_for_response(original: Callable[..., Any], directory: str, save: _Save, *args: Any, **kwargs: Any) -> Any:
    if _unwritten.by_directory.get(directory) is not save:
        return original(*args, **kwargs)
    with _waiting(directory):
        return original(*args, **kwargs)


@contextmanager
def _waiting(directory: str) -> Iterator[None]:
    """A wait that follows its save at once makes that a blocking one. A later wait is saving time of its own."""
    save = _unwritten.by_directory.pop(directory, None)
    if save is None:
        yield
        return
    began = time.time()
    save.recorder.record("phase_start", began, phase="checkpoint_save")
    try:
        yield
    except BaseException:
        _unwritten.by_directory[directory] = save  # the wait may only have timed out
        raise
    finally:
        ended = time.time()
        save.recorder.record("phase_end", ended, phase="checkpoint_save")
    if began - save.returned < _NEGLIGIBLE_GAP * (ended - began):
        save.record(ended, asynchronous=False)
