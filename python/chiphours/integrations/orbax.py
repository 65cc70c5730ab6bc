"""Records Orbax's saves and restores: `CheckpointManager(directory, logger=CheckpointLogger())`."""

from typing import Any

from chiphours import _environment, _job
from chiphours._journal import shared_journal
from chiphours._trouble import harmless


class CheckpointLogger:
    """An Orbax logger.

    Args:
        job: The job's name. The default is the `chiphours.Job` that is open, or else the name in the environment.
    """

    def __init__(self, job: str | None = None) -> None:
        self._name = _environment.text(job or "")

    def log_entry(self, msg: Any, *args: Any, **kwargs: Any) -> None:
        with harmless("record a checkpoint"):
            if msg.get("event_type") not in ("save", "restore", "emergency_restore"):
                return
            job = _job.current()
            if job and self._name in ("", job.name):
                if job._timeline:
                    job._journal.add({**msg, "job_name": job.name})
            elif ((rank := _environment.rank()) or 0) < _job.TIMELINE_RANKS:
                name = self._name or _environment.job_name()
                shared_journal(name, rank).add({**msg, "job_name": name})
