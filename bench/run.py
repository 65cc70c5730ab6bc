"""Measures chiphours beside its peer, and prints the tables of docs/performance.md.

Usage: run.py CHIPHOURS_BINARY WORK_FOLDER
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import workloads

STEPS = 1_000_000
TEXT_BYTES = 10**9
REPEATS = 5


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mib: float
    output: bytes


def measure(command: list[str], repeats: int) -> Cost:
    """The median user plus system time and the median peak resident memory of a command."""
    costs = []
    for _ in range(repeats):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            output = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output))
    return Cost(statistics.median(c.cpu_seconds for c in costs), statistics.median(c.peak_mib for c in costs), output)


def main(binary: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    print("| Log | chiphours | ml-goodput-measurement | CPU ratio | Memory ratio | Goodput (ours, theirs) |")
    print("|---|---|---|---|---|---|")
    for name, entries in [("plain", workloads.plain_entries), ("busy", workloads.busy_entries)]:
        log = folder / f"{name}.jsonl"
        workloads.write_entries(log, entries(STEPS))
        ours = measure([binary, "report", str(log), "--format", "json"], REPEATS)
        peer = measure([sys.executable, str(Path(__file__).with_name("peer.py")), str(log)], 1)
        goodput = json.loads(ours.output)["jobs"][0]["goodput_percent"]
        print(
            f"| {name} | {ours.cpu_seconds:.2f} s, {ours.peak_mib:.0f} MiB"
            f" | {peer.cpu_seconds:.1f} s, {peer.peak_mib:.0f} MiB"
            f" | 1/{peer.cpu_seconds / ours.cpu_seconds:.0f} | 1/{peer.peak_mib / ours.peak_mib:.1f}"
            f" | {goodput:.2f}%, {float(peer.output):.2f}% |",
            flush=True,
        )
    page = measure([binary, "report", str(folder / "busy.jsonl"), "--format", "html", "--blocking-data-loading"], 1)
    print(f"\nHTML page of the busy log, with every load drawn: {len(page.output) / 1e6:.2f} MB")

    log = folder / "noisy.log"
    steps = workloads.write_noisy_log(log, TEXT_BYTES)
    ours = measure([binary, "report", str(log), "--format", "json"], REPEATS)
    grep = measure(["grep", "-c", "elapsed time per iteration", str(log)], REPEATS)
    if json.loads(ours.output)["jobs"][0]["productive_steps"] != steps:
        sys.exit("the text log was misread")
    print(
        f"Text log: {log.stat().st_size / 1e6 / ours.cpu_seconds:.0f} MB per CPU second, {ours.peak_mib:.0f} MiB,"
        f" {ours.cpu_seconds / grep.cpu_seconds:.1f} times the CPU of grep for one string"
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
