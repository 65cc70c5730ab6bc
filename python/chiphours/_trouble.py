"""Tells the user of a fault once, in a way that cannot stop the training."""

from collections.abc import Iterator
from contextlib import contextmanager

_told: set[str] = set()


def warn_once(topic: str, message: str) -> None:
    """Logs the first message of each topic. `warnings.warn` would raise under `-W error`."""
    if topic not in _told:
        _told.add(topic)
        import logging

        logging.getLogger("chiphours").warning("chiphours: %s", message)


@contextmanager
def harmless(action: str) -> Iterator[None]:
    """Turns an exception into one warning."""
    try:
        yield
    except Exception as error:
        warn_once(action, f"cannot {action}: {error}")
