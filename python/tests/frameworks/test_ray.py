"""A real Ray Train job, with a worker that dies."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import ray

from support import ROOT, chiphours_json, keep_as_fixture, report

OFFLINE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    "GRPC_DNS_RESOLVER": "native",
}
EXPORT = {"RAY_TRAIN_ENABLE_STATE_TRACKING": "1", "RAY_enable_export_api_write": "1"}


def test_the_ledger_and_report_times_agree_with_the_job():
    assert ray.__version__ == "2.54.0", "other versions reach outside in other ways"
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")  # stops the search for a cloud
    environment = (
        OFFLINE | EXPORT | {"HOME": str(Path.cwd())} | {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
    )
    subprocess.run([sys.executable, ROOT / "testdata/runs/scripts/recorded_ray.py"], env=environment, check=True)
    keep_as_fixture(
        "ray-train", "truth.jsonl", "scrapes.jsonl", "export.jsonl", *Path().glob("chiphours-logs/*/*.jsonl")
    )

    job = report("chiphours-logs", "export.jsonl")
    assert (job["job"], job["productive_steps"], job["steps_redone"], job["disruptions"]) == ("ray-demo", 15, 3, 1)
    assert job["seconds"]["productive"] == pytest.approx(30, abs=0.5)
    assert job["seconds"]["checkpoint_restore"] == pytest.approx(0.5, abs=0.2)

    truth = [json.loads(line) for line in Path("truth.jsonl").read_text().splitlines()]
    recorded, scraped = (chiphours_json("workers", source)["workers"] for source in ("chiphours-logs", "scrapes.jsonl"))
    for rank in (0, 1):
        times = [row["report_seconds"] for row in truth if row["rank"] == rank]
        # A worker that is killed loses its last report.
        assert sum(times) - 2 * max(times) <= scraped[rank]["report_seconds"] <= sum(times)
        assert sum(times) - max(times) - 0.1 <= recorded[rank]["report_seconds"] <= sum(times)
        assert scraped[rank]["reports_seen"] >= len(times) - 3
