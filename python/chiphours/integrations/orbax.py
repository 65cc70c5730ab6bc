"""Records Orbax's saves and restores: `CheckpointManager(directory, logger=CheckpointLogger())`."""

from typing import Any

from chiphours import _environment, _job, _shared
from chiphours._trouble import harmless


class CheckpointLogger:
    """An Orbax logger.

    Args:
        job: The job's name. By default, entries go to the `chiphours.Job` that is open, or else to the job that this
            process recorded last, or else to the one that the environment names.
    """

    def __init__(self, job: str | None = None) -> None:
        self._name = _environment.text(job or "")

    def log_entry(self, msg: Any, *args: Any, **kwargs: Any) -> None:
        with harmless("record a checkpoint"):
            if msg.get("event_type") not in ("save", "restore", "emergency_restore"):
                return
            job = _job.current()
            if job and self._name in ("", job.name):
                job.record_entry(msg)
            elif ((rank := _environment.rank()) or 0) < _job.TIMELINE_RANKS:
                journal = _shared.named_journal(self._name, rank) if self._name else _shared.default_journal(rank)
                journal.add({**msg, "job_name": journal.job})
