"""Makes goodput.jsonl: a small JAX run on the CPU that is killed once and preempted once.

    pip install jax optax orbax-checkpoint ml-goodput-measurement==0.2.3
    python train.py goodput.jsonl

The entries come from the real ml-goodput-measurement recorder and from Orbax.
Both write to a file in place of Cloud Logging, so nothing contacts a cloud.
"""

import json
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

JOB = "mlp-demo"
STEPS = 300
SAVE_EVERY = 50
EVAL_EVERY = 100
WIDTH = 1024
BATCH = 1024


class FileLogger:
    """Serves as the recorder's cloud_logger and as Orbax's logger."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write_cloud_logging_entry(self, entry: dict[str, Any]) -> None:
        with self.path.open("a") as log:
            log.write(json.dumps(entry) + "\n")

    def log_entry(self, entry: dict[str, Any]) -> None:
        self.write_cloud_logging_entry({**entry, "job_name": JOB})

    def flush(self) -> None:
        pass


def train(log: Path, checkpoints: Path) -> None:
    """Runs one attempt, printing each step's number as it starts."""
    from ml_goodput_measurement import goodput

    logger = FileLogger(log)
    recorder = goodput.GoodputRecorder(JOB, "goodput", logging_enabled=True, cloud_logger=logger)
    recorder.record_job_start_time()
    preempted = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: preempted.set())

    recorder.record_tpu_init_start_time()
    import jax
    import optax
    import orbax.checkpoint as ocp

    jax.devices()
    recorder.record_tpu_init_end_time()

    class Manager(ocp.CheckpointManager):
        """Takes SIGTERM for the preemption notice that a cluster would give."""

        def reached_preemption(self, step: int) -> bool:
            return preempted.is_set()

    recorder.record_training_preparation_start_time()
    layers = [jax.random.normal(key, (WIDTH, WIDTH)) / WIDTH**0.5 for key in jax.random.split(jax.random.key(0), 6)]
    optimizer = optax.adam(1e-4)
    state = {"layers": layers, "optimizer": optimizer.init(layers)}
    options = ocp.CheckpointManagerOptions(max_to_keep=2, enable_async_checkpointing=False)
    manager = Manager(checkpoints, options=options, logger=logger)
    saved = manager.latest_step()
    if saved is not None:
        state = manager.restore(saved, args=ocp.args.StandardRestore(state))
    recorder.record_training_preparation_end_time()

    def loss(layers: Any, batch: Any) -> Any:
        hidden = batch
        for weights in layers:
            hidden = jax.nn.gelu(hidden @ weights)
        return ((hidden - batch) ** 2).mean()

    @jax.jit
    def update(state: Any, batch: Any) -> Any:
        changes, moments = optimizer.update(jax.grad(loss)(state["layers"], batch), state["optimizer"])
        return {"layers": optax.apply_updates(state["layers"], changes), "optimizer": moments}

    def load(seed: int) -> Any:
        return jax.random.normal(jax.random.key(seed), (BATCH, WIDTH)).block_until_ready()

    for step in range(0 if saved is None else saved + 1, STEPS):
        recorder.record_data_loading_start_time()
        batch = load(step)
        recorder.record_data_loading_end_time()
        recorder.record_step_start_time(step)
        print(step, flush=True)
        state = jax.block_until_ready(update(state, batch))
        stopping = preempted.is_set()
        if stopping or (step + 1) % SAVE_EVERY == 0:
            manager.save(step, args=ocp.args.StandardSave(state), force=True)
        if stopping:
            break
        if (step + 1) % EVAL_EVERY == 0:
            recorder.record_custom_badput_event_start_time(custom_badput_event_type="eval")
            for seed in range(STEPS, STEPS + 12):
                loss(state["layers"], load(seed)).block_until_ready()
            recorder.record_custom_badput_event_end_time(custom_badput_event_type="eval")
    recorder.record_job_end_time()


def supervise(log: Path) -> None:
    """Plays the cluster: kills the first attempt, preempts the second, and restarts after a wait."""
    log.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="checkpoints-") as checkpoints:
        for stop_at, stop_with, wait in [(88, signal.SIGKILL, 12), (172, signal.SIGTERM, 20), (-1, 0, 0)]:
            command = [sys.executable, __file__, str(log), checkpoints]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as attempt:
                for line in attempt.stdout or []:
                    if int(line) == stop_at:
                        attempt.send_signal(stop_with)
            time.sleep(wait)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        supervise(Path(sys.argv[1]))
    else:
        train(Path(sys.argv[1]), Path(sys.argv[2]))
