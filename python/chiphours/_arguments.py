"""Understands a job's arguments as configuration files and command lines give them. The rest gives one warning each."""

import os
import reprlib
from typing import Any

from chiphours._trouble import warn_once

MAX_COUNT = 2**31 - 1
_TIERS = ("persistent", "local")
_SWITCHES = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


def _ignore(name: str, value: object, wanted: str) -> None:
    warn_once(name, f"{name}={reprlib.repr(value)} is ignored: it must be {wanted}")


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def count(name: str, value: Any, least: int = 0) -> int | None:
    """Takes 8, "8", 8.0 and a NumPy number alike."""
    if _is_absent(value):
        return None
    try:
        number = float(value)
        if number.is_integer() and least <= number <= MAX_COUNT and not isinstance(value, bool):
            return int(number)
    except Exception:  # each kind of array has an error of its own
        pass
    _ignore(name, value, "a whole number from 0 to 2^31")
    return None


def rank(value: Any) -> int | None:
    number = count("rank", value, least=-1)
    return None if number == -1 else number  # which launchers give for "not distributed"


def switch(name: str, value: object) -> bool | None:
    """Takes False, 0 and "false" alike."""
    if _is_absent(value):
        return None
    found = _SWITCHES.get(str(value).strip().lower())
    if found is None:
        _ignore(name, value, "true or false")
    return found


def tier(value: object) -> str:
    word = str(value or _TIERS[0]).strip().lower()
    if word in _TIERS:
        return word
    _ignore("tier", value, " or ".join(_TIERS))
    return _TIERS[0]


def directory(value: Any) -> str | None:
    try:
        return None if value is None else os.fsdecode(value)
    except TypeError:
        _ignore("directory", value, "a path")
        return None


def labels(given: Any) -> dict[str, str]:
    """Takes a mapping, pairs, `KEY=VALUE` texts, or one text of those with commas between."""
    if given is None:
        return {}
    try:
        items = given.split(",") if isinstance(given, str) else given.items() if hasattr(given, "items") else given
        pairs = [_split(item) if isinstance(item, str) else item for item in items if not _is_absent(item)]
        return {str(key): str(value) for key, value in pairs if value is not None}
    except Exception:
        _ignore("labels", given, "a dictionary, or text such as team=research,cluster=a")
        return {}


def _split(pair: str) -> tuple[str, str]:
    key, _, value = pair.partition("=")
    return key.strip(), value.strip()
