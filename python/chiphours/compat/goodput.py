"""The library's recorder and calculator. docs/migration.md lists the figures that differ."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, cast

from chiphours import _environment
from chiphours._trouble import harmless, warn_once
from chiphours._values import freeze, step_number
from chiphours.compat import _entries, _writer
from chiphours.compat._entries import logger as logger
from chiphours.compat.checkpoint_badput_calculator import CheckpointBadputCalculator as CheckpointBadputCalculator
from chiphours.compat.checkpoint_badput_calculator import CheckpointLoggerOptions as CheckpointLoggerOptions
from chiphours.compat.goodput_cache import GoodputCache as GoodputCache
from chiphours.compat.goodput_utils import BadputType as BadputType
from chiphours.compat.goodput_utils import GoodputInfo as GoodputInfo
from chiphours.compat.goodput_utils import GoodputType as GoodputType
from chiphours.compat.goodput_utils import IntervalMetricType as IntervalMetricType
from chiphours.compat.goodput_utils import IntervalWorkloadMetricDetails as IntervalWorkloadMetricDetails
from chiphours.compat.goodput_utils import MetricType as MetricType
from chiphours.compat.goodput_utils import RestartType as RestartType
from chiphours.compat.goodput_utils import StepInfo as StepInfo
from chiphours.compat.goodput_utils import UnproductiveTimeDict as UnproductiveTimeDict
from chiphours.compat.goodput_utils import WorkloadMetricDetails as WorkloadMetricDetails
from chiphours.compat.goodput_utils import compute_baseline_step_time as compute_baseline_step_time
from chiphours.compat.goodput_utils import compute_ideal_step_time as compute_ideal_step_time
from chiphours.compat.goodput_utils import get_extra_time_from_anomalous_steps as get_extra_time_from_anomalous_steps
from chiphours.compat.goodput_utils import get_timestamp_from_log_entry as get_timestamp_from_log_entry

DEFAULT_READ_OVERLAP_SECONDS = 300.0
DEFAULT_READ_LAG_SECONDS = 0.0


class GoodputRecorder:
    """Records to the job's file, and to CHIPHOURS_SERVER if that is set; or else to the `cloud_logger` given.

    A job is known by `job_name` alone. A time that is not given is now. No method raises.
    """

    def __init__(
        self,
        job_name: str,
        logger_name: str,
        logging_enabled: bool = False,
        cloud_logger: _writer.EntryWriter | None = None,
        *,
        background_grace_period_s: float = 5.0,
        background_batch_size: int = 100,
        background_max_latency_s: float = 2.0,
    ) -> None:
        self.job_name = job_name
        self._cloud_logger = (cloud_logger or _writer.writer_of(job_name)) if logging_enabled else None
        # The journal reads a tensor on its own thread; another logger needs a number.
        self._take_step = step_number if cloud_logger else freeze

    def _write(self, key: str, at: datetime | None, **fields: Any) -> None:
        if self._cloud_logger is not None:
            with harmless("record an entry"):
                if "step_count" in fields:
                    fields["step_count"] = self._take_step(fields["step_count"])
                seconds = round(time.time(), 6) if at is None else at.timestamp()
                self._cloud_logger.write_cloud_logging_entry({"job_name": self.job_name, **fields, key: seconds})

    def _write_checkpoint(
        self, kind: str, step: int, directory: str, seconds: float, timers: dict[str, float | None], **fields: Any
    ) -> None:
        if self._cloud_logger is None:
            return
        with harmless("record a checkpoint"):
            if seconds <= 0:
                warn_once(f"empty {kind}", f"the {kind} of step {step} took {seconds} s, and is ignored")
                return
            fields |= {name: None if value is None else float(value) for name, value in timers.items()}
            head = {"job_name": self.job_name, "event_type": kind, "step": self._take_step(step)}
            self._cloud_logger.write_cloud_logging_entry(head | {"directory": str(directory)} | fields)

    def flush(self, timeout_s: float | None = None) -> bool:
        """Waits until the entries are written and sent, by default for a few seconds at most. False if they are not."""
        if self._cloud_logger is None:
            return True
        with harmless("flush the entries"):
            return self._cloud_logger.flush(timeout_s=timeout_s)
        return False

    def record_step_start_time(self, step: int, start_time: datetime | None = None) -> None:
        self._write("step_start_time", start_time, step_count=step)

    def record_checkpoint_progress(self, step: int, checkpoint_start_time: datetime) -> None:
        """Does nothing, as in the library before 0.3.0, which dropped it."""

    def record_checkpoint_save_stats(
        self,
        *,
        step: int,
        directory: str,
        checkpoint_manager_blocking_start_time: float,
        checkpoint_manager_blocking_duration_secs: float,
        synchronous: bool = False,
        wait_for_prev_start_time: float | None = None,
        wait_for_prev_duration_secs: float = 0.0,
        get_old_steps_start_time: float | None = None,
        get_old_steps_duration_secs: float = 0.0,
        checkpointer_blocking_start_time: float | None = None,
        checkpointer_blocking_duration_secs: float = 0.0,
    ) -> None:
        """Records a save as Orbax would. Times are Unix seconds, and the checkpoint manager's span is the badput."""
        timers = {
            "checkpoint_manager_blocking_start_time": checkpoint_manager_blocking_start_time,
            "checkpoint_manager_blocking_duration_secs": checkpoint_manager_blocking_duration_secs,
            "wait_for_prev_start_time": wait_for_prev_start_time,
            "wait_for_prev_duration_secs": wait_for_prev_duration_secs,
            "get_old_steps_start_time": get_old_steps_start_time,
            "get_old_steps_duration_secs": get_old_steps_duration_secs,
            "checkpointer_blocking_start_time": checkpointer_blocking_start_time,
            "checkpointer_blocking_duration_secs": checkpointer_blocking_duration_secs,
        }
        seconds = checkpoint_manager_blocking_duration_secs
        self._write_checkpoint("save", step, directory, seconds, timers, synchronous=bool(synchronous))

    def record_checkpoint_restore_stats(
        self,
        *,
        step: int,
        directory: str,
        checkpoint_manager_start_time: float,
        checkpoint_manager_duration_secs: float,
        checkpointer_duration_secs: float | None = None,
        broadcast_duration_secs: float | None = None,
    ) -> None:
        """Records a restore in the same way."""
        seconds = checkpoint_manager_duration_secs
        timers = {
            "checkpoint_manager_start_time": checkpoint_manager_start_time,
            "checkpoint_manager_duration_secs": seconds,
            "checkpointer_start_time": checkpoint_manager_start_time,
            "checkpointer_duration_secs": seconds if checkpointer_duration_secs is None else checkpointer_duration_secs,
            "broadcast_duration_secs": broadcast_duration_secs,
        }
        self._write_checkpoint("restore", step, directory, seconds, timers)

    def record_job_start_time(self, start_time: datetime | None = None) -> None:
        self._write("job_start_time", start_time)

    def record_job_end_time(self, end_time: datetime | None = None) -> None:
        self._write("job_end_time", end_time)

    def record_tpu_init_start_time(self, start_time: datetime | None = None) -> None:
        self._write("tpu_init_start_time", start_time)

    def record_tpu_init_end_time(self, end_time: datetime | None = None) -> None:
        self._write("tpu_init_end_time", end_time)

    def record_training_preparation_start_time(self, start_time: datetime | None = None) -> None:
        self._write("training_prep_start_time", start_time)

    def record_training_preparation_end_time(self, end_time: datetime | None = None) -> None:
        self._write("training_prep_end_time", end_time)

    def record_data_loading_start_time(self, start_time: datetime | None = None) -> None:
        self._write("data_loading_start_time", start_time)

    def record_data_loading_end_time(self, end_time: datetime | None = None) -> None:
        self._write("data_loading_end_time", end_time)

    def record_custom_badput_event_start_time(
        self, start_time: datetime | None = None, custom_badput_event_type: str = "unknown"
    ) -> None:
        name = _environment.text(custom_badput_event_type)
        self._write("custom_badput_event_start_time", start_time, custom_badput_event_type=name)

    def record_custom_badput_event_end_time(
        self, end_time: datetime | None = None, custom_badput_event_type: str = "unknown"
    ) -> None:
        name = _environment.text(custom_badput_event_type)
        self._write("custom_badput_event_end_time", end_time, custom_badput_event_type=name)


