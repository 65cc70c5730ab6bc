"""The library's recorder and calculator for jobs whose slices come and go."""

from datetime import datetime

from chiphours.compat.goodput import GoodputCalculator
from chiphours.compat.goodput import GoodputRecorder as GoodputRecorder


class ElasticGoodputRecorder(GoodputRecorder):
    def record_elastic_slice_counts(
        self, active_slices: int, total_slices: int, available_slices: int, timestamp: datetime | None = None
    ) -> None:
        counts = {"active_slices": active_slices, "total_slices": total_slices, "available_slices": available_slices}
        self._write("elastic_slice_counts_timestamp", timestamp, **counts)

    def record_elastic_wait_start_time(self, event_type: str, start_time: datetime | None = None) -> None:
        """A type that contains `scale_up` is a scale-up; any other is a lost slice."""
        self._write("elastic_wait_start_time", start_time, elastic_wait_event_type=event_type)

    def record_elastic_wait_end_time(self, event_type: str, end_time: datetime | None = None) -> None:
        self._write("elastic_wait_end_time", end_time, elastic_wait_event_type=event_type)

    def record_elastic_reinit_start_time(self, start_time: datetime | None = None) -> None:
        self._write("elastic_reinit_start_time", start_time)

    def record_elastic_reinit_end_time(self, end_time: datetime | None = None) -> None:
        self._write("elastic_reinit_end_time", end_time)


class ElasticGoodputCalculator(GoodputCalculator):
    """Always lists the elastic badput types, and adds slice efficiency to the details."""

    _elastic = True
