"""Turns the JSON's nested records into flat rows with the same columns, as a data frame takes them."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from chiphours.types import Row

_INSTANTS = {"start", "end", "at", "last_event_at", "from", "to", "previous.from", "previous.to"}


def rows(records: Iterable[Mapping[str, Any]]) -> list[Row]:
    """Nested names are joined with dots, instants become datetimes, and tables inside a record are left out."""
    flat = [dict(_cells(record, "")) for record in records]
    columns = dict.fromkeys(name for row in flat for name in row)
    # What is a null or an empty list in one row can be an object or a table in another.
    unwanted = {name[:place] for name in columns for place, letter in enumerate(name) if letter == "."}
    unwanted = {name for name in unwanted if all(row.get(name) is None for row in flat)}
    unwanted |= {name for row in flat for name, value in row.items() if is_table(value)}
    return [{name: row.get(name) for name in columns if name not in unwanted} for row in flat]


def is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _cells(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        name = prefix + key
        if isinstance(value, dict):
            yield from _cells(value, f"{name}.")
        else:
            yield name, _instant(value) if name in _INSTANTS and isinstance(value, str) else value


def _instant(text: str) -> datetime:
    """Python 3.10 reads neither a Z nor a fraction of any other length."""
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(f"{seconds}.{fraction[:6]:0<6}+00:00")
