"""Writes the simulated logs that the benchmarks read. The same seed gives the same bytes."""

import json
import random
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

START = 1767225600.0
JOB = "bench"


def plain_entries(steps: int) -> Iterator[dict[str, Any]]:
    """A job start, the steps, and a job end."""
    jitter, now = random.Random(1), START
    yield {"job_start_time": now}
    for step in range(steps):
        yield {"step_count": step, "step_start_time": round(now, 6)}
        now += jitter.uniform(1.9, 2.1)
    yield {"job_end_time": round(now, 6)}


def busy_entries(steps: int) -> Iterator[dict[str, Any]]:
    """A data load for each step, a save and an evaluation every 500, and 20 restarts."""
    jitter, now = random.Random(2), START
    crashes = {steps * i // 21 for i in range(1, 21)}

    def phase(key: str, seconds: float, **more: str) -> Iterator[dict[str, Any]]:
        nonlocal now
        yield {**more, f"{key}_start_time": round(now, 6)}
        now += seconds
        yield {**more, f"{key}_end_time": round(now, 6)}

    step, starting = 0, True
    while step < steps:
        if starting:
            yield {"job_start_time": round(now, 6)}
            yield from phase("tpu_init", 20)
            yield from phase("training_prep", 40)
        yield from phase("data_loading", jitter.uniform(0.01, 0.05))
        now += 0.001
        yield {"step_count": step, "step_start_time": round(now, 6)}
        now += jitter.uniform(1.9, 2.1)
        if starting := step in crashes:
            crashes.remove(step)
            step, now = step - step % 500, now + 300
            continue
        if step % 500 == 499:
            yield {
                "step": step,
                "event_type": "save",
                "directory": "gs://bucket/checkpoints",
                "wait_for_prev_duration_secs": 0.0,
                "checkpointer_blocking_duration_secs": 8.0,
                "get_old_steps_duration_secs": 0.0,
                "checkpoint_manager_blocking_start_time": round(now, 6),
                "checkpoint_manager_blocking_duration_secs": 8.0,
            }
            now += 8
            yield from phase("custom_badput_event", 15, custom_badput_event_type="eval")
        step += 1
    yield {"job_end_time": round(now, 6)}


def write_entries(path: Path, entries: Iterator[dict[str, Any]]) -> None:
    with path.open("w") as log:
        log.writelines(json.dumps({"job_name": JOB, **entry}) + "\n" for entry in entries)


NOISE = [
    "node{n}:{r}:{r} [{g}] NCCL INFO Channel {n}/0 : {g}[{g}] -> {n}[{g}] via P2P/CUMEM/read",
    "[{stamp}] [INFO] [logging.py:96:log_dist] [Rank {r}] step={r}, skipped=0, lr=[0.0001], mom=[(0.9, 0.95)]",
    "[Rank {r}] (after {n} iterations) memory (MB) | allocated: {r}.25 | max allocated: 45008.92 | reserved: 13294.0",
    "/usr/lib/python3.12/site-packages/torch/utils/checkpoint.py:{r}: UserWarning: use_reentrant should be passed",
    "\x1b[33m{stamp} - dataloader - WARNING - shard {r} was slow to open; retrying in {n} seconds\x1b[0m",
    "I0101 00:00:{n:02}.{r:06} {r} process_group.cc:{r}] Heartbeat from rank {r} of the training job is healthy",
    '  File "/workspace/megatron/core/pipeline_parallel/schedules.py", line {r}, in forward_step',
]


def write_noisy_log(path: Path, size: int) -> int:
    """Megatron's output under srun and torchrun, with 100 lines of noise to each step. Returns the steps."""
    pick, step, written = random.Random(3), 0, 0
    noise = [
        f"{pick.randrange(16):2}: [default{pick.randrange(8)}]:"
        + pick.choice(NOISE).format(n=pick.randrange(60), r=pick.randrange(9999), g=i % 8, stamp="2026-01-01 00:00:00")
        + "\n"
        for i in range(20_000)
    ]
    with path.open("w") as log:
        log.write(" 0: [default0]:using world size: 128, data-parallel size: 128\n")
        log.write(" 0: [default0]:[before the start of training step] datetime: 2026-01-01 00:00:00.000000\n")
        while written < size:
            step += 1
            stamp = datetime.fromtimestamp(START + 2 * step, timezone.utc).strftime("%Y-%m-%d %H:%M:%S.%f")
            written += log.write("".join(pick.choices(noise, k=100)))
            written += log.write(
                f"15: [default7]: [{stamp}] iteration {step:8}/ 9000000 | consumed samples: {step * 512:12} |"
                " elapsed time per iteration (ms): 2000.0 | learning rate: 3.000000E-04 | global batch size:   512 |"
                " lm loss: 2.345678E+00 | loss scale: 1.0 | grad norm: 0.321 | number of nan iterations:   0 |\n"
            )
    return step


def write_snapshots(path: Path, workers: int, hitters: int) -> float:
    """A snapshot of each worker, with the same names. Returns the seconds of the heaviest, over all of them."""
    jitter, heaviest = random.Random(4), 0.0
    with path.open("w") as log:
        for rank in range(workers):
            table = [
                {"name": f"op_{i}", "count": 100, "seconds": round(jitter.uniform(i, i + 0.5), 6)}
                for i in range(hitters)
            ]
            heaviest += float(str(table[-1]["seconds"]))
            fields = {"rank": rank, "time": START, "stats": {"gc_seconds": jitter.random()}, "heavy_hitters": table}
            log.write(
                json.dumps({"chiphours": 1, "job": JOB, "type": "worker_stats"} | fields, separators=(",", ":")) + "\n"
            )
    return heaviest


def write_sacct(path: Path, rows: int) -> None:
    jitter = random.Random(5)
    with path.open("w") as log:
        log.write("JobIDRaw|JobID|Partition|Submit|Eligible|Start|End|State|ElapsedRaw|Suspended|AllocTRES|JobName\n")
        for job in range(1_000_000, 1_000_000 + rows):
            wait, gpus = jitter.lognormvariate(5, 2), 2 ** jitter.randrange(8)
            times = (datetime.fromtimestamp(START + job + after, timezone.utc) for after in (0, 0, wait, wait + 3600))
            clock = "|".join(f"{time:%Y-%m-%dT%H:%M:%S}" for time in times)
            resources = f"billing=96,cpu=96,gres/gpu={gpus},mem=512G,node=1"
            log.write(f"{job}|{job}|part{job % 5}|{clock}|COMPLETED|3600|00:00:00|{resources}|train\n")
