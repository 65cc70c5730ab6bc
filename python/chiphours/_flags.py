"""Spells Python's values as the command's flags and the server's parameters take them."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta, timezone
from typing import Any

_DURATIONS = ("stall_after", "ideal_step_time", "mtbf")


def spell(flags: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Names and values. None is left out, a list repeats its name, and so does a dictionary, as `KEY=VALUE`."""
    return [(name.rstrip("_"), _text(name, value)) for name, given in flags.items() for value in _values(given)]


def _values(given: Any) -> list[Any]:
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [f"{key}={value}" for key, value in given.items()]
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _text(name: str, value: Any) -> str:
    match value:
        case str() | bytes() | os.PathLike():
            return os.fsdecode(value)
        case bool():
            return str(value).lower()
        case datetime():
            return datetime.fromtimestamp(value.timestamp(), timezone.utc).isoformat()
        case date():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():f}s"
        case timezone():
            return str(value).removeprefix("UTC") or "UTC"
        case (start, end):
            return f"{_text(name, start)}/{_text(name, end)}"
    return f"{value:f}s" if name in _DURATIONS else str(value)
