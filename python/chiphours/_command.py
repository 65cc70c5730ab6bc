"""Runs the `chiphours` command, and reads its JSON."""

import functools
import json
import logging
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from chiphours import _flags, types
from chiphours._journal import flush_all
from chiphours._results import Comparison, Diagnosis, Fleet, Page, Report, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

R = TypeVar("R", bound=Result)

_GATE_NOT_MET = 3
_WARNING = "chiphours: warning: "


class CommandError(Exception):
    """The command failed (`status` is 1), or was given wrong flags (2)."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class GateError(CommandError):
    """A gate such as `min_goodput` was not met. `result` has the figures."""

    result: Result


def report(*paths: types.Path, **flags: "Unpack[types.ReportFlags]") -> Report:
    """Says where jobs' time went. The arguments are those of `chiphours report`, with `from_` for `--from`."""
    return _ask(Report, "report", paths, flags)


def diagnose(*paths: types.Path, **flags: "Unpack[types.DiagnoseFlags]") -> Diagnosis:
    """Says why jobs failed. The arguments are those of `chiphours diagnose`."""
    return _ask(Diagnosis, "diagnose", paths, flags)


def compare(before: types.Path, *after: types.Path, **flags: "Unpack[types.CompareFlags]") -> Comparison:
    """Says what changed from one run to each of the others. The arguments are those of `chiphours compare`."""
    return _ask(Comparison, "compare", (before, *after), flags)


def fleet(*paths: types.Path, **flags: "Unpack[types.FleetFlags]") -> Fleet:
    """Reviews a cluster's hours. The arguments are those of `chiphours fleet`, with `from_` for `--from`."""
    return _ask(Fleet, "fleet", paths, flags)


def binary() -> str:
    """The command that was installed with this package, or else the one on PATH."""
    beside = Path(__file__).parents[1] / "bin"  # where `pip install --target` puts it
    scripts = [sysconfig.get_path("scripts", sysconfig.get_preferred_scheme(kind)) for kind in ("prefix", "user")]
    found = shutil.which("chiphours", path=os.pathsep.join([str(beside), *scripts, *os.get_exec_path()]))
    if found is None:
        raise FileNotFoundError("the chiphours command, which is installed with this package, is not on PATH")
    return found


def _ask(kind: type[R], command: str, paths: Sequence[types.Path], flags: Mapping[str, Any]) -> R:
    if {"format", "output", "help"} & flags.keys():
        raise TypeError(f"{command}() takes no format, output or help: use its result's json, rows() or html()")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in _flags.spell(flags)]
    arguments = [command, *options, "--", *map(os.fsdecode, paths)]
    flush_all()  # a job that is open in this process may be the one asked about
    done = _run(arguments, "json", Path.cwd())
    for line in done.stderr.decode(errors="replace").splitlines():
        if line.startswith(_WARNING):
            logging.getLogger("chiphours").warning("chiphours: %s", line.removeprefix(_WARNING))
    result = kind(json.loads(done.stdout), Page(functools.partial(_html, arguments, Path.cwd())))
    if done.returncode == _GATE_NOT_MET:
        error = GateError(_complaint(done), _GATE_NOT_MET)
        error.result = result
        raise error
    return result


def _html(arguments: list[str], folder: Path) -> bytes:
    return _run(arguments, "html", folder).stdout


def _run(arguments: list[str], form: str, folder: Path) -> subprocess.CompletedProcess[bytes]:
    command = [binary(), arguments[0], f"--format={form}", *arguments[1:]]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in (0, _GATE_NOT_MET):
        raise CommandError(_complaint(done), done.returncode)
    return done


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """A failure's warnings may say why it failed."""
    lines = done.stderr.decode(errors="replace").splitlines()
    if done.returncode == _GATE_NOT_MET:
        lines = [line for line in lines if not line.startswith(_WARNING)]
    return "\n".join(line.removeprefix("chiphours: ") for line in lines) or f"chiphours ended with {done.returncode}"
