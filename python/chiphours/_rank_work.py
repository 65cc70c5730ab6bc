"""Records for how long one rank of a job computes, without its waits for the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from chiphours._journal import Journal, Step
from chiphours._trouble import harmless, warn_once

if TYPE_CHECKING:
    from chiphours._torch_waits import Waits

AddStep = Callable[[Step], None]


class RankWork:
    """Does nothing until `measure` finds this process to be one of several ranks."""

    def __init__(self, journal: Journal, node: object) -> None:
        self._journal = journal
        self._node = node
        self._waits: Waits | None = None
        self._totals = {"work_seconds": 0.0, "work_steps": 0.0}

    def measure(self, first: Step, record: AddStep, send_steps_to: Callable[[AddStep], None]) -> None:
        """Has the later steps pass the meter after `record`, and go to `record` alone again if the meter fails."""
        from chiphours._torch_waits import Waits

        self._waits = waits = Waits.start(self._record)
        if waits is None:
            return

        def add_step(item: Step) -> None:
            record(item)
            try:
                waits.meter.step(item[0], item[1])
            except Exception as error:
                send_steps_to(record)
                waits.meter.sample = None
                warn_once("work", f"cannot measure the rank's work: {error}")

        waits.meter.step(first[0], first[1])
        send_steps_to(add_step)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The ledger books this time by itself, so a rank that spends it alone is no straggler."""
        waits = self._waits
        sample = waits.pause() if waits else None
        try:
            yield
        finally:
            if waits:
                waits.resume(sample)

    def totals(self) -> dict[str, float]:
        """Running totals for the worker's statistics. Those that were not measured are left out."""
        totals: dict[str, float] = {"collective_count": self._waits.collectives} if self._waits else {}
        return totals | self._totals if self._totals["work_steps"] else totals

    def stop(self) -> None:
        if self._waits:
            with harmless("measure the rank's work"):
                self._waits.stop()

    def forget(self) -> None:
        """For a forked child, which is no rank."""
        self._waits = None

    def _record(self, at: float, step: Any, end_step: Any, seconds: float) -> None:
        self._journal.event("rank_work", at, step=step, end_step=end_step, seconds=round(seconds, 6), node=self._node)
        if type(step) is int and type(end_step) is int and end_step > step:
            self._totals["work_seconds"] = round(self._totals["work_seconds"] + seconds, 6)
            self._totals["work_steps"] += end_step - step
