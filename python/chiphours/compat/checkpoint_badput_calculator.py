"""Statistics of the Orbax entries in a job's files."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chiphours._journal import Entry
from chiphours.compat import _entries
from chiphours.integrations._orbax_hooks import is_persistent

OPERATION_TYPE_SAVE = "save"
OPERATION_TYPE_RESTORE = "restore"
OPERATION_TYPE_EMERGENCY_RESTORE = "emergency_restore"
OPERATION_TYPE_LOCAL = "local"
OPERATION_TYPE_PERSISTENT = "persistent"
OPERATION_TYPE_PERSISTENT_AND_LOCAL = "persistent_and_local"


@dataclass
class SaveCheckpointManagerVerticalStepStats:
    total_checkpoint_manager_blocking_time: float = 0.0
    average_checkpoint_manager_blocking_time: float = 0.0
    minimum_checkpoint_manager_blocking_time: float = 0.0
    maximum_checkpoint_manager_blocking_time: float = 0.0
    standard_deviation_checkpoint_manager_blocking_time: float = 0.0
    total_checkpointer_blocking_time: float = 0.0
    average_checkpointer_blocking_time: float = 0.0
    minimum_checkpointer_blocking_time: float = 0.0
    maximum_checkpointer_blocking_time: float = 0.0
    standard_deviation_checkpointer_blocking_time: float = 0.0
    total_wait_for_prev_time: float = 0.0
    average_wait_for_prev_time: float = 0.0
    minimum_wait_for_prev_time: float = 0.0
    maximum_wait_for_prev_time: float = 0.0
    standard_deviation_wait_for_prev_time: float = 0.0
    total_get_old_steps_time: float = 0.0
    average_get_old_steps_time: float = 0.0
    minimum_get_old_steps_time: float = 0.0
    maximum_get_old_steps_time: float = 0.0
    standard_deviation_get_old_steps_time: float = 0.0


@dataclass
class RestoreCheckpointManagerVerticalStepStats:
    total_checkpoint_manager_time: float = 0.0
    average_checkpoint_manager_time: float = 0.0
    minimum_checkpoint_manager_time: float = 0.0
    maximum_checkpoint_manager_time: float = 0.0
    standard_deviation_checkpoint_manager_time: float = 0.0
    total_restore_time: float = 0.0
    average_restore_time: float = 0.0
    minimum_restore_time: float = 0.0
    maximum_restore_time: float = 0.0
    standard_deviation_restore_time: float = 0.0
    total_broadcast_time: float = 0.0
    average_broadcast_time: float = 0.0
    minimum_broadcast_time: float = 0.0
    maximum_broadcast_time: float = 0.0
    standard_deviation_broadcast_time: float = 0.0


@dataclass
class SaveProcessedStep:
    step: str = ""
    total_checkpoint_manager_blocking_time: float = 0.0
    total_checkpointer_blocking_time: float = 0.0
    total_wait_for_prev_time: float = 0.0
    total_get_old_steps_time: float = 0.0
    occurrence: int = 0


@dataclass
class RestoreProcessedStep:
    step: str = ""
    total_checkpoint_manager_time: float = 0.0
    total_restore_time: float = 0.0
    total_broadcast_time: float = 0.0
    broadcast_occurrence: int = 0
    occurrence: int = 0


@dataclass
class CheckpointLoggerOptions:
    """With `use_goodput_logger`, the caller sets the calculator's `entries`. A `client` replaces the files."""

    job_name: str = "checkpoint_job"
    logger_name: str = "checkpoint_logger"
    client: Any = None
    use_goodput_logger: bool = False


def _is_wanted(is_local: bool, operation_type: str | None) -> bool:
    return operation_type != (OPERATION_TYPE_PERSISTENT if is_local else OPERATION_TYPE_LOCAL)


class CheckpointBadputCalculator:
    def __init__(self, options: CheckpointLoggerOptions = CheckpointLoggerOptions()) -> None:  # noqa: B008
        self._options = options
        self.entries: list[Entry] = []

    def read_entries(self) -> list[Entry]:
        options = self._options
        if options.use_goodput_logger:
            return self.entries
        if options.client is not None:
            query = f"jsonPayload.job_name={json.dumps(options.job_name)} AND jsonPayload.event_type:*"
            return [entry.payload for entry in options.client.logger(options.logger_name).list_entries(filter_=query)]
        entries = []
        for path in _entries.local_files(options.job_name):
            with Path(path).open("rb") as file:
                for line in file:
                    if b'"event_type"' in line:
                        with suppress(ValueError):  # a crash cut it short
                            entries.append(json.loads(line))
        return entries

    def is_valid_save_stats(
        self, step_stats: Entry, operation_type: str | None = OPERATION_TYPE_PERSISTENT_AND_LOCAL
    ) -> bool:
        is_local = not is_persistent(str(step_stats.get("directory")))
        return step_stats.get("event_type") == OPERATION_TYPE_SAVE and _is_wanted(is_local, operation_type)

    def is_valid_restore_stats(
        self, step_stats: Entry, operation_type: str | None = OPERATION_TYPE_PERSISTENT_AND_LOCAL
    ) -> bool:
        is_local = step_stats.get("event_type") == OPERATION_TYPE_EMERGENCY_RESTORE
        is_restore = is_local or step_stats.get("event_type") == OPERATION_TYPE_RESTORE
        return is_restore and _is_wanted(is_local, operation_type)

    def calculate_save_operation_checkpoint_manager_blocking_time(
        self, operation_type: str | None = OPERATION_TYPE_PERSISTENT_AND_LOCAL
    ) -> SaveCheckpointManagerVerticalStepStats:
        self.entries = self.read_entries()
        saves = [entry for entry in self.entries if self.is_valid_save_stats(entry, operation_type)]
        return SaveCheckpointManagerVerticalStepStats(**_entries.run(["orbax-stats"], _entries.lines(saves)))

    def calculate_restore_operation_checkpoint_manager_blocking_time(
        self, operation_type: str | None = OPERATION_TYPE_PERSISTENT_AND_LOCAL
    ) -> RestoreCheckpointManagerVerticalStepStats:
        self.entries = self.read_entries()
        restores = [entry for entry in self.entries if self.is_valid_restore_stats(entry, operation_type)]
        return RestoreCheckpointManagerVerticalStepStats(**_entries.run(["orbax-stats"], _entries.lines(restores)))
