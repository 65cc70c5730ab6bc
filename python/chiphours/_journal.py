"""Appends a process's events to its file, from a thread, so that the training never waits for a disk."""

import atexit
import json
import os
import re
import shlex
import sys
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chiphours import _arguments, _children
from chiphours._appender import Appender
from chiphours._background import Repeater
from chiphours._backlog import MAX_ENTRIES, MAX_STEPS, Backlog, drain
from chiphours._trouble import harmless, warn_once
from chiphours._values import step_number, work_values

if TYPE_CHECKING:
    from chiphours._server import Shipper

_WRITE_EVERY = 0.25
_SHIP_EVERY = 1.0
# How long the end of a program waits for the disk, and then for the server.
EXIT_PATIENCE = 3.0

Entry = dict[str, Any]
Step = tuple[float, Any, Entry | None]
"""A time, a frozen step, and any frozen amounts of its work."""

_open: list["Journal"] = []


def logs_folder(directory: str | os.PathLike[str] | None) -> Path:
    """Where the folders of all jobs are."""
    folder = Path(directory or os.environ.get("CHIPHOURS_DIR") or "chiphours-logs")
    try:
        return folder.absolute()
    except OSError:  # the working folder has been removed, as the writer will report
        return folder


def job_folder(job: str, directory: str | os.PathLike[str] | None = None) -> Path:
    """Where a job's files are. Names that differ never share a folder."""
    safe = re.sub(r"^\.|[^A-Za-z0-9._-]", "_", job)[:100]
    if safe != job or not job:
        safe += f"-{zlib.crc32(job.encode()):08x}"
    return logs_folder(directory) / safe


def _source(path: Path) -> Entry:
    """Where a segment's file is, for a server that is sent its lines as they are."""
    return {"file": str(path), "path": str(path), "host": os.uname().nodename}


def flush_all() -> None:
    """Waits, briefly, until the files hold all that this process has recorded."""
    for journal in list(_open):
        journal.flush(EXIT_PATIENCE)