# The ledger's categories in each of the library's types. It has none for a stall or the queue.
_CATEGORIES = {
    BadputType.TPU_INITIALIZATION: ["accelerator_init"],
    BadputType.TRAINING_PREP: ["training_prep"],
    BadputType.PROGRAM_STARTUP: ["program_startup"],
    BadputType.DATA_LOADING_SYNC: ["data_loading"],
    BadputType.UNPRODUCTIVE_CHECKPOINT_SAVE_TIME: ["checkpoint_save"],
    BadputType.UNPRODUCTIVE_CHECKPOINT_RESTORE_TIME: ["checkpoint_restore"],
    BadputType.WASTED_PROGRESS_FROM_DISRUPTION: ["lost_progress"],
    BadputType.INFRASTRUCTURE_RECOVERY_FROM_DISRUPTION: ["recovery", "queue"],
    BadputType.OTHER: ["other", "stall"],
}
_ELASTIC_CATEGORIES = {
    BadputType.ELASTIC_SLICE_DOWN: "elastic_slice_down",
    BadputType.ELASTIC_SCALE_UP: "elastic_scale_up",
    BadputType.ELASTIC_REINITIALIZATION: "elastic_reinit",
}

Figures = dict[str, Any]
"""A job as `chiphours report` prints it."""


