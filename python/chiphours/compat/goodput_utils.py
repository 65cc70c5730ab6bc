"""The library's enums, result types and helpers for lists of step times."""

import statistics
from dataclasses import dataclass, field
from datetime import datetime, timezone
from enum import Enum
from operator import itemgetter
from typing import Any, TypedDict


@dataclass
class GCPOptions:
    """Accepted, but nothing is sent to Google Cloud."""

    project_id: str | None = None
    location: str | None = None
    replica_id: str = "0"
    acc_type: str | None = None
    cluster_name: str | None = None
    enable_gcp_goodput_metrics: bool = True
    enable_gcp_step_deviation_metrics: bool = True


class MetricType(Enum):
    GOODPUT_TIME = "goodput_time"
    BADPUT_TIME = "badput_time"
    MAX_PRODUCTIVE_STEP = "max_productive_step"
    TOTAL_ELAPSED_TIME = "total_elapsed_time"
    DISRUPTION_COUNT = "disruption_count"
    STEP_TIME_DEVIATION = "step_time_deviation"
    IDEAL_STEP_TIME = "ideal_step_time"
    TOTAL_EXCLUDED_TIME = "total_excluded_time"


class IntervalMetricType(Enum):
    INTERVAL_GOODPUT = "interval_goodput"
    INTERVAL_BADPUT = "interval_badput"
    INTERVAL_SIZE = "interval_size"


class GoodputType(Enum):
    TOTAL = 1


class BadputType(Enum):
    TPU_INITIALIZATION = 1
    TRAINING_PREP = 2
    PROGRAM_STARTUP = 3
    DATA_LOADING_SYNC = 4
    DATA_LOADING_ASYNC = 5
    UNPRODUCTIVE_CHECKPOINT_SAVE_TIME = 6
    UNPRODUCTIVE_CHECKPOINT_RESTORE_TIME = 7
    WASTED_PROGRESS_FROM_DISRUPTION = 8
    INFRASTRUCTURE_RECOVERY_FROM_DISRUPTION = 9
    CUSTOM_BADPUT_EVENTS = 10
    OTHER = 11
    ELASTIC_SLICE_DOWN = 12
    ELASTIC_SCALE_UP = 13
    ELASTIC_REINITIALIZATION = 14


class RestartType(Enum):
    INFRA_RESTART = "infra_restart"
    ELASTIC_SLICE_DOWN = "elastic_slice_down"
    ELASTIC_SCALE_UP = "elastic_scale_up"


class MonitoringWindowType(Enum):
    CUMULATIVE = "cumulative"
    INTERVAL = "interval"


ACTIVITY_EXCLUSION_LIST = [BadputType.DATA_LOADING_ASYNC.name]
"""The badput types that overlap productive time, and are no part of the total."""

MACHINE_TYPE_TO_ACCELERATOR_TYPE_MAPPING = {
    "tpu7x": "TPU-7x",
    "ct6e": "TPU-v6e",
    "ct5p": "TPU-v5p",
    **dict.fromkeys(["ct5lp", "ct5l"], "TPU-v5e"),
    "ct4p": "TPU-v4p",
    **dict.fromkeys(["ct3p", "ct3"], "TPU-v3"),
    "tpu-v2": "TPU-v2",
    "tpu": "TPU",
    **dict.fromkeys(["a3-edgegpu", "a3-highgpu", "a3-megagpu"], "NVIDIA-H100"),
    "a3-ultragpu": "NVIDIA-H200",
    "a4-highgpu": "NVIDIA-B200",
    "a4x-highgpu": "NVIDIA-GB200",
    "a4x-maxgpu": "NVIDIA-GB300",
    "a5x-highgpu": "NVIDIA-VR200",
    "a2": "NVIDIA-A100",
    "gpu": "GPU",
}
"""The accelerators of Google Cloud's machine types."""

UnproductiveTimeDict = dict[BadputType, Any]
"""Each value is a number, but that of CUSTOM_BADPUT_EVENTS is a number for each name."""


class WorkloadMetricDetails(TypedDict):
    goodput_time: dict[GoodputType, float]
    badput_time: UnproductiveTimeDict
    max_productive_step: int
    total_elapsed_time: float
    disruption_count: int
    step_time_deviation: dict[int, float]
    ideal_step_time: float
    total_excluded_time: float


class IntervalWorkloadMetricDetails(TypedDict):
    interval_goodput: dict[GoodputType, float]
    interval_badput: UnproductiveTimeDict
    interval_size: int


class _SliceEfficiency(TypedDict, total=False):
    stepping_slice_efficiency: float
    available_slice_efficiency: float