class Journal:
    """One file of one job. Any thread may add to it, and other processes of this host may append to it too.

    Args:
        follows: Another process owns the segment, and sends the file if that is on this host.
    """

    def __init__(
        self,
        job: str,
        rank: int | None,
        directory: str | os.PathLike[str] | None = None,
        server: str | None = None,
        segment: Entry | None = None,
        follows: bool = False,
    ) -> None:
        self.job = job
        self._arguments = (job, rank, logs_folder(directory), server, segment, follows)
        # On NFS with no locks, appends from several hosts to one file can overwrite each other.
        host = os.uname().nodename
        is_away = follows and segment is not None and segment.get("node") != host
        writer = host if rank is None or is_away else f"rank-{rank}"
        self.path = job_folder(job, directory) / f"{writer}.jsonl"
        self._head: Entry = {"chiphours": 1, "job": job} | ({} if rank is None else {"rank": rank})
        self._key: Entry = {"segment": segment["segment"]} if segment else {}
        first_line = _entry_line(segment | _source(self.path)).encode() if segment else b""
        self._step_head = json.dumps(self._head | self._key | {"type": "step_start"}, separators=(",", ":"))[:-1]
        self.steps: deque[Step] = deque(maxlen=MAX_STEPS)
        """Takes steps directly, once `add` has been called in this process."""
        self._entries: deque[Entry] = deque(maxlen=MAX_ENTRIES)
        self._unwritten = Backlog()
        self._file = Appender(self.path, first_line)
        self._server = os.environ.get("CHIPHOURS_SERVER") if server is None else server
        self._adopts = not rank and not follows
        self._sends_file = is_away or not follows
        self._shipper: Shipper | None = None
        self._writing: Repeater | None = None
        self._shipping: Repeater | None = None
        self._started = threading.Lock()
        self._has_parent = follows or _children.is_repeating_parent()
        if not self._has_parent:
            self._start()
        _open.append(self)

    def is_muted(self) -> bool:
        """A worker records nothing while it runs the top level of a module, since its parent recorded that."""
        return self._has_parent and self._writing is None and _children.is_importing()

    def event(self, kind: str, at: float | None = None, **fields: Any) -> None:
        """Adds an event in the chiphours format. Fields that are None are left out."""
        known = {name: value for name, value in fields.items() if value is not None}
        self.add(self._head | {"type": kind, "time": round(time.time() if at is None else at, 6)} | known)

    def add_untimed(self, kind: str, **fields: Any) -> None:
        self.add(self._head | {"type": kind} | fields)

    def add(self, entry: Entry) -> None:
        """Adds any entry that chiphours reads, and takes ownership of it."""
        if self._writing is None:
            if self.is_muted():
                return
            self._start_in_child()
        entry.update(self._key)
        self._entries.append(entry)

    def flush(self, patience: float) -> None:
        if self._writing:
            self._writing.run_now(patience)

    def deliver(self, patience: float) -> None:
        """Waits up to `patience` seconds for the file, and as long again for the server."""
        self.flush(patience)
        if self._shipping and not self._shipping.run_now(patience):
            folder = shlex.quote(str(self.path.parent))
            warn_once("server", f"the server has not answered. To be sure, run: chiphours push {folder}")

    def deliver_by(self, deadline: float) -> bool:
        """Says whether the file and the server had their turn before this `time.monotonic`."""
        repeaters = filter(None, (self._writing, self._shipping))
        return all(repeater.run_now(max(deadline - time.monotonic(), 0)) for repeater in repeaters)

    def close(self) -> None:
        try:
            _open.remove(self)
        except ValueError:
            return
        self.deliver(EXIT_PATIENCE)
        for repeater in filter(None, (self._writing, self._shipping)):
            repeater.stop()

    def reopened(self) -> "Journal":
        """This journal or, once it is closed, one that goes on from it."""
        return self if self in _open else Journal(*self._arguments)

    def _leave_to_parent(self) -> None:
        """After a fork, the parent writes what was queued, and ships the file."""
        self.steps.clear()
        self._entries.clear()
        self._unwritten = Backlog()
        self._file = Appender(self.path, self._file.first_line)
        self._shipper = self._writing = self._shipping = None
        self._sends_file = False
        self._started = threading.Lock()

    def _start(self) -> None:
        if self._started.acquire(blocking=False):  # and is never released
            if self._sends_file:
                self._start_shipping()
            self._writing = Repeater("write events", self._write, _WRITE_EVERY)

    def _start_in_child(self) -> None:
        self._start()
        if util := sys.modules.get("multiprocessing.util"):  # its children skip atexit
            util.Finalize(None, self.close, exitpriority=0)

    def _start_shipping(self) -> None:
        if self._server and self._shipper is None:
            from chiphours._server import Shipper

            self._shipper = Shipper(self._server, self.path, self._adopts, self._file.first_line, self._sends_file)
            self._shipping = Repeater("send events", self._shipper.ship, _SHIP_EVERY)

    def _write(self) -> None:
        if len(self.steps) == MAX_STEPS or len(self._entries) == MAX_ENTRIES:
            warn_once(f"write {self.path}", "events came faster than they could be written, so some are left out")
        # Entries go first, since a step may wait for its device.
        self._store(map(_entry_line, drain(self._entries)), are_steps=False)
        self._store(map(self._step_line, drain(self.steps)), are_steps=True)

    def _store(self, texts: Iterable[str], *, are_steps: bool) -> None:
        lines = [text.encode() for text in texts if text]
        self._unwritten.add(lines, are_steps=are_steps)
        try:
            self._file.append(b"")  # which raises while an earlier batch cannot be written
            self._file.append(b"".join(self._unwritten.take()))
        except (OSError, ValueError) as error:
            self._start_shipping()
            if self._shipper:
                self._shipper.unwritten.add(lines, are_steps=are_steps)
            outcome = "events go to the server alone" if self._shipper else "recent events are kept in case that passes"
            warn_once(
                f"write {self.path}",
                f"cannot write {self.path}: {getattr(error, 'strerror', error)}. Training goes on, and {outcome}."
                " CHIPHOURS_DIR chooses another folder.",
            )

    def _step_line(self, item: Step) -> str:
        at, step, work = item
        if type(step) is not int or not 0 <= step <= 10**15:
            frozen, step = step, None
            with harmless("record a step"):
                step = step_number(frozen)
        values = f',"values":{json.dumps(work_values(work), separators=(",", ":"))}' if work else ""
        return "" if step is None else f'{self._step_head},"time":{at:.6f},"step":{step}{values}}}\n'


def _entry_line(entry: Entry) -> str:
    """A checkpoint is worth recording without its step; a step is not."""
    if is_step := entry.get("type") in ("step_start", "step_end"):
        entry.setdefault("step", None)
        if "work" in entry:
            entry["values"] = work_values(entry.pop("work"))
    if entry.get("type") == "rank_work" and not _count_steps(entry):
        return ""
    if entry.get("type") == "slices" and not _count_slices(entry):
        return ""
    required = is_step or "step_count" in entry
    for key in ("step", "step_count"):
        if key in entry:
            frozen = entry.pop(key)
            with harmless("record a step"):
                entry[key] = None if frozen is None and not required else step_number(frozen)
            if required and key not in entry:
                return ""
    with harmless("record an event"):
        return json.dumps(entry, separators=(",", ":"), allow_nan=False, default=_plain) + "\n"
    return ""


def _count_steps(entry: Entry) -> bool:
    """Replaces the frozen step at which some work ends by a number of steps, and says whether there are any."""
    with harmless("record a step"):
        entry["steps"] = step_number(entry.pop("end_step")) - step_number(entry["step"])
    return bool(0 < entry.get("steps", 0) < 2**31)


def _count_slices(entry: Entry) -> bool:
    """Reads the frozen counts, and says whether all are known."""
    names = ("active_slices", "available_slices", "total_slices")
    entry |= {name: _arguments.count(name, entry.get(name, "missing")) for name in names}
    return all(entry[name] is not None for name in names)


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)


@atexit.register
def _close_all() -> None:
    for journal in list(_open):
        journal.close()


def _after_fork() -> None:
    for journal in _open:
        journal._leave_to_parent()


os.register_at_fork(after_in_child=_after_fork)
