"""Drives ml-goodput-measurement and chiphours.compat with the same calls.

The library stays offline: it is always given a logger of ours, and its monitor is never made.
"""

import dataclasses
import enum
import importlib
import inspect
import json
import logging
import tempfile
import typing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import ml_goodput_measurement as library
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chiphours import compat
from support import glob, shared

START = datetime(2025, 1, 1, tzinfo=timezone.utc)


def their(module):
    return importlib.import_module(f"ml_goodput_measurement.src.{module}")


def shape(function):
    def plain(default):
        return dataclasses.asdict(default) if dataclasses.is_dataclass(default) else getattr(default, "value", default)

    return [(p.name, p.kind, plain(p.default)) for p in inspect.signature(function).parameters.values()]


def public(owner):
    return [(name, member) for name, member in inspect.getmembers(owner) if not name.startswith("_")]


def is_borrowed(member):
    """What the library only imports, or has from another package, is no part of it."""
    home = getattr(member, "__module__", None) or "builtins"
    is_own = home.startswith(("ml_goodput_measurement", "builtins")) or isinstance(member, logging.Logger)
    return inspect.ismodule(member) or not is_own


MODULES = sorted(path.stem for path in glob(Path(library.goodput.__file__).parent, "[!_]*.py"))


def test_every_module_is_there():
    assert sorted(compat.__all__) == MODULES


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_and_argument_is_there(module):
    members = [(name, member) for name, member in public(their(module)) if not is_borrowed(member)]
    assert members
    for name, member in members:
        mine = getattr(getattr(compat, module), name)
        if inspect.isfunction(member):
            assert shape(mine) == shape(member), name
        elif isinstance(member, logging.Logger):
            assert isinstance(mine, logging.Logger)
        elif typing.get_origin(member):
            assert typing.get_origin(mine) is typing.get_origin(member), name
        elif inspect.isclass(member):
            assert_same_class(mine, member)
        else:
            assert mine == member, name


def assert_same_class(mine, theirs):
    name = theirs.__name__
    if issubclass(theirs, enum.Enum):
        assert {item.name: item.value for item in mine} == {item.name: item.value for item in theirs}
        return
    if issubclass(theirs, dict):
        assert mine.__annotations__.keys() == theirs.__annotations__.keys(), name
        return
    if name == "GoodputInfo":  # its default time is that of the import
        assert [p[0] for p in shape(mine.__init__)] == [p[0] for p in shape(theirs.__init__)]
    elif theirs.__init__ is not object.__init__:
        assert shape(mine.__init__) == shape(theirs.__init__), name
    for attribute, member in public(theirs):
        if inspect.isfunction(member):
            assert shape(getattr(mine, attribute)) == shape(member), f"{name}.{attribute}"
        else:
            assert type(getattr(mine, attribute)) is type(member), f"{name}.{attribute}"


class Log:
    """Stands in for Cloud Logging."""

    def __init__(self, entries=()):
        self.entries = list(entries)

    def write_cloud_logging_entry(self, entry):
        self.entries.append(entry)

    def flush(self, timeout_s=None):
        return timeout_s != 0

    def read_new_entries(self, last_entry_info, end_time, overlap_seconds, known_entry_ids, start_time=None):
        if last_entry_info:
            return [], last_entry_info, []
        timed = [(compat.goodput_utils.get_timestamp_from_log_entry(entry), entry) for entry in self.entries]
        within = [entry for at, entry in timed if (start_time or at) <= at <= (end_time or at)]
        return within, (timed[-1][0], "last"), []


def train(recorder, step_seconds, steps, redone, outage, evaluation):
    """A run that is killed just as a step starts, and later ends cleanly."""
    now = START

    def after(seconds):
        nonlocal now
        now += timedelta(seconds=seconds)
        return now

    for attempt in (range(steps + redone), range(steps, 2 * steps + redone)):
        recorder.record_job_start_time(after(outage if attempt[0] else 0))
        recorder.record_tpu_init_start_time(after(1))
        recorder.record_tpu_init_end_time(after(3))
        recorder.record_training_preparation_start_time(now)
        recorder.record_training_preparation_end_time(after(4))
        for step in attempt:
            recorder.record_step_start_time(step, now)
            if step == 2 * steps:
                recorder.record_custom_badput_event_start_time(after(0.5), "Eval")
                recorder.record_custom_badput_event_end_time(after(evaluation), "Eval")
                after(-0.5)
            after(step_seconds if attempt[0] or step != attempt[-1] else 0)
    recorder.record_job_end_time(now)


def named(value):
    """Makes results comparable: enums by name, with zeros left out."""
    if isinstance(value, dict):
        return {getattr(key, "name", key): named(item) for key, item in value.items() if named(item)}
    return tuple(map(named, value)) if isinstance(value, tuple) else round(value, 5)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(1, 20), st.integers(5, 12), st.integers(2, 4), st.integers(31, 500), st.integers(1, 50))
def test_the_same_calls_give_the_same_entries_and_results(step_seconds, steps, redone, outage, evaluation):
    logs, results = [Log(), Log()], []
    for package, log in zip((library, compat), logs, strict=True):
        train(package.goodput.GoodputRecorder("a", "log", True, log), step_seconds, steps, redone, outage, evaluation)
        with tempfile.TemporaryDirectory() as cache:
            calculator = package.goodput.GoodputCalculator("a", "log", log, cache_dir=cache)
            assert not calculator.has_job_end_entry()
            whole = calculator.get_job_goodput(include_badput_breakdown=True)
            assert calculator.has_job_end_entry()
            details = calculator.get_job_goodput_details()
        results.append((named(whole), set(details), named(details["goodput_time"]), named(details["badput_time"])))
        assert (details["disruption_count"], details["ideal_step_time"]) == (1, pytest.approx(step_seconds))
    assert logs[0].entries == logs[1].entries
    assert results[0] == results[1]


