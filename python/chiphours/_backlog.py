"""Holds what cannot be written or sent yet, in bounded memory."""

from collections import deque
from typing import Any

# Each is about 30 MB at most. Beyond that the oldest go.
MAX_STEPS = 250_000
MAX_ENTRIES = 100_000


def drain(queue: deque[Any]) -> list[Any]:
    """Takes what is there now, while another thread may be adding."""
    return [queue.popleft() for _ in range(len(queue))]


class Backlog:
    """Lines, with the steps apart so that they push out no start or checkpoint. One thread adds, and one takes."""

    def __init__(self) -> None:
        self._entries: deque[bytes] = deque(maxlen=MAX_ENTRIES)
        self._steps: deque[bytes] = deque(maxlen=MAX_STEPS)

    def add(self, lines: list[bytes], *, are_steps: bool) -> None:
        (self._steps if are_steps else self._entries).extend(lines)

    def take(self) -> list[bytes]:
        return drain(self._entries) + drain(self._steps)
