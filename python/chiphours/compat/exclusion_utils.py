"""The library's helpers for lists of excluded time. They keep its rules, and no ledger figure comes from them."""

from datetime import datetime, timezone

from chiphours._trouble import warn_once


def normalize_intervals(intervals: list[tuple[datetime, datetime]]) -> list[tuple[float, float]]:
    """Sorts and merges them, in Unix seconds. Those that have no length or are not in UTC are left out."""
    merged: list[tuple[float, float]] = []
    for start, end in sorted((start.timestamp(), end.timestamp()) for start, end in filter(_is_valid, intervals or [])):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def get_exclusion_overlap(start: float, end: float, exclusions: list[tuple[float, float]]) -> float:
    """How many seconds between `start` and `end` lie in exclusions that do not overlap."""
    return float(sum(max(min(end, to) - max(start, since), 0) for since, to in exclusions))


def _is_valid(interval: tuple[datetime, datetime]) -> bool:
    start, end = interval
    is_valid = start.tzinfo == end.tzinfo == timezone.utc and start < end
    if not is_valid:
        warn_once("interval", f"the interval from {start} to {end} has no length or is not in UTC, and is ignored")
    return is_valid
