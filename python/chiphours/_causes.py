"""Says why an attempt ended, in the event format's words."""

import errno
import time

from chiphours import _environment

_NEAR_TIME_LIMIT = 120


def of_sigterm() -> str:
    """Slurm's time limit is told from other signals by when it comes."""
    limit = _environment.number("SLURM_JOB_END_TIME")
    return "time_limit" if limit and abs(time.time() - limit) < _NEAR_TIME_LIMIT else "signal"


def of_exception(error: BaseException | None) -> str | None:
    """None is a clean end. Frameworks' exceptions are told by name, so that none has to be imported."""
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return None
    if isinstance(error, KeyboardInterrupt):
        return "cancelled"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "disk_full"
    words = " ".join(
        [type(error).__name__, *(part for part in getattr(error, "args", [error]) if isinstance(part, str))]
    ).lower()
    if isinstance(error, MemoryError) or "outofmemory" in words or "out of memory" in words:
        return "out_of_memory"
    if any(word in words for word in ("nccl", "gloo", "collective")) and ("timeout" in words or "timed out" in words):
        return "collective_timeout"
    return "error"
