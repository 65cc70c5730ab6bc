"""JAX with Orbax v1, whose saves take longer than its steps. Arguments: a recorder, a kind of save, how often.

The recorder is `job`, `drop-in`, or `entries` for a file with nothing but what the library and Orbax would log.
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import jax
from orbax.checkpoint import v1 as ocp

import chiphours
from chiphours.compat import goodput
from chiphours.integrations.orbax import CheckpointLogger
from stopwatch import Stopwatch


def write(entry):
    with Path("entries.jsonl").open("a") as file:
        print(json.dumps(entry | {"job_name": "orbax-v1"}), file=file)


way, kind, every = sys.argv[1], sys.argv[2], int(sys.argv[3])
weights = {name: jax.random.normal(jax.random.key(0), (3072, 3072)).block_until_ready() for name in "abc"}
watch = Stopwatch(Path(), -1)
if way == "job":
    logger, job = CheckpointLogger(), chiphours.Job("orbax-v1")
    mark_step, end = job.step, job.close
else:
    logger = SimpleNamespace(log_entry=write, write_cloud_logging_entry=write) if way == "entries" else None
    recorder = goodput.GoodputRecorder("orbax-v1", "log", True, logger)
    recorder.record_job_start_time()
    mark_step, end = recorder.record_step_start_time, recorder.record_job_end_time
watch.mark()
policy = ocp.training.save_decision_policies.FixedIntervalPolicy(1)
latest = ocp.training.preservation_policies.LatestN(1)
folder = Path("checkpoints").absolute()
with ocp.training.Checkpointer(folder, save_decision_policy=policy, preservation_policy=latest, logger=logger) as saver:
    for step in range(6 * every):
        mark_step(step)
        watch.start()
        time.sleep(0.1)  # the device's work, which takes no core from the save
        watch.lap("step", step)
        if step % every == every - 1:
            (saver.save if kind == "blocking" else saver.save_async)(step, weights)
            watch.lap("save", step)
watch.lap("save", step)
watch.mark()
end()
