"""Records where a training job's time goes, and reads what the `chiphours` command or a server makes of that.

with chiphours.Job("llama-8b") as job:
    for step in range(first, last):
        job.step(step)
        ...

chiphours.report(job.folder).jobs[0]["goodput_percent"]
"""

from typing import TYPE_CHECKING

from chiphours._job import Job
from chiphours._statistics import timed

__version__ = "0.1.0"

__all__ = [
    "Client",
    "CommandError",
    "Comparison",
    "Diagnosis",
    "Fleet",
    "GateError",
    "Job",
    "Report",
    "ServerError",
    "compare",
    "diagnose",
    "fleet",
    "report",
    "timed",
]

if TYPE_CHECKING:
    from chiphours._client import Client
    from chiphours._command import CommandError, GateError, compare, diagnose, fleet, report
    from chiphours._http import ServerError
    from chiphours._results import Comparison, Diagnosis, Fleet, Report
else:

    def __getattr__(name: str) -> object:
        """What reads results is imported on first use, since a training job needs none of it."""
        if name not in __all__:
            raise AttributeError(f"module 'chiphours' has no attribute {name!r}")
        from chiphours import _client, _command, _results

        return next(getattr(module, name) for module in (_results, _command, _client) if hasattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
