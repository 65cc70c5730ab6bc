"""The library's client for Cloud Monitoring. Prometheus takes its place, so nothing is sent."""

from datetime import datetime, timezone
from enum import Enum
from types import SimpleNamespace
from typing import Any

from chiphours.compat import _entries
from chiphours.compat._entries import logger as logger


class ValueType(Enum):
    BOOL = "bool_value"
    INT = "int64_value"
    DOUBLE = "double_value"
    STRING = "string_value"
    DISTRIBUTION = "distribution_value"


class GCPMetrics:
    def __init__(self, project_id: str) -> None:
        self.project_id = project_id
        self.project_name = f"projects/{project_id}"

    def create_time_series(
        self,
        metric_type: str,
        value: Any,
        value_type: ValueType,
        metric_labels: dict[str, str],
        resource_type: str,
        resource_labels: dict[str, str],
        seconds: int,
        nanos: int,
    ) -> SimpleNamespace:
        """Returns a plain object with the fields that the library sets in Google's `TimeSeries`."""
        point = SimpleNamespace(
            interval=SimpleNamespace(end_time=datetime.fromtimestamp(seconds + nanos / 1e9, timezone.utc)),
            value=SimpleNamespace(**{value_type.value: value}),
        )
        return SimpleNamespace(
            metric=SimpleNamespace(type=metric_type, labels=dict(metric_labels or {})),
            resource=SimpleNamespace(type=resource_type, labels=dict(resource_labels)),
            points=[point],
        )

    def send_metrics(self, metrics: list[dict[str, Any]], context: dict[str, Any] | None = None) -> None:
        _entries.notice_google_cloud()
