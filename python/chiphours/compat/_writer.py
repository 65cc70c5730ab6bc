"""Where a recorder's entries go in place of Cloud Logging, with what the library's entries cannot say."""

import time
from collections.abc import Mapping
from typing import Any, Protocol

from chiphours import _causes, _environment, _shared, _sigterm, _slurm
from chiphours._journal import EXIT_PATIENCE, Entry, Journal
from chiphours._trouble import harmless
from chiphours.integrations import _orbax_hooks

# How long SIGTERM's action is held up for the disk, and then for the server.
_SIGNAL_PATIENCE = 1.0


class EntryWriter(Protocol):
    def write_cloud_logging_entry(self, entry: Entry) -> None: ...

    def flush(self, timeout_s: float | None = None) -> bool: ...


class JournalWriter:
    """Appends entries to the job's file. From the job's start to its end, it also records SIGTERM and Orbax."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._is_running = False
        self._signalled = False

    def write_cloud_logging_entry(self, entry: Entry) -> None:
        self.record_entry(entry)
        if at := entry.get("job_start_time"):
            self._describe(at, _environment.allocated_accelerators(), _environment.labels(None))
            self._begin()
        elif "job_end_time" in entry:
            self._is_running = False
            _sigterm.forget(self._on_sigterm)
        elif "step_start_time" in entry and not self._is_running:
            self._begin()
        elif "training_prep_start_time" in entry:
            self.watch_orbax()
        elif at := entry.get("training_prep_end_time"):
            self.watch_orbax()
            with harmless("count the accelerators"):
                self._describe(at, _environment.allocated_accelerators() or _environment.accelerators_in_use(), {})

    def flush(self, timeout_s: float | None = None) -> bool:
        deadline = time.monotonic() + (2 * EXIT_PATIENCE if timeout_s is None else timeout_s)
        return self._journal.deliver_by(deadline)

    def record(self, kind: str, at: float | None = None, **fields: Any) -> None:
        """Like the library's entries, the event has no rank."""
        head = {"chiphours": 1, "job": self._journal.job, "type": kind, "time": round(at or time.time(), 6)}
        self._journal.add(head | {name: value for name, value in fields.items() if value is not None})

    def record_entry(self, entry: Mapping[str, Any]) -> None:
        self._journal.add({**entry, "job_name": self._journal.job})

    def record_fault(self, cause: str) -> None:
        self.record("fault", cause=cause)

    def watch_orbax(self) -> None:
        """It is called at each stage of a start, since the program may import Orbax at any of them."""
        _orbax_hooks.install(lambda: self)
        _orbax_hooks.copy_default_loggers()

    def _begin(self) -> None:
        self.watch_orbax()
        self._signalled = False
        if not self._is_running:
            self._is_running = True
            _sigterm.listen(self._on_sigterm)

    def _describe(self, at: float, accelerators: int | None, labels: dict[str, str]) -> None:
        """The library's entries have no field for these. A fault with no cause says nothing else."""
        if accelerators or labels:
            self.record("fault", at, accelerators=accelerators, labels=labels, card_share=_slurm.card_share())

    def _on_sigterm(self, fatal: bool) -> None:
        """A program that stops for it records an ordinary end, which would otherwise mean that it had completed."""
        if not self._signalled:
            self._signalled = True
            self.record_fault(_causes.of_sigterm())
        if fatal:
            self.record("job_end", cause=_causes.of_sigterm())
            self._journal.deliver(_SIGNAL_PATIENCE)
        else:
            self._journal.flush(_SIGNAL_PATIENCE)


_writers: dict[Journal, JournalWriter] = {}


def writer_of(job: str) -> JournalWriter:
    """A job's recorders share one, since an elastic job starts with one recorder and ends with another."""
    journal = _shared.named_journal(_environment.text(job), _environment.rank())
    _shared.set_default(journal)
    writer = _writers.setdefault(journal, JournalWriter(journal))
    writer.watch_orbax()
    return writer
