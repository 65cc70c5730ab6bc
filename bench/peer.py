"""Prints the goodput that ml-goodput-measurement finds in a file of its entries, offline."""

import json
import sys
import tempfile
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ml_goodput_measurement import goodput

from workloads import JOB


class FileReader:
    """Stands in for Cloud Logging."""

    def read_new_entries(self, cursor: Any, *_: Any, **__: Any) -> tuple[list[Any], Any, list[Any]]:
        if cursor:
            return [], cursor, []
        with Path(sys.argv[1]).open() as log:
            return [json.loads(line) for line in log], (datetime.now(timezone.utc), "last"), []


with tempfile.TemporaryDirectory() as cache:
    calculator = goodput.GoodputCalculator(JOB, "goodput", cloud_logger=FileReader(), cache_dir=cache)
    print(calculator.get_job_goodput(include_badput_breakdown=True)[0])
