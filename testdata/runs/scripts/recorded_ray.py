"""Ray Train with two workers, of which one dies. Run it only as its test does, with no network but loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import ray
from ray.train import Checkpoint, FailureConfig, RunConfig, ScalingConfig, get_checkpoint, get_context, report
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from chiphours.integrations.ray import recorded

HERE, METRICS = Path.cwd(), "http://127.0.0.1:18080"


def note(**fields):
    with (HERE / "truth.jsonl").open("a") as truth:
        truth.write(json.dumps(fields) + "\n")


def train(config):
    rank, first = get_context().get_world_rank(), 0
    if checkpoint := get_checkpoint():
        with checkpoint.as_directory() as folder:
            first = int(Path(folder, "step").read_text()) + 1
            time.sleep(0.5)
    for step in range(first, config["steps"]):
        time.sleep(2 + 0.4 * rank)
        if (rank, step, first) == (1, 8, 0):
            os._exit(1)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "step").write_text(str(step))
            began = time.perf_counter()
            report({"step": step}, Checkpoint.from_directory(folder) if rank == 0 and step % 3 == 2 else None)
            note(rank=rank, step=step, report_seconds=time.perf_counter() - began)


def scrape(done):
    """Before each scrape, chiphours asks the same endpoint in the way that must take nothing from it."""
    while not done.wait(1):
        subprocess.run(["chiphours", "workers", METRICS], capture_output=True, check=False)
        with urllib.request.urlopen(METRICS) as answer, (HERE / "scrapes.jsonl").open("a") as scrapes:
            lines = [line for line in answer.read().decode().splitlines(keepends=True) if line.startswith("ray_train_")]
            scrapes.write(json.dumps({"t": time.time(), "exposition": "".join(lines)}) + "\n")


session = ray.init(
    address="local",
    num_cpus=4,
    num_gpus=0,
    object_store_memory=200 << 20,
    include_dashboard=False,
    _node_ip_address="127.0.0.1",
    _metrics_export_port=18080,
    _system_config={"metrics_report_interval_ms": 1000},
)
time.sleep(5)
done = threading.Event()
scraper = threading.Thread(target=scrape, args=[done])
scraper.start()
try:
    run = RunConfig(name="ray-demo", storage_path=str(HERE / "storage"), failure_config=FailureConfig(max_failures=1))
    scale = ScalingConfig(num_workers=2)
    DataParallelTrainer(recorded(train), train_loop_config={"steps": 15}, scaling_config=scale, run_config=run).fit()
    time.sleep(4)
finally:
    done.set()
    scraper.join()
shutil.copy(
    Path(session.address_info["session_dir"], "logs/export_events/event_EXPORT_TRAIN_STATE.log"), "export.jsonl"
)
ray.shutdown()
