"""A context manager that can be entered again, as one that a generator makes cannot."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any


class Reusable:
    """Makes a new context manager each time that it is entered."""

    def __init__(self, make: Callable[[], AbstractContextManager[None]]) -> None:
        self._make = make
        self._entered: list[AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        self._entered.append(self._make())
        self._entered[-1].__enter__()

    def __exit__(self, *outcome: Any) -> None:
        self._entered.pop().__exit__(*outcome)
