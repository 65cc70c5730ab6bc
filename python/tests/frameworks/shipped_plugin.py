"""A pytest plugin for the tests that ml-goodput-measurement ships, when the drop-in stands in for it."""

import ast
import json
import os
import time
from importlib.metadata import distribution
from pathlib import Path

import ml_goodput_measurement
import pytest

from chiphours import _trouble
from chiphours.compat import _entries

assert ml_goodput_measurement.goodput.__name__.startswith("chiphours")
LONG_SLEEP = 5
outcomes = {}


def pytest_configure():
    """Some tests need nothing private but the names of the entries' keys, which are lent to them."""
    source = distribution("ml-goodput-measurement").locate_file("ml_goodput_measurement/src/goodput.py")
    for line in ast.parse(source.read_text()).body:
        match line:
            case ast.Assign([ast.Name(name)], ast.Constant(str(key))) if name.startswith("_"):
                setattr(ml_goodput_measurement.goodput, name, key)


@pytest.fixture(autouse=True)
def fresh_and_quick(monkeypatch):
    """Each test gets its own warnings, and a long sleep only moves the time at which the calculator asks."""
    real_sleep, real_run, at = time.sleep, _entries.run, {}

    def sleep(seconds):
        if seconds < LONG_SLEEP:
            real_sleep(seconds)
        else:
            at["--at=now"] = f"--at={time.time() + seconds:.6f}"

    monkeypatch.setattr(_trouble, "_told", set())
    monkeypatch.setattr(time, "sleep", sleep)
    monkeypatch.setattr(_entries, "run", lambda words, given: real_run([at.get(word, word) for word in words], given))


def pytest_collectreport(report):
    if report.failed:
        outcomes[report.nodeid] = str(report.longrepr).splitlines()[-1]


def pytest_runtest_logreport(report):
    outcomes.setdefault(report.nodeid, None)
    if report.failed:
        outcomes[report.nodeid] = report.longrepr.reprcrash.message


def pytest_sessionfinish():
    Path(os.environ["OUTCOMES"]).write_text(json.dumps(outcomes))
