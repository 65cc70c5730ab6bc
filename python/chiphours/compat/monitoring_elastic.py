"""The library's monitor for jobs whose slices come and go."""

from datetime import timedelta

from chiphours.compat.goodput import DEFAULT_READ_LAG_SECONDS, DEFAULT_READ_OVERLAP_SECONDS
from chiphours.compat.goodput_elastic import ElasticGoodputCalculator
from chiphours.compat.goodput_utils import GCPOptions as GCPOptions
from chiphours.compat.monitoring import GoodputMonitor


class ElasticGoodputMonitor(GoodputMonitor):
    """Also writes the elastic badput types. Slice efficiency is among the metrics of `chiphours serve`."""

    _calculator_type = ElasticGoodputCalculator

    def __init__(
        self,
        job_name: str,
        logger_name: str,
        tensorboard_dir: str,
        upload_interval: int,
        monitoring_enabled: bool = False,
        include_badput_breakdown: bool = False,
        include_step_deviation: bool = False,
        include_slice_efficiency: bool = False,
        configured_ideal_step_time: float | None = None,
        step_deviation_interval_seconds: int = 10,
        gcp_options: GCPOptions = GCPOptions(),  # noqa: B008
        skip_final_flush: bool = False,
        final_flush_timeout_seconds: float | None = 10,
        gcs_sync_interval_seconds: int = 3600,
        cache_dir: str = "/tmp",
        max_logs_retention_period: timedelta | None = None,
        read_overlap_seconds: float = DEFAULT_READ_OVERLAP_SECONDS,
        read_lag_seconds: float = DEFAULT_READ_LAG_SECONDS,
    ) -> None:
        super().__init__(
            job_name,
            logger_name,
            tensorboard_dir,
            upload_interval,
            monitoring_enabled,
            include_badput_breakdown=include_badput_breakdown,
            include_step_deviation=include_step_deviation,
            configured_ideal_step_time=configured_ideal_step_time,
            step_deviation_interval_seconds=step_deviation_interval_seconds,
            gcp_options=gcp_options,
            skip_final_flush=skip_final_flush,
            final_flush_timeout_seconds=final_flush_timeout_seconds,
        )
