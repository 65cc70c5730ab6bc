"""Records Orbax's saves and restores: `CheckpointManager(directory, logger=CheckpointLogger())`."""

from collections.abc import Mapping
from typing import Any

from chiphours import _environment, _identity, _job, _shared
from chiphours._journal import Journal
from chiphours._trouble import harmless
from chiphours.integrations import _orbax_hooks


class CheckpointLogger:
    """An Orbax logger, for `CheckpointManager` or v1's `Checkpointer`.

    It also wraps the calls that wait for a save to be written, which Orbax's entries leave out, and the one by which
    JAX tells of a preemption.

    Args:
        job: The job's name. By default, entries go to the `chiphours.Job` that is open, or else to the job that this
            process recorded last, or else to the one that the environment names.
    """

    def __init__(self, job: str | None = None) -> None:
        self._name = _environment.text(job or "")
        _orbax_hooks.install(self._recorder)

    def log_entry(self, msg: Any, *args: Any, **kwargs: Any) -> None:
        with harmless("record a checkpoint"):
            _orbax_hooks.install(self._recorder)  # Orbax may have been imported after this was made
            if _orbax_hooks.is_checkpoint(msg) and (recorder := self._recorder()):
                _orbax_hooks.record(recorder, msg)

    def _recorder(self) -> _orbax_hooks.Recorder | None:
        job = _job.current()
        if job and self._name in ("", job.name):
            return job
        rank = _environment.rank()
        if (rank or 0) >= _identity.TIMELINE_RANKS:
            return None
        journal = _shared.named_journal(self._name, rank) if self._name else _shared.default_journal(rank)
        return _JournalRecorder(journal)


class _JournalRecorder:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def record(self, kind: str, at: float | None = None, **fields: Any) -> None:
        self._journal.event(kind, at, **fields)

    def record_entry(self, entry: Mapping[str, Any]) -> None:
        self._journal.add({**entry, "job_name": self._journal.job})

    def record_fault(self, cause: str) -> None:
        self.record("fault", cause=cause)
