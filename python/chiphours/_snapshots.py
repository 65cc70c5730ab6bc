"""Records a worker's statistics from time to time."""

import os
import time

from chiphours import _environment
from chiphours._journal import Journal
from chiphours._rank_work import RankWork
from chiphours._statistics import Statistics
from chiphours._trouble import harmless

# Snapshots come often at first, so that a short attempt leaves one, and then at this interval.
_LONGEST_INTERVAL = 60.0


class Snapshots:
    """Those of one attempt. Each holds the totals since this was made."""

    def __init__(self, journal: Journal, rank: int | None, work: RankWork) -> None:
        self.statistics = Statistics()
        self._journal = journal
        self._rank = rank
        self._work = work
        self._began = self._last = time.monotonic()

    def take_if_due(self) -> None:
        now = time.monotonic()
        interval = min(max(self._last - self._began, 1), _LONGEST_INTERVAL)
        if now - self._last >= interval:
            self._last = now
            self.take()

    def take(self) -> None:
        with harmless("collect statistics"):
            size = None if self._rank is None else _environment.number("WORLD_SIZE")
            snapshot = self.statistics.snapshot()
            snapshot["stats"] |= self._work.totals()
            self._journal.event("worker_stats", host=os.uname().nodename, world_size=size, **snapshot)

    def add_totals(self, totals: dict[str, float]) -> None:
        # With no time, they replace none of the last snapshot's levels.
        self._journal.add_untimed("worker_stats", host=os.uname().nodename, since=self.statistics.since, stats=totals)
