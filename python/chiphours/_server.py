"""Sends a job's events to `chiphours serve`."""

import json
import os
import re
import shlex
import zlib
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from chiphours._backlog import Backlog
from chiphours._http import ServerError, request
from chiphours._trouble import warn_once

_BATCH_LINES = 20_000
_BATCH_BYTES = 4 << 20
# How much of a file, before the place that has been reached, shows that it is still the same file.
_FINGERPRINT_BYTES = 256
# The place of a file of which nothing has been sent.
_BEGINNING = "0 0"


class Shipper:
    """Sends a file as it grows. A hidden file beside it holds the place, for the next attempt to go on from.

    Two processes that share a file each send all of it, so the place is right whichever of them noted it last.
    Lines that the file did not take are sent from memory. If it takes them later they go twice, which does no harm.

    Args:
        adopts: It first sends the rest of the job's other files, whose writers may never come back.
        first_line: What the server must have before any line from memory.
        sends_file: False if another process does that.
    """

    def __init__(self, server: str, path: Path, adopts: bool, first_line: bytes = b"", sends_file: bool = True) -> None:
        self._server, self._path, self._adopts = server, path, adopts
        self._sends_file = sends_file
        self._adopted = False
        self._token = os.environ.get("CHIPHOURS_WRITE_TOKEN", "")
        self._places: dict[Path, str] = {}
        # The server's latest version of each segment, and of what is sent under a name alone.
        self._versions: dict[tuple[str, str], int] = {}
        self._lost = False
        self.unwritten = Backlog()
        """Takes the lines that the file did not."""
        self._first_line = first_line
        self._sending: list[bytes] = []

    def ship(self) -> None:
        try:
            self._ship_unwritten()  # what an outage left over
            self._sending = self.unwritten.take()
            self._ship_unwritten()
            self._ship_files()
            if self._lost:
                self._start_over()
                self._ship_files()
        except ServerError as error:
            warn_once(
                "server",
                f"cannot send events to the server: {error}. Training goes on, and they are sent when it answers,"
                f" or by the next attempt, or by: chiphours push {shlex.quote(str(self._path.parent))}",
            )

    def _ship_unwritten(self) -> None:
        """Each batch has the first line, so that a server which has lost the job knows whose the rest are."""
        while self._sending:
            self._send(list(filter(None, [self._first_line, *self._sending[:_BATCH_LINES]])))
            del self._sending[:_BATCH_LINES]

    def _files(self) -> list[Path]:
        if not self._sends_file:
            return []
        if self._adopts and not self._adopted:
            with suppress(OSError):
                return list(self._path.parent.glob("*.jsonl"))
        return [self._path]

    def _ship_files(self) -> None:
        for path in self._files():
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # the journal reports it
                if path.is_file():
                    self._ship_file(path)
        self._adopted = True

    def _start_over(self) -> None:
        """The server has lost the job, or deleted it."""
        self._lost = self._adopted = False
        self._versions.clear()
        self._places = dict.fromkeys(self._files(), _BEGINNING)

    def _ship_file(self, path: Path) -> None:
        note = path.with_name(f".{path.name}.sent-{zlib.crc32(self._server.encode()):08x}")
        with path.open("rb") as file:

            def place(offset: int) -> str:
                start = max(offset - _FINGERPRINT_BYTES, 0)
                return f"{offset} {zlib.crc32(os.pread(file.fileno(), offset - start, start))}"

            offset = 0
            with suppress(OSError, ValueError):
                noted = self._places.get(path) or note.read_text()
                if noted == place(reached := int(noted.partition(" ")[0])):
                    offset = reached
            while True:
                file.seek(offset)
                # What follows a line that was still being written is that line's end.
                lines = list(takewhile(lambda line: line.endswith(b"\n"), file.readlines(_BATCH_BYTES)))
                if not lines:
                    return
                size = sum(map(len, lines))
                self._note_receipt(self._send(lines), continues=offset > 0)
                offset += size
                self._places[path] = place(offset)
                with suppress(OSError):  # sending again does no harm
                    note.write_text(self._places[path])
                if size < _BATCH_BYTES // 2:  # it has caught up
                    return

    def _note_receipt(self, answer: bytes, *, continues: bool) -> None:
        """A version rises with every batch, so one that does not shows that earlier batches are gone."""
        with suppress(ValueError, AttributeError):  # a proxy's answer may be anything
            receipt = json.loads(answer)
            self._lost |= continues and bool(receipt.get("unknown_segments"))
            for stored in receipt.get("stored", []):
                address = (stored.get("job", ""), stored.get("segment", ""))
                # Lines with no key have no first line whose absence the server could see.
                least = 1 if continues and "job" in stored else 0
                self._lost |= stored["version"] <= self._versions.get(address, least)
                self._versions[address] = stored["version"]

    def _send(self, lines: list[bytes]) -> bytes:
        """Leaves out the lines that the server names as unreadable, such as one that a crash cut short."""
        while True:
            try:
                return request(self._server, "/api/v1/events", self._token, b"".join(lines))
            except ServerError as error:
                named = re.search(r'"detail":"line (\d+)', str(error))
                if error.status != 400 or not named or not 0 < int(named[1]) <= len(lines):
                    raise
                warn_once("refused line", f"the server refused a line, which is left out: {error}")
                del lines[int(named[1]) - 1]
