"""Records where a training job's time goes, for `chiphours report` and `chiphours serve`.

with chiphours.Job("llama-8b") as job:
    for step in range(first, last):
        job.step(step)
        ...
"""

from chiphours._job import Job
from chiphours._statistics import timed

__all__ = ["Job", "timed"]
