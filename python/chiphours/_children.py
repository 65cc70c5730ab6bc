"""Tells a `Job` that a worker process makes only because it imports the program again.

Under `spawn` and `forkserver`, each worker runs the top level of the script, and of every module that it needs. So a
process lists its jobs in its environment, each with the line of the module that made it.
"""

import json
import os
import sys
from types import FrameType
from typing import Any, TypedDict

from chiphours._trouble import harmless

_VARIABLE = "CHIPHOURS_PARENT_JOBS"
_MAX_LISTED = 8


class Identity(TypedDict):
    """What another process needs to record in a job's attempt."""

    name: str
    rank: int | None
    timeline: bool
    directory: str
    segment: dict[str, Any]


# A forked child has its parent's modules, and does not run these lines again.
_own_lines: set[str] = set()


def announce(identity: Identity) -> None:
    """Lists a job that is being made, for the workers that will make it again."""
    if frame := _module_frame():
        with harmless("tell worker processes of the job"):
            _own_lines.add(_line(frame))
            os.environ[_VARIABLE] = json.dumps([*_listed(), [_line(frame), identity]][-_MAX_LISTED:])


def original(name: str) -> Identity | None:
    """The parent's job that is being made again, if any. Its name may differ, as one with a time in it does."""
    frame = _module_frame()
    if frame and is_importing():
        with harmless("find the parent's job"):
            line = _line(frame)
            found = [identity for place, identity in _listed() if place == line and line not in _own_lines]
            namesakes = [identity for identity in found if identity["name"] == name]
            return (namesakes or found)[-1] if found else None
    return None


def is_importing() -> bool:
    """Whether this is a worker process, and is running the top level of a module."""
    process = sys.modules.get("multiprocessing.process")
    if not process or not (_is_starting() or process.parent_process()):
        return False
    frame = _module_frame()
    return frame is not None and frame.f_globals.get("__name__") != "__main__"


def is_repeating_parent() -> bool:
    """Whether this is a new worker that is running the top level of a module, which its parent has run already."""
    return _is_starting() and is_importing()


def _is_starting() -> bool:
    process = sys.modules.get("multiprocessing.process")
    return bool(process and getattr(process.current_process(), "_inheriting", False))


def _module_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame


def _line(frame: FrameType) -> str:
    return f"{os.path.normpath(frame.f_code.co_filename)}:{frame.f_lineno}"


def _listed() -> list[tuple[str, Identity]]:
    return [(line, identity) for line, identity in json.loads(os.environ.get(_VARIABLE) or "[]")]
