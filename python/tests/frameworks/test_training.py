"""Real training, killed and resumed, beside a stopwatch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from stopwatch import write_truth
from support import ROOT, events, keep_as_fixture, report

TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-port=29500", "--rdzv-id=two-ranks"]


@pytest.mark.parametrize("framework", ["jax", "trainer", "lightning", "torchrun"])
def test_goodput_is_within_a_point_of_the_stopwatch(framework, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    launcher = [sys.executable, *(TORCHRUN if framework == "torchrun" else [])]
    script = ROOT / f"testdata/runs/scripts/recorded_{framework}.py"
    assert subprocess.run([*launcher, script, "53"], check=False).returncode
    subprocess.run([*launcher, script, "-1"], check=True)
    write_truth(Path(), Path("stopwatch.json"))
    keep_as_fixture(f"recorded-{framework}", "stopwatch.json", *Path("chiphours-logs").glob("*/*.jsonl"))

    truth, job = json.loads(Path("stopwatch.json").read_text()), report()
    print(truth, job["goodput_percent"], job["seconds"])
    assert job["goodput_percent"] == pytest.approx(truth["goodput_percent"], abs=1)
    assert (job["productive_steps"], job["disruptions"], job["state"], job["warnings"]) == (80, 1, "completed", [])
    assert job["seconds"]["checkpoint_save"] > 0
    if framework in ("jax", "torchrun"):
        stats = events("worker_stats")[-1]["stats"]
        assert stats["jit_count"] > 0 and stats["jit_seconds"] > 0
        assert framework != "jax" or stats["compile_cache_hits"] > 0
