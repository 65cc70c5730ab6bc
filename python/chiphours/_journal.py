"""Appends a process's events to its file, from a thread, so that the training never waits for a disk."""

import atexit
import json
import os
import re
import shlex
import sys
import time
import zlib
from collections import deque
from pathlib import Path
from typing import Any

from chiphours._appender import Appender
from chiphours._background import Repeater
from chiphours._trouble import harmless, warn_once
from chiphours._values import step_number, work_values

_WRITE_EVERY = 0.25
_SHIP_EVERY = 1.0
# Each queue holds about 30 MB at most. Beyond that its oldest entries go.
_MAX_STEPS = 250_000
_MAX_ENTRIES = 100_000
# How long the end of a program waits for the disk, and then for the server.
EXIT_PATIENCE = 3.0

Entry = dict[str, Any]
Step = tuple[float, Any, Entry | None]
"""A time, a frozen step, and any frozen amounts of its work."""

_open: list["Journal"] = []


def logs_folder(directory: str | os.PathLike[str] | None) -> Path:
    """Where the folders of all jobs are."""
    return Path(directory or os.environ.get("CHIPHOURS_DIR") or "chiphours-logs").absolute()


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
    """One file of one job. Any thread may add to it, and other processes of this host may append to it too."""

    def __init__(
        self,
        job: str,
        rank: int | None,
        directory: str | os.PathLike[str] | None = None,
        server: str | None = None,
        segment: Entry | None = None,
    ) -> None:
        self.job = job
        self._arguments = (job, rank, logs_folder(directory), server, segment)
        # Appends from several hosts to one file can overwrite each other on NFS.
        writer = os.uname().nodename if rank is None else f"rank-{rank}"
        self.path = job_folder(job, directory) / f"{writer}.jsonl"
        self._head: Entry = {"chiphours": 1, "job": job} | ({} if rank is None else {"rank": rank})
        self._key: Entry = {"segment": segment["segment"]} if segment else {}
        first_line = _entry_line(segment | _source(self.path)).encode() if segment else b""
        self._step_head = json.dumps(self._head | self._key | {"type": "step_start"}, separators=(",", ":"))[:-1]
        self.steps: deque[Step] = deque(maxlen=_MAX_STEPS)
        """Takes steps directly, once `add` has been called in this process."""
        self._entries: deque[Entry] = deque(maxlen=_MAX_ENTRIES)
        self._file = Appender(self.path, first_line)
        self._writer: Repeater | None = Repeater("write events", self._write, _WRITE_EVERY)
        self._shipper: Repeater | None = None
        if server := os.environ.get("CHIPHOURS_SERVER") if server is None else server:
            from chiphours._server import Shipper

            self._shipper = Repeater("send events", Shipper(server, self.path, adopts=not rank).ship, _SHIP_EVERY)
        _open.append(self)

    def event(self, kind: str, at: float | None = None, **fields: Any) -> None:
        """Adds an event in the chiphours format. Fields that are None are left out."""
        known = {name: value for name, value in fields.items() if value is not None}
        self.add(self._head | {"type": kind, "time": round(time.time() if at is None else at, 6)} | known)

    def add_untimed(self, kind: str, **fields: Any) -> None:
        self.add(self._head | {"type": kind} | fields)

    def add(self, entry: Entry) -> None:
        """Adds any entry that chiphours reads, and takes ownership of it."""
        entry.update(self._key)
        self._entries.append(entry)
        if self._writer is None:
            self._start_in_child()

    def flush(self, patience: float) -> None:
        if self._writer:
            self._writer.run_now(patience)

    def deliver(self, patience: float) -> None:
        """Waits up to `patience` seconds for the file, and as long again for the server."""
        self.flush(patience)
        if self._shipper and not self._shipper.run_now(patience):
            folder = shlex.quote(str(self.path.parent))
            warn_once("server", f"the server has not answered. To be sure, run: chiphours push {folder}")

    def deliver_by(self, deadline: float) -> bool:
        """Says whether the file and the server had their turn before this `time.monotonic`."""
        repeaters = filter(None, (self._writer, self._shipper))
        return all(repeater.run_now(max(deadline - time.monotonic(), 0)) for repeater in repeaters)

    def close(self) -> None:
        if self in _open:
            _open.remove(self)
            self.deliver(EXIT_PATIENCE)
            for repeater in filter(None, (self._writer, self._shipper)):
                repeater.stop()

    def reopened(self) -> "Journal":
        """This journal or, once it is closed, one that goes on from it."""
        return self if self in _open else Journal(*self._arguments)

    def _leave_to_parent(self) -> None:
        """After a fork, the parent writes what was queued, and ships the file."""
        self.steps.clear()
        self._entries.clear()
        self._file = Appender(self.path, self._file.first_line)
        self._writer = self._shipper = None

    def _start_in_child(self) -> None:
        self._writer = Repeater("write events", self._write, _WRITE_EVERY)
        if util := sys.modules.get("multiprocessing.util"):  # its children skip atexit
            util.Finalize(None, self.close, exitpriority=0)

    def _write(self) -> None:
        try:
            self._file.append(b"")
            if len(self.steps) == _MAX_STEPS or len(self._entries) == _MAX_ENTRIES:
                warn_once(f"write {self.path}", "events came faster than they could be written, so some are left out")
            # Entries go first, since a step may wait for its device.
            self._file.append("".join(map(_entry_line, _drain(self._entries))).encode())
            self._file.append("".join(map(self._step_line, _drain(self.steps))).encode())
        except OSError as error:
            warn_once(
                f"write {self.path}",
                f"cannot write {self.path}: {error.strerror}. Training goes on, and recent events are kept"
                " in case that passes. CHIPHOURS_DIR chooses another folder.",
            )

    def _step_line(self, item: Step) -> str:
        at, step, work = item
        if type(step) is not int or not 0 <= step <= 10**15:
            frozen, step = step, None
            with harmless("record a step"):
                step = step_number(frozen)
        values = f',"values":{json.dumps(work_values(work), separators=(",", ":"))}' if work else ""
        return "" if step is None else f'{self._step_head},"time":{at:.6f},"step":{step}{values}}}\n'


def _drain(queue: deque[Any]) -> list[Any]:
    return [queue.popleft() for _ in range(len(queue))]


def _entry_line(entry: Entry) -> str:
    """A checkpoint is worth recording without its step; a step is not."""
    if is_step := entry.get("type") in ("step_start", "step_end"):
        entry.setdefault("step", None)
        if "work" in entry:
            entry["values"] = work_values(entry.pop("work"))
    if entry.get("type") == "rank_work" and not _count_steps(entry):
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