def _deviations(job: Figures) -> dict[int, float]:
    ideal = job["ideal_step_seconds"]
    return {record["step"]: abs(record["seconds"] - ideal) for record in job.get("steps", [])} if ideal else {}


def _step_flags(ideal_step_time: float | None) -> list[str]:
    return ["--steps", *([f"--ideal-step-time={ideal_step_time:.9f}s"] if ideal_step_time else [])]


class GoodputCalculator:
    """Asks `chiphours report` about the job's files and its events on the server, or about a `cloud_logger`'s entries.

    Methods raise ValueError if there is nothing to account for.
    """

    _elastic = False

    def __init__(
        self,
        job_name: str,
        logger_name: str,
        cloud_logger: _entries.EntryReader | None = None,
        using_pathways: bool = False,
        max_logs_retention_period: timedelta | None = None,
        gcs_path: str | None = None,
        cache_dir: str = "/tmp",
        *,
        min_step_time: float = 1.0,
        read_overlap_seconds: float = DEFAULT_READ_OVERLAP_SECONDS,
        read_lag_seconds: float = DEFAULT_READ_LAG_SECONDS,
    ) -> None:
        self.job_name, self.using_pathways = job_name, using_pathways
        self._cloud_logger = cloud_logger
        self._latest: Figures | None = None
        if gcs_path:
            _entries.notice_google_cloud()

    def _report(self, flags: list[str]) -> Figures:
        job = _entries.report(self.job_name, self._cloud_logger, flags)
        if not job["total_seconds"] and not job["excluded_seconds"]:
            raise ValueError(f"{self.job_name} has no time to account for")
        return job

    def _badput(self, job: Figures, scale: float) -> UnproductiveTimeDict:
        seconds = job["seconds"]
        badput: UnproductiveTimeDict = {
            kind: scale * sum(seconds[name] for name in names) for kind, names in _CATEGORIES.items()
        }
        badput[BadputType.DATA_LOADING_ASYNC] = scale * job["async_data_loading_seconds"]
        badput[BadputType.CUSTOM_BADPUT_EVENTS] = {
            name.upper(): scale * length for name, length in job["custom_seconds"].items()
        }
        for kind, name in _ELASTIC_CATEGORIES.items():
            if self._elastic or seconds[name]:
                badput[kind] = scale * seconds[name]
        return badput

    def _summary(self, job: Figures, with_breakdown: bool) -> tuple[float, UnproductiveTimeDict, int]:
        total = job["total_seconds"]
        breakdown = self._badput(job, 100 / total) if with_breakdown and total else {}
        return float(job["goodput_percent"] or 0), breakdown, job["max_productive_step"] or 0

    def _slice_efficiency(self, job: Figures) -> dict[str, float]:
        names = ("stepping_slice_efficiency", "available_slice_efficiency")
        return {name: float(job[name]) for name in names if self._elastic and job[name] is not None}

    def _window(self, start: datetime, end: datetime) -> Figures:
        if start is None or end is None or start.timestamp() >= end.timestamp():
            raise ValueError("an interval needs a start, and an end after it")
        return self._report([f"--from={_entries.unix(start)}", f"--to={_entries.unix(end)}"])

    def sync_to_gcs(self) -> None:
        """There is no cache to copy."""
        _entries.notice_google_cloud()

    def has_job_end_entry(self) -> bool:
        """Whether the last `get_job_goodput` found the job over. An end that a new attempt follows is none."""
        return bool(self._latest and self._latest["finished"])

    def get_job_goodput(
        self, include_badput_breakdown: bool = False, configured_ideal_step_time: float | None = None
    ) -> tuple[float, UnproductiveTimeDict, int]:
        """Goodput and badput in percent, and the highest productive step."""
        self._latest = self._report(_step_flags(configured_ideal_step_time))
        return self._summary(self._latest, include_badput_breakdown)

    def get_job_goodput_interval(
        self, interval_start: datetime, interval_end: datetime
    ) -> tuple[float, UnproductiveTimeDict, int, float, int]:
        """The same for a window, with its seconds and its disruptions."""
        job = self._window(interval_start, interval_end)
        return *self._summary(job, with_breakdown=True), float(job["total_seconds"]), job["disruptions"]

    def get_job_goodput_with_exclusions(
        self,
        exclusion_intervals: list[tuple[datetime, datetime]],
        include_badput_breakdown: bool = False,
        configured_ideal_step_time: float | None = None,
    ) -> tuple[float, UnproductiveTimeDict, int, float]:
        """The same without some stretches of time, and the seconds that were left out."""
        flags = []
        for start, end in exclusion_intervals:
            if start.timestamp() < end.timestamp():
                flags.append(f"--exclude={_entries.unix(start)}/{_entries.unix(end)}")
            else:
                warn_once("exclusion", f"the exclusion from {start} to {end} has no length, and is ignored")
        job = self._report(flags)
        return *self._summary(job, include_badput_breakdown), float(job["excluded_seconds"])

    def get_step_deviation(self, configured_ideal_step_time: float | None = None) -> dict[int, float]:
        """Each step's distance from the ideal step time, in seconds."""
        deviations = _deviations(self._report(_step_flags(configured_ideal_step_time)))
        if not deviations:
            raise ValueError(f"{self.job_name} has not finished a step")
        return deviations

    def get_job_goodput_details(self) -> WorkloadMetricDetails:
        """What the last `get_job_goodput` found, in seconds. It is empty before the first."""
        job = self._latest
        details: Any = {
            "goodput_time": {GoodputType.TOTAL: float(job["seconds"]["productive"])} if job else {},
            "badput_time": self._badput(job, 1.0) if job else {},
            "max_productive_step": (job and job["max_productive_step"]) or 0,
            "total_elapsed_time": float(job["total_seconds"] if job else 0),
            "disruption_count": job["disruptions"] if job else 0,
            "step_time_deviation": _deviations(job) if job else {},
            "ideal_step_time": float((job and job["ideal_step_seconds"]) or 0),
            "total_excluded_time": 0.0,
        } | (self._slice_efficiency(job) if job else {})
        return cast(WorkloadMetricDetails, details)

    def get_interval_metric_details(
        self, interval_start: datetime, interval_end: datetime
    ) -> IntervalWorkloadMetricDetails:
        """A window in percent. It is empty where the job has no time."""
        size = int(round(interval_end.timestamp() - interval_start.timestamp(), 6))
        details: Any = {"interval_goodput": {}, "interval_badput": {}, "interval_size": size}
        with suppress(ValueError):
            job = self._window(interval_start, interval_end)
            percent, details["interval_badput"], _ = self._summary(job, with_breakdown=True)
            details |= {"interval_goodput": {GoodputType.TOTAL: percent}} | self._slice_efficiency(job)
        return cast(IntervalWorkloadMetricDetails, details)
