"""A loop that calls ml-goodput-measurement as MaxText does, and stops cleanly when JAX tells it of a SIGTERM."""

import os
import signal
import time

import jax
from jax.experimental import multihost_utils
from ml_goodput_measurement import goodput

jax.distributed.initialize("127.0.0.1:29600", num_processes=1, process_id=0)
recorder = goodput.GoodputRecorder("preempted", "goodput_preempted", jax.process_index() == 0)
recorder.record_job_start_time()
for step in range(1000):
    recorder.record_step_start_time(step)
    time.sleep(0.05)
    if step == 10:
        os.kill(os.getpid(), signal.SIGTERM)
    if multihost_utils.reached_preemption_sync_point(step):
        break
recorder.record_job_end_time()
