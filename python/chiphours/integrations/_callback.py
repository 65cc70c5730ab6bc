"""What the callbacks of training frameworks share."""

from contextlib import AbstractContextManager, ExitStack
from typing import Any

from chiphours import _job


class Recording:
    """An attempt that a callback records, in the `Job` that is open or else in one of its own."""

    def __init__(self, name: str | None, options: dict[str, Any]) -> None:
        open_job = _job.current()
        self._borrowed = open_job is not None and name in (None, open_job.name)
        self.job = open_job if open_job and self._borrowed else _job.Job(name, **options)
        self._activity = ExitStack()

    def switch(self, activity: AbstractContextManager[None] | None = None) -> None:
        """Ends the phase or event under way, and begins another."""
        self._activity.close()
        if activity:
            self._activity.enter_context(activity)

    def close(self, error: BaseException | None = None) -> None:
        self.switch()
        if not self._borrowed:
            self.job.close(error)
