"""The shapes of results and of flags, for type checkers. At run time they are plain dictionaries.

The manual says what each field means. None is "not known", and instants are RFC 3339 text in UTC.
"""

import os
from collections.abc import Mapping, Sequence
from datetime import date, timedelta, tzinfo
from typing import Any, TypedDict

Path = str | os.PathLike[str]
Time = str | float | date
"""Also a datetime, which is in local time if it has no zone."""
Duration = str | float | timedelta
"""A number is in seconds."""
Row = dict[str, Any]


class Failure(TypedDict):
    kind: str
    ranks: list[int]
    nodes: list[str]
    file: str
    line: int
    summary: str
    retry: str
    next: str
    lost_seconds: float | None
    lost_accelerator_hours: float | None
    evidence: list[Row]


class DiagnosedFailure(Failure):
    job: str | None
    attempt: int | None
    at: str | None
    last_step: int | None


class Attempt(TypedDict):
    attempt: int
    start: str | None
    end: str | None
    first_step: int | None
    last_step: int | None
    accelerators: int | None
    clean_end: bool
    rerun: bool
    cause: str | None
    file: str
    line: int
    failure: Failure | None


class _SometimesPresent(TypedDict, total=False):
    id: str
    undated: bool
    hung: bool
    workers: Row
    steps: list[Row]


class JobFigures(_SometimesPresent):
    job: str
    labels: dict[str, str]
    start: str | None
    end: str | None
    finished: bool
    state: str
    cause: str | None
    last_event_at: str | None
    total_seconds: float
    excluded_seconds: float
    goodput_percent: float | None
    effective_goodput_percent: float | None
    scheduling_goodput_percent: float | None
    runtime_goodput_percent: float | None
    seconds: dict[str, float]
    custom_seconds: dict[str, float]
    async_data_loading_seconds: float
    pace: Row
    effective_seconds: float | None
    diverged_at_step: int | None
    at_stake: Row | None
    accelerators: int | None
    card_share: float | None
    total_accelerator_hours: float | None
    accelerator_hours: dict[str, float] | None
    effective_accelerator_hours: float | None
    recovery_accelerators: str | None
    total_cost: float | None
    cost: dict[str, float] | None
    disruptions: int
    steps_redone: int | None
    steps_redone_is_lower_bound: bool
    steps_unsaved: int | None
    productive_steps: int | None
    max_productive_step: int | None
    ideal_step_seconds: float | None
    max_step_deviation_seconds: float | None
    mean_step_deviation_seconds: float | None
    stepping_slice_efficiency: float | None
    available_slice_efficiency: float | None
    throughput: Row
    supervision: Row | None
    attempts: list[Attempt]
    disruption_details: list[Row]
    checkpoints: list[Row]
    advice: list[Row]
    sources: list[Row]
    warnings: list[str]


class Change(TypedDict):
    before: float | None
    after: float | None
    change_percent: float | None
    noise: float | None
    noise_percent: float | None
    verdict: str | None


class ComparedRun(TypedDict):
    after: Row
    verdict: str
    regression_percent: float | None
    passed: bool | None
    work: Row
    seconds: dict[str, Change]
    accelerator_hours: dict[str, Change] | None
    cost: Change | None
    categories: list[Row]
    step_seconds: Change
    goodput_percent: Change
    effective_goodput_percent: Change
    mean_seconds_between_failures: Change
    mean_seconds_to_recover: Change
    tokens_per_second: Change
    tflops_per_accelerator: Change
    mfu_percent: Change


class FleetFigures(TypedDict):
    jobs: int
    uncounted_jobs: int
    capacity_accelerator_hours: float | None
    down_accelerator_hours: float | None
    down_node_hours: float | None
    idle_accelerator_hours: float | None
    allocated_accelerator_hours: float
    ended_accelerator_hours: dict[str, float]
    logged_accelerator_hours: float
    productive_accelerator_hours: float | None
    effective_accelerator_hours: float | None
    lost_accelerator_hours: dict[str, float]
    sampled_accelerator_hours: float
    allocated_idle_accelerator_hours: float | None
    allocated_percent: float | None
    logged_percent: float | None
    goodput_percent: float | None
    effective_goodput_percent: float | None
    allocated_cost: float | None
    idle_cost: float | None
    lost_cost: float | None
    allocated_idle_cost: float | None
    unpriced_accelerator_hours: float


class FleetGroup(FleetFigures):
    key: dict[str, str]
    previous: Row | None


class _Reading(TypedDict, total=False):
    date_order: str
    profile: Path | Sequence[Path]
    step_column: str
    time_column: str
    timezone: str | tzinfo


class _ReadingJobs(_Reading, total=False):
    job: str
    one_job: bool


class _Period(TypedDict, total=False):
    from_: Time
    to: Time


class _Accounting(TypedDict, total=False):
    blocking_data_loading: bool
    stall_after: Duration


class _Priced(TypedDict, total=False):
    price: float | str | Mapping[str, float]


class _Ledger(_Accounting, total=False):
    accelerators: int
    peak_tflops: float


class _View(_Ledger, _Period, total=False):
    at: Time
    exclude: str | Sequence[str | tuple[Time, Time]]
    ideal_step_time: Duration
    mtbf: Duration


class JobQuery(_View, total=False):
    price: float


class ReportFlags(_ReadingJobs, _View, _Priced, total=False):
    month: str
    min_goodput: float
    min_effective_goodput: float
    steps: bool
    workers: bool


class DiagnoseFlags(_ReadingJobs, _Accounting, total=False):
    accelerators: int
    prometheus: str


class CompareFlags(_ReadingJobs, _Ledger, _Priced, total=False):
    max_regression: float | str


class _Review(_Period, _Priced, total=False):
    by: str | Sequence[str]
    month: str
    capacity: int


class FleetFlags(_Reading, _Review, _Accounting, total=False):
    with_label: str | Mapping[str, str]
    prometheus: str


class FleetQuery(_Review, total=False):
    label: str | Mapping[str, str]
    timezone: str | tzinfo