class ElasticWorkloadMetricDetails(WorkloadMetricDetails, _SliceEfficiency):
    pass


class ElasticIntervalWorkloadMetricDetails(IntervalWorkloadMetricDetails, _SliceEfficiency):
    pass


@dataclass
class GoodputInfo:
    total_productive_time: float = 0.0
    total_elapsed_time: float = 0.0
    total_unproductive_time: UnproductiveTimeDict | None = None
    max_productive_step: int = 0
    last_recorded_step: int = 0
    last_updated_timestamp: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    number_of_disruptions: int = 0
    total_excluded_time: float = 0.0

    def __post_init__(self) -> None:
        self.total_unproductive_time = self.total_unproductive_time or {}


@dataclass
class StepInfo:
    ideal_step_time: float
    step_deviations: dict[int, float]


# The functions below are for callers' own lists, and keep the library's rules. No ledger figure comes from them.

_RECENT_STEPS = 100


def compute_percentile(values: list[float], percentile: float) -> float:
    """Interpolates between neighbours; 0 for no values."""
    ordered = sorted(values) or [0.0]
    below, fraction = divmod((len(ordered) - 1) * percentile / 100, 1)
    pair = ordered[int(below) : int(below) + 2]
    return pair[0] + fraction * (pair[-1] - pair[0])


def compute_step_deviation_from_baseline(
    step_time_deviation: dict[int, float],
    mode: MonitoringWindowType = MonitoringWindowType.CUMULATIVE,
    recent_window_size: int = _RECENT_STEPS,
    baseline_window_size: int = 1000,
    spike_percentile: int = 90,
) -> float:
    """The mean of a short job; else a percentile of the recent steps, less the median of a full baseline."""
    sizes = list(map(abs, step_time_deviation.values()))
    if len(sizes) < _RECENT_STEPS:
        return statistics.fmean(sizes or [0.0])
    spike = compute_percentile(sizes[-recent_window_size:], spike_percentile)
    baseline = sizes[:-recent_window_size][-baseline_window_size:]
    has_baseline = (
        MonitoringWindowType(mode) is MonitoringWindowType.CUMULATIVE and len(baseline) == baseline_window_size
    )
    return spike - compute_percentile(baseline, 50) if has_baseline else spike


def get_anomalous_and_normal_step_times(step_times: list[Any]) -> tuple[list[Any], list[Any]]:
    """Splits them at the median plus three median absolute deviations."""
    middle = compute_percentile(step_times, 50)
    limit = middle + 3 * compute_percentile([abs(t - middle) for t in step_times], 50)
    return [t for t in step_times if t > limit], [t for t in step_times if t <= limit]


def compute_baseline_step_time(step_times: list[float]) -> float:
    """The lower median; 0 for no times."""
    return statistics.median_low(step_times or [0.0])


def compute_ideal_step_time(step_times: list[float], min_step_time: float = 1.0) -> float | None:
    """The mean of the normal times, of those that are long enough."""
    _, normal = get_anomalous_and_normal_step_times([t for t in step_times if t >= min_step_time])
    return statistics.fmean(normal) if normal else None


def get_extra_time_from_anomalous_steps(step_times: list[Any]) -> float:
    slow, normal = get_anomalous_and_normal_step_times(step_times)
    usual = statistics.fmean(normal or [0.0])
    return float(sum(t - usual for t in slow))


def get_timestamp_from_log_entry(entry: dict[str, Any]) -> datetime | None:
    """The entry's earliest time. Null times and durations are passed over."""
    values = [value for key, value in entry.items() if key.endswith(("_time", "_timestamp", "_at"))]
    numbers = [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
    try:
        return datetime.fromtimestamp(min(numbers), timezone.utc)
    except (ValueError, OverflowError, OSError):
        return None


def sort_chronologically(entries: list[Any]) -> list[Any]:
    """An entry with no time stays after the one before it."""
    at = datetime.min.replace(tzinfo=timezone.utc)
    dated = []
    for entry in entries:
        if isinstance(entry, dict):
            at = get_timestamp_from_log_entry(entry) or at
        dated.append((at, entry))
    return [entry for _, entry in sorted(dated, key=itemgetter(0))]


# Google Cloud's metadata server is never asked. These answer as the library does where there is none.


def get_gcp_metadata(category: str, attribute: str, timeout: float = 5, retries: int = 3) -> None:
    return None


def get_gcp_project_id() -> str | None:
    return None


def get_node_zone() -> str | None:
    return None


def get_accelerator_type() -> str:
    return "UNKNOWN"


def get_cluster_name() -> str | None:
    return None
