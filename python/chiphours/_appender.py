"""Appends whole lines to a file that may be shared, and on a disk that may be full."""

import fcntl
import os
import time
from pathlib import Path

# Like the locks of `chiphours run`, this lies far beyond any data, since some file systems enforce locks.
_TURN = (1 << 48) - 1
_PAUSES = [0.002 * 2**n for n in range(8)]


def _take_turn(descriptor: int) -> None:
    """Locks the file until it is closed. It gives up soon, since the holder may have been stopped.

    NFS has no append: a host writes at the end that it last saw, over any other host's lines, unless a lock makes it
    look again.
    """
    for pause in _PAUSES:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _TURN)
        except (BlockingIOError, PermissionError):
            time.sleep(pause)
        except OSError:  # the file system has no locks
            return
        else:
            return


class Appender:
    """Each batch is one write, so that the lines of two processes on a host never mix. It is for one thread."""

    def __init__(self, path: Path, first_line: bytes) -> None:
        """`first_line` comes before all others, and again if the file has been removed or emptied."""
        self._path = path
        self.first_line = first_line
        # It always begins with a whole line, of which the file has taken `_taken` bytes.
        self._unwritten = first_line
        self._taken = 0
        # The file's size when we last left it.
        self._end: int | None = None

    def append(self, lines: bytes) -> None:
        """Keeps what the disk does not take, and raises. Closing the file each time makes NFS send it on."""
        self._unwritten += lines
        if not self._unwritten:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b", buffering=0) as file:
            _take_turn(file.fileno())
            if file.seek(0, os.SEEK_END) != self._end:
                self._follow_another_writer(file.fileno(), file.tell())
            while self._unwritten:
                taken = self._taken + file.write(self._unwritten[self._taken :])
                whole = self._unwritten.rfind(b"\n", 0, taken) + 1
                self._unwritten = self._unwritten[whole:]
                self._taken = taken - whole
                self._end = file.tell()

    def _follow_another_writer(self, descriptor: int, size: int) -> None:
        """A line of ours that was cut short cannot be finished now, so it is written again."""
        self._taken = 0
        self._end = size
        if size == 0 and not self._unwritten.startswith(self.first_line):
            self._unwritten = self.first_line + self._unwritten
        elif size > 0 and os.pread(descriptor, 1, size - 1) != b"\n":
            self._unwritten = b"\n" + self._unwritten  # it died in mid-line
