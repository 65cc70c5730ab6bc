"""A real SystemDS coordinator with two federated workers."""

import importlib.util
import json
import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import chiphours_json, eventually, keep_as_fixture

ROWS, COLUMNS, PORTS = 4000, 50, (8001, 8002)
SCRIPT = f"""
X = federated(addresses=list("127.0.0.1:8001/$/8001.csv", "127.0.0.1:8002/$/8002.csv"),
  ranges=list(list(0,0), list({ROWS},{COLUMNS}), list({ROWS},0), list({2 * ROWS},{COLUMNS})))
w = rand(rows={COLUMNS}, cols=1, seed=1)
for (i in 1:30) {{ w = t(X) %*% (X %*% w); w = w / sum(w) }}
print(sum(t(X) %*% X) + sum(w))
"""


def systemds(*arguments, locale="en_US"):
    package = importlib.util.find_spec("systemds").submodule_search_locations[0]
    language, country = locale.split("_")
    options = ["--add-modules=jdk.incubator.vector", "-Djdk.net.hosts.file=hosts", "-Xmn8m", "-Xmx1g"]
    options += [f"-Duser.language={language}", f"-Duser.country={country}"]
    classes = f"{package}/SystemDS.jar:{package}/lib/*"
    return ["java", *options, "-cp", classes, "org.apache.sysds.api.DMLScript", *map(str, arguments)]


def test_our_merge_agrees_with_systemds_own():
    Path("hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n")
    Path("job.dml").write_text(SCRIPT.replace("$", str(Path.cwd())))
    with ExitStack() as running:
        for port, locale in zip(PORTS, ("en_US", "de_DE"), strict=True):
            rows = (",".join(str((row * column + port) % 97) for column in range(COLUMNS)) for row in range(ROWS))
            Path(f"{port}.csv").write_text("\n".join(rows) + "\n")
            shape = {"data_type": "matrix", "value_type": "double", "rows": ROWS, "cols": COLUMNS, "format": "csv"}
            Path(f"{port}.csv.mtd").write_text(json.dumps(shape))
            log = running.enter_context(Path(f"worker-{port}.log").open("w"))
            running.callback(subprocess.Popen(systemds("-w", port, "-stats", 100, locale=locale), stdout=log).kill)
            eventually(lambda port=port: socket.create_connection(("127.0.0.1", port)).close() is None)
        with Path("coordinator.log").open("w") as log:
            for _ in range(2):  # the workers' figures run on
                command = systemds("-f", "job.dml", "-exec", "singlenode", "-stats", 100, "-fedStats", 100)
                subprocess.run(command, stdout=log, check=True)
        eventually(lambda: all(Path(f"worker-{port}.log").read_text().count("Heavy hitter") == 2 for port in PORTS))
    logs = sorted(Path().glob("*.log"))
    keep_as_fixture("systemds", *logs)

    summary = chiphours_json("workers", *logs, "--top=100")
    ours, (theirs,) = summary["total"], summary["merged"]
    assert (ours["workers"], ours["partial"], summary["warnings"]) == (2, False, [])
    for name in theirs:
        if name.startswith(("cache_hits", "cache_writes")):
            assert ours[name] == theirs[name], name
    # The workers print a moment after the coordinator has asked them.
    for name in ("gc_count", "gc_seconds", "jit_seconds"):
        assert theirs[name] - 0.002 <= ours[name] <= 1.3 * theirs[name], name
    tables = [{row["name"]: row for row in figures["heavy_hitters"]} for figures in (ours, theirs)]
    assert tables[0].keys() == tables[1].keys() != set()
    for name, row in tables[1].items():
        assert (tables[0][name]["count"], tables[0][name]["seconds"]) == pytest.approx(
            (row["count"], row["seconds"]), abs=0.002
        )
