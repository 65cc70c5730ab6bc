"""Runs the tests in ml-goodput-measurement's own wheel against the drop-in."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import ROOT

ENVIRONMENT = ROOT / ".cache/dev-env"
NEEDS_A_PRIVATE_NAME = re.compile(r"AttributeError: .* attribute '_")

# The first cell of a row of docs/migration.md, and the tests that fail for what that row says.
DIFFERENCES = {
    "Cloud Monitoring, `GCPOptions`, rolling windows": [
        "test_create_time_series",
        "test_send_metrics",
        "test_send_metrics_failure",
    ],
    "The metadata server": [
        "test_get_accelerator_type",
        "test_get_cluster_name_success",
        "test_get_gcp_metadata_success",
    ],
    "The calculators' cache": ["test_read_lag_shifts_slide_upper_bound"],
    "The monitor's processes": [
        "test_start_step_deviation_uploader_is_deprecated",
        "test_step_deviation_uploader_uses_separate_cache_dir",
    ],
    "A job resumes beyond its last step": ["test_badput_calculator_jump_forward_rollback"],
    "The last step": ["test_badput_calculator_unknown_badput"],
    "A slow second step follows a quick first": ["test_badput_calculator_program_startup_delayed_compilation"],
    "A saved step has no successor": ["test_checkpoint_badput_skipped_for_uncompleted_step"],
    "Several hosts save or restore": [
        "test_checkpoint_restore_multi_worker_inside_training_prep",
        "test_checkpoint_save_multi_worker_averaging_and_local_plus_persistent",
        "test_saves_on_the_same_step_are_averaged",
    ],
    "A checkpoint has no plausible start time": [
        "test_badput_calculator_checkpoint_badput",
        "test_checkpoint_restore_without_start_time_keeps_training_prep",
    ],
    "A window": ["test_goodput_badput_with_interval_query", "test_slide_reads_late_entry_once"],
    "An exclusion": ["test_exclusion_masking_training_prep"],
    "Ideal step time": ["test_get_step_deviation_sub_second_steps"],
}


def test_each_passes_or_needs_a_private_name_or_is_on_the_migration_page(monkeypatch):
    (tests,) = ENVIRONMENT.glob("lib/python*/site-packages/ml_goodput_measurement/tests")
    shutil.copytree(tests, "shipped")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    monkeypatch.setenv("OUTCOMES", "outcomes.json")
    pytest = ["-m", "pytest", "-p", "shipped_plugin", "--continue-on-collection-errors", "-q", "--tb=line", "shipped"]
    subprocess.run([ENVIRONMENT / "bin/python", "-m", "chiphours.compat", *pytest], check=False)

    outcomes = json.loads(Path("outcomes.json").read_text())
    failed = {test: reason for test, reason in outcomes.items() if reason}
    differ = [test.rpartition("::")[2] for test, reason in failed.items() if not NEEDS_A_PRIVATE_NAME.search(reason)]
    passed = len(outcomes) - len(failed)
    print(f"{passed} pass, {len(differ)} differ, and {len(failed) - len(differ)} need a private name")
    assert passed > len(differ)
    assert sorted(differ) == sorted(test for tests in DIFFERENCES.values() for test in tests)
    page = (ROOT / "docs/migration.md").read_text()
    assert [row for row in DIFFERENCES if f"\n| {row} |" not in page] == []
