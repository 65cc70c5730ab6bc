"""Measures chiphours workers and placement. No peer does their job, so each is beside a plain read of the same file.

Usage: readings.py CHIPHOURS_BINARY WORK_FOLDER
"""

import json
import math
import sys
from pathlib import Path

import workloads
from run import measure

binary, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
snapshots, sacct = folder / "snapshots.jsonl", folder / "sacct.txt"
heaviest = workloads.write_snapshots(snapshots, 10_000, 1000)
workloads.write_sacct(sacct, 1_000_000)

for command, path, reader in [
    ("workers", snapshots, "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"),
    ("placement", sacct, "import csv, sys\nfor row in csv.DictReader(open(sys.argv[1]), delimiter='|'): pass"),
]:
    ours, plain = (
        measure([binary, command, str(path), "--format=json"], 3),
        measure([sys.executable, "-c", reader, str(path)], 1),
    )
    result = json.loads(ours.output)
    if command == "workers" and not math.isclose(result["total"]["heavy_hitters"][0]["seconds"], heaviest):
        sys.exit("the snapshots were misread")
    if command == "placement" and sum(group["count"] for group in result["groups"]) != 1_000_000:
        sys.exit("the rows were misread")
    print(f"{command}: {ours.cpu_seconds:.2f} s, {ours.peak_mib:.0f} MiB; Python, parsing: {plain.cpu_seconds:.2f} s")
