"""Measures chiphours fleet on 5 million rows of sacct, beside DuckDB adding up the same hours by account.

Usage: fleet.py CHIPHOURS_BINARY WORK_FOLDER
"""

import json
import math
import shutil
import sys
from pathlib import Path

import sacct_dumps
from run import Cost, measure

ROWS = 5_000_000

# It takes a record's last copy, and the count of its GPUs, and nothing else that fleet gives.
QUERY = r"""
WITH rows AS (
    SELECT * FROM read_csv($files, delim='|', header=true, quote='', nullstr=['Unknown', 'None', ''],
        types={'JobID': 'VARCHAR', 'Submit': 'TIMESTAMP', 'Start': 'TIMESTAMP', 'End': 'TIMESTAMP'})
), records AS (
    SELECT any_value(Account) AS account, max("End") AS stop, min(Start) AS start,
        max(TRY_CAST(regexp_extract(AllocTRES, 'gres/gpu=(\d+)', 1) AS INTEGER)) AS gpus
    FROM rows GROUP BY Cluster, JobIDRaw, Submit
)
SELECT account, sum(gpus * epoch(stop - start)) / 3600 FROM records GROUP BY account
"""
PEER = f"""
import duckdb, json, sys
duckdb.execute("SET enable_progress_bar = false")
print(json.dumps(dict(duckdb.execute({QUERY!r}, {{"files": sys.argv[1:]}}).fetchall())))
"""


def words(cost: Cost) -> str:
    return f"{cost.cpu_seconds:.1f} s, {cost.peak_mib:,.0f} MiB"


def check(ours: Cost, peer: Cost, logs: int) -> None:
    review = json.loads(ours.output)
    hours = {group["key"]["account"]: group["allocated_accelerator_hours"] for group in review["groups"]}
    for account, theirs in json.loads(peer.output).items():
        if not math.isclose(hours[account], theirs or 0, abs_tol=1e-3):
            sys.exit(f"{account} has {hours[account]} hours, and {theirs} in DuckDB")
    if len(review["worst_jobs"]) != logs:
        sys.exit(f"{len(review['worst_jobs'])} of {logs} logs found their records")


def main(binary: str, folder: Path) -> None:
    print("| 5 million rows | chiphours | DuckDB |")
    print("|---|---|---|")
    for name, months_in_dump in [("In one dump", 0), ("In 12 dumps that overlap by half", 2)]:
        dumps, logs = sacct_dumps.write(folder / "fleet", ROWS, months_in_dump)
        ours = measure([binary, "fleet", "--by=account", "--format=json", *dumps, *logs], 1)
        peer = measure([sys.executable, "-c", PEER, *dumps], 1)
        check(ours, peer, len(logs))
        print(f"| {name} | {words(ours)} | {words(peer)} |", flush=True)
        shutil.rmtree(folder / "fleet")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