def test_elastic_calls_give_the_same_entries():
    logs = [Log(), Log()]
    for module, log in zip((their("goodput_elastic"), compat.goodput_elastic), logs, strict=True):
        recorder = module.ElasticGoodputRecorder("a", "log", True, log)
        recorder.record_elastic_slice_counts(1, 4, 2, START)
        recorder.record_elastic_wait_start_time("elastic_scale_up", START)
        recorder.record_elastic_wait_end_time("elastic_scale_up", START)
        recorder.record_elastic_reinit_start_time(START)
        recorder.record_elastic_reinit_end_time(START)
        recorder.record_data_loading_start_time(datetime(2025, 1, 1))
        recorder.record_data_loading_end_time(START)
    assert logs[0].entries == logs[1].entries != []


def test_checkpoint_calls_and_flushes_give_the_same_entries_and_results():
    logs, flushed = [Log(), Log()], []
    for package, log in zip((library, compat), logs, strict=True):
        recorder = package.goodput.GoodputRecorder("a", "log", True, log)
        for seconds in (2, 0, -1):
            save = {"checkpoint_manager_blocking_start_time": 5, "checkpoint_manager_blocking_duration_secs": seconds}
            recorder.record_checkpoint_save_stats(step=3, directory="gs://b", **save)
            recorder.record_checkpoint_save_stats(
                step=4, directory="/d", synchronous=1, wait_for_prev_start_time=5, **save
            )
            restore = {"checkpoint_manager_start_time": 7, "checkpoint_manager_duration_secs": seconds}
            recorder.record_checkpoint_restore_stats(step=3, directory="gs://b", **restore)
            recorder.record_checkpoint_restore_stats(step=3, directory="/d", checkpointer_duration_secs=0, **restore)
        flushed.append([recorder.flush(), recorder.flush(0), package.goodput.GoodputRecorder("a", "log").flush(0)])
    assert logs[0].entries == logs[1].entries and len(logs[0].entries) == 4
    assert flushed[0] == flushed[1] == [True, False, True]


@pytest.mark.parametrize(("writer", "reader"), [(library, compat), (compat, library)])
def test_each_reads_the_others_cache(writer, reader):
    entries = [{"job_end_time": START.timestamp() + 9}, {"step_count": 0, "step_start_time": START.timestamp()}]
    written = writer.goodput_cache.GoodputCache("a", "cache")
    written.update_cached_entries(entries, (START, "2"), [("1", START - timedelta(hours=1)), ("2", START)])
    cache = reader.goodput_cache.GoodputCache("a", "cache")
    assert (cache.get_cached_entries(), cache.get_job_end_time()) == (entries[::-1], START + timedelta(seconds=9))
    assert (cache.get_last_entry_info(), cache.get_recent_entry_ids()) == ((START, "2"), {"2": START})
    assert cache.get_read_overlap_seconds() == 300


def test_windows_exclusions_and_deviations_have_the_same_shapes(tmp_path):
    def types(value):
        return tuple(map(types, value)) if isinstance(value, tuple) else type(value).__name__.replace("64", "")

    results = []
    for package in (library, compat):
        log, end = Log(), START + timedelta(days=1)
        train(package.goodput.GoodputRecorder("a", "log", True, log), 10, 8, 3, 100, 5)
        calculator = package.goodput.GoodputCalculator("a", "log", log, cache_dir=tempfile.mkdtemp(dir=tmp_path))
        deviations = calculator.get_step_deviation(12.0)
        calculator.get_job_goodput()
        window = calculator.get_job_goodput_interval(START - timedelta(days=1), end)
        outage = [(START + timedelta(seconds=120), START + timedelta(seconds=150))]
        excluded = calculator.get_job_goodput_with_exclusions(outage, True)
        details = calculator.get_interval_metric_details(START - timedelta(days=1), end)
        results.append((types(window), named(window), types(excluded), excluded[3], named(details), deviations[3]))
    assert results[0] == results[1]


@settings(max_examples=50, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(1, 400).map(lambda n: n / 8), min_size=1, max_size=150))
def test_the_helpers_for_lists_agree(times):
    for name, arguments in [
        ("compute_ideal_step_time", [times]),
        ("compute_ideal_step_time", [times, 0.25]),
        ("compute_baseline_step_time", [times]),
        ("get_extra_time_from_anomalous_steps", [times]),
        ("compute_percentile", [times, 90]),
        ("compute_step_deviation_from_baseline", [dict(enumerate(times * 9))]),
    ]:
        ours, theirs = (getattr(module, name)(*arguments) for module in (compat.goodput_utils, their("goodput_utils")))
        assert ours == pytest.approx(theirs), name


@pytest.mark.parametrize("case", ["save-local", "save-remote", "restore-local", "restore-remote"])
def test_checkpoint_statistics_match_the_librarys(case):
    from chiphours.integrations.orbax import CheckpointLogger

    want = json.loads(shared(f"checkpoint-stats/{case}.want.json").read_text())
    for line in shared(f"checkpoint-stats/{case}.jsonl").read_text().splitlines():
        CheckpointLogger(case).log_entry(json.loads(line))
    module = compat.checkpoint_badput_calculator
    calculator = module.CheckpointBadputCalculator(module.CheckpointLoggerOptions(job_name=case))
    method = f"calculate_{want['query'].removeprefix('checkpoint_')}_operation_checkpoint_manager_blocking_time"
    assert dataclasses.asdict(getattr(calculator, method)(want["operation_type"])) == pytest.approx(want["result"])
