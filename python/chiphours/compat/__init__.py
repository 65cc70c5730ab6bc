"""The public modules of ml-goodput-measurement, on chiphours. `from chiphours.compat import goodput` is the change."""

from chiphours.compat import (
    checkpoint_badput_calculator,
    goodput,
    goodput_elastic,
    goodput_utils,
    monitoring,
    monitoring_elastic,
)

__all__ = [
    "checkpoint_badput_calculator",
    "goodput",
    "goodput_elastic",
    "goodput_utils",
    "monitoring",
    "monitoring_elastic",
]
