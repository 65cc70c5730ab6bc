"""The library's monitor: it writes the same TensorBoard tags, from a thread."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta

from chiphours._background import Repeater
from chiphours._trouble import warn_once
from chiphours.compat import _entries
from chiphours.compat._entries import logger as logger
from chiphours.compat._tensorboard import Scalar, ScalarWriter
from chiphours.compat.gcp_metrics import GCPMetrics as GCPMetrics
from chiphours.compat.gcp_metrics import ValueType as ValueType
from chiphours.compat.goodput import DEFAULT_READ_LAG_SECONDS, DEFAULT_READ_OVERLAP_SECONDS
from chiphours.compat.goodput import GoodputCalculator as GoodputCalculator
from chiphours.compat.goodput_utils import ACTIVITY_EXCLUSION_LIST as ACTIVITY_EXCLUSION_LIST
from chiphours.compat.goodput_utils import BadputType as BadputType
from chiphours.compat.goodput_utils import GCPOptions as GCPOptions
from chiphours.compat.goodput_utils import IntervalMetricType as IntervalMetricType
from chiphours.compat.goodput_utils import IntervalWorkloadMetricDetails as IntervalWorkloadMetricDetails
from chiphours.compat.goodput_utils import MetricType as MetricType
from chiphours.compat.goodput_utils import MonitoringWindowType as MonitoringWindowType
from chiphours.compat.goodput_utils import UnproductiveTimeDict as UnproductiveTimeDict
from chiphours.compat.goodput_utils import WorkloadMetricDetails as WorkloadMetricDetails

# The longest that stopping waits for the last figures. They go on being written after that, while the process lives.
_STOP_PATIENCE = 0.5
_SHORTEST_INTERVAL = 0.1
_LOOK_FOR_END_EVERY = 1.0
# Each query reads the whole job, so a long one is asked less often: at most this part of the time.
_DUTY = 1 / 20


class _Uploader:
    """Writes the scalars that a query gives, now and then."""

    def __init__(self, folder: str, name: str, query: Callable[[], Iterator[Scalar]], seconds: float) -> None:
        self._writer, self._query = ScalarWriter(folder, name), query
        self._seconds = max(seconds, _SHORTEST_INTERVAL)
        self._repeater: Repeater | None = None
        self._rest_until, self._final = 0.0, False

    def start(self) -> None:
        self._final = False
        self._repeater = self._repeater or Repeater("write to TensorBoard", self._upload, self._seconds)

    def stop(self, flush_within: float | None) -> None:
        if flush_within is not None:
            self.start()
            self._final = True
        repeater, self._repeater = self._repeater, None
        if repeater:
            if flush_within is not None:
                repeater.run_now(flush_within)
            repeater.stop()

    def _upload(self) -> None:
        began = time.monotonic()
        if self._final or began >= self._rest_until:
            with suppress(ValueError):  # nothing has been recorded yet
                self._writer.write(self._query())
            self._rest_until = began + (time.monotonic() - began) / _DUTY


class GoodputMonitor:
    """Writes under `tensorboard_dir`/goodput. What the library sends to Google Cloud, `chiphours serve` exports."""

    _calculator_type = GoodputCalculator

    def __init__(
        self,
        job_name: str,
        logger_name: str,
        tensorboard_dir: str,
        upload_interval: int,
        monitoring_enabled: bool = False,
        pathway_enabled: bool = False,
        include_badput_breakdown: bool = False,
        include_step_deviation: bool = False,
        configured_ideal_step_time: float | None = None,
        step_deviation_interval_seconds: int = 10,
        gcp_options: GCPOptions = GCPOptions(),  # noqa: B008
        skip_final_flush: bool = False,
        final_flush_timeout_seconds: float | None = 10,
        gcs_sync_interval_seconds: int = 3600,
        cache_dir: str = "/tmp",
        max_logs_retention_period: timedelta | None = None,
        *,
        wait_for_job_end_seconds: float = 0.0,
        min_step_time: float = 1.0,
        read_overlap_seconds: float = DEFAULT_READ_OVERLAP_SECONDS,
        read_lag_seconds: float = DEFAULT_READ_LAG_SECONDS,
    ) -> None:
        self._enabled, self._with_deviation = monitoring_enabled, monitoring_enabled and include_step_deviation
        self._skip_final_flush = skip_final_flush
        timeout = _STOP_PATIENCE if final_flush_timeout_seconds is None else final_flush_timeout_seconds
        self._patience = max(min(timeout, _STOP_PATIENCE), 0)
        self._wait_for_end = wait_for_job_end_seconds
        if final_flush_timeout_seconds is not None and wait_for_job_end_seconds > final_flush_timeout_seconds:
            self._wait_for_end = final_flush_timeout_seconds
            warn_once("wait for end", "wait_for_job_end_seconds is cut to final_flush_timeout_seconds")
        if monitoring_enabled and gcp_options and gcp_options.enable_gcp_goodput_metrics:
            _entries.notice_google_cloud()

        # The queries do not hold the monitor, so that dropping it stops them.
        calculator = self._calculator_type(job_name, logger_name)
        self._calculator = calculator
        written: set[int] = set()

        def goodput() -> Iterator[Scalar]:
            percent, breakdown, step = calculator._summary(calculator._report([]), include_badput_breakdown)
            yield "goodput/goodput", step, percent
            for kind, value in breakdown.items():
                tag = f"badput/{kind.name.lower()}"
                if isinstance(value, dict):
                    yield from ((f"{tag}/{name.lower()}", step, share) for name, share in value.items())
                else:
                    yield tag, step, value

        def new_deviations() -> Iterator[Scalar]:
            for step, seconds in calculator.get_step_deviation(configured_ideal_step_time).items():
                if step not in written:
                    written.add(step)
                    yield "step_deviation", step, seconds

        folder = f"{str(tensorboard_dir).rstrip('/')}/goodput"
        self._goodput = _Uploader(folder, "goodput", goodput, upload_interval)
        self._deviation = _Uploader(folder, "deviation", new_deviations, step_deviation_interval_seconds)

    def __del__(self) -> None:
        with suppress(AttributeError):  # the constructor failed
            self._goodput.stop(None)
            self._deviation.stop(None)

    def _flush_within(self, skip_final_flush: bool | None) -> float | None:
        skip = self._skip_final_flush if skip_final_flush is None else skip_final_flush
        return None if skip else self._patience

    def _await_job_end(self) -> None:
        """Another process may be about to record it."""
        deadline = time.monotonic() + self._wait_for_end
        calculator = self._calculator

        def look() -> None:
            with suppress(ValueError):  # nothing has been recorded yet
                calculator.get_job_goodput()

        looker = Repeater("look for the job's end", look, _LOOK_FOR_END_EVERY)
        looker.run_now(self._wait_for_end)
        while not calculator.has_job_end_entry() and time.monotonic() < deadline:
            time.sleep(_SHORTEST_INTERVAL)
        looker.stop()

    def start_goodput_uploader(self) -> None:
        if self._enabled:
            self._goodput.start()

    def stop_goodput_uploader(self, skip_final_flush: bool | None = None) -> None:
        """Waits half a second at most, after any `wait_for_job_end_seconds`."""
        if self._enabled:
            patience = self._flush_within(skip_final_flush)
            if patience is not None and self._wait_for_end > 0:
                self._await_job_end()
            self._goodput.stop(patience)

    def start_step_deviation_uploader(self) -> None:
        if self._with_deviation:
            self._deviation.start()

    def stop_step_deviation_uploader(self, skip_final_flush: bool | None = None) -> None:
        """Waits half a second at most."""
        if self._with_deviation:
            self._deviation.stop(self._flush_within(skip_final_flush))

    def start_rolling_window_goodput_uploader(self, rolling_windows_seconds: list[int]) -> None:
        """The library sends windows only to Google Cloud. `chiphours serve --windows` computes them instead."""
        if self._enabled:
            _entries.notice_google_cloud()

    def stop_rolling_window_goodput_uploader(self, skip_final_flush: bool | None = None) -> None:
        """There is nothing to stop."""
