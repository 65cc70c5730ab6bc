"""The public modules of ml-goodput-measurement, on chiphours. `from chiphours.compat import goodput` is the change."""

from chiphours.compat import (
    checkpoint_badput_calculator,
    exclusion_utils,
    gcp_metrics,
    goodput,
    goodput_cache,
    goodput_elastic,
    goodput_exclusion,
    goodput_utils,
    monitoring,
    monitoring_elastic,
    step_clock,
)

__all__ = [
    "checkpoint_badput_calculator",
    "exclusion_utils",
    "gcp_metrics",
    "goodput",
    "goodput_cache",
    "goodput_elastic",
    "goodput_exclusion",
    "goodput_utils",
    "monitoring",
    "monitoring_elastic",
    "step_clock",
]
