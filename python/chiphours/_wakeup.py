"""The file to which the interpreter writes the number of each signal that it takes.

There is only one, and an event loop needs it too. So while a job is open it is ours, `signal.set_wakeup_fd` is wrapped
to learn of the program's, and every number is passed on to that.

By the time that a number is read, the program may have set another file, or another handler. So `signal.signal` is
wrapped too, and each such change leaves a mark among the numbers.
"""

import _signal
import os
import signal
import socket
import struct
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

_READ_BYTES = 512
# Linux's struct ucred: a process, a user and a group.
_SENDER = struct.Struct("iII")
_NONE = -1
# No signal has these numbers.
_HANDLER_CHANGED = 0
_FILE_CHANGED = 255


def _duplicate(descriptor: int) -> int:
    with suppress(OSError):  # there is none, or the program has closed it
        return os.dup(descriptor)
    return os.open(os.devnull, os.O_WRONLY)


class Wakeup:
    """A pair of sockets. Unlike a pipe, on Linux they say which process wrote, and a child of native code may.

    It is made, taken and given back on the main thread, and read on another.

    Args:
        on_change: Is called when the program has set or cleared a file of its own.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(True)  # whatever the program's default timeout is
        self._writer.setblocking(False)
        with suppress(AttributeError, OSError):
            self._reader.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
        self._on_change = on_change
        self._options: dict[str, Any] = {}
        # Native code, such as uvloop, goes round the wrapper. It has then seen our file, and may put it back later.
        self._was_displaced = False
        self._is_open = True
        self._set = signal.set_wakeup_fd
        self._theirs = self._set_ours()
        # Duplicates of the program's files, whose own numbers may be reused: the reader's first, and the latest last.
        self._onward = deque([_duplicate(self._theirs)])
        signal.set_wakeup_fd = self._set_for_program
        self._changes_made = self._changes_read = 0
        # The public function calls this one, under whatever name it was imported.
        self._set_handler = _signal.signal
        _signal.signal = self._set_handler_for_program

    def take(self) -> None:
        """Takes the file back from whatever went round the wrapper."""
        displaced = self._set_ours()
        if displaced != self._writer.fileno():
            self._was_displaced = True
            self._pass_on_to(displaced)

    def give_back(self) -> bool:
        """Leaves the program's file in place of ours, and says whether `own_signals` will end."""
        self._is_open = False
        if signal.set_wakeup_fd == self._set_for_program:
            signal.set_wakeup_fd = self._set
        if _signal.signal == self._set_handler_for_program:
            _signal.signal = self._set_handler
        theirs = _NONE
        with suppress(OSError):
            if os.path.sameopenfile(self._theirs, self._onward[-1]):
                theirs = self._onward[-1] if self._was_displaced else self._theirs
        displaced = self._set(theirs, **self._options)
        if displaced != self._writer.fileno():
            self._was_displaced = True
            self._set(displaced)
        if not self._was_displaced:
            self._writer.close()
        return not self._was_displaced

    def own_signals(self) -> Iterator[int]:
        """Yields signals' numbers as they come, without those of other processes, until the file is given back."""
        while True:
            numbers, notes, _, _ = self._reader.recvmsg(_READ_BYTES, socket.CMSG_SPACE(_SENDER.size))
            if not numbers:
                return
            senders = [_SENDER.unpack(data)[0] for _, _, data in notes]
            for number in numbers if senders in ([], [os.getpid()]) else b"":
                if number == _HANDLER_CHANGED:
                    self._changes_read += 1
                elif number != _FILE_CHANGED:
                    yield number
                elif len(self._onward) > 1:
                    os.close(self._onward.popleft())

    def has_handler_changed(self) -> bool:
        """Whether SIGTERM's handler has been set since the signal that was yielded last."""
        return self._changes_read < self._changes_made

    def pass_on(self, number: int) -> None:
        with suppress(OSError):  # the interpreter would not have got it through either
            os.write(self._onward[0], bytes([number]))

    def close(self) -> None:
        self._reader.close()
        while self._onward:
            os.close(self._onward.pop())

    def _set_ours(self) -> int:
        return self._set(self._writer.fileno(), warn_on_full_buffer=False)

    def _pass_on_to(self, theirs: int) -> None:
        self._theirs = theirs
        self._onward.append(_duplicate(theirs))
        if not self._mark(_FILE_CHANGED):  # the reader is far behind, so the change applies to what it has not read
            latest = self._onward.pop()
            os.dup2(latest, self._onward[-1], inheritable=False)
            os.close(latest)

    def _mark(self, change: int) -> bool:
        with suppress(OSError):
            return bool(self._writer.send(bytes([change])))
        return False

    def _set_handler_for_program(self, number: int, handler: Any, /) -> Any:
        previous = self._set_handler(number, handler)
        if number == signal.SIGTERM and self._is_open:
            self._changes_made += self._mark(_HANDLER_CHANGED)
        return previous

    def _set_for_program(self, fd: int, /, **options: Any) -> int:
        displaced = self._set(fd, **options)  # which raises as it would have
        if not self._is_open:
            return displaced
        previous = self._theirs if displaced == self._writer.fileno() else displaced
        self._options = options
        self._pass_on_to(_NONE if fd == self._writer.fileno() else fd)
        self._set_ours()
        self._on_change()
        return previous
