"""The library's copy of a job's entries, in the same two files. `chiphours report` reads it; calculators need none."""

import json
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from chiphours._trouble import harmless, warn_once
from chiphours.compat import _entries
from chiphours.compat._entries import logger as logger
from chiphours.compat.goodput_utils import GoodputInfo as GoodputInfo
from chiphours.compat.goodput_utils import StepInfo as StepInfo
from chiphours.compat.goodput_utils import sort_chronologically

_Cursor = tuple[datetime, str | None]
"""The time and id of the last entry that was read."""


def _instant(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


class GoodputCache:
    """Keeps entries, a cursor, and the ids just before the cursor, by which a reader that overlaps drops repeats."""

    def __init__(
        self, job_name: str, cache_dir: str = "/tmp", gcs_path: str | None = None, read_overlap_seconds: float = 300.0
    ) -> None:
        self._entries_file = Path(cache_dir, f"{job_name}_timeline.jsonl")
        self._cursor_file = Path(cache_dir, f"{job_name}_metadata.json")
        self._overlap = timedelta(seconds=read_overlap_seconds)
        self._gcs_path = gcs_path
        self._forget()
        if self._cursor_file.exists():
            with harmless(f"read {self._cursor_file}"):
                self._read_cursor()
        if self._cursor is None and not self.is_cache_empty():  # a reader would add every entry again
            warn_once("cache", f"{self._entries_file} has no read cursor, so it is discarded")
            self.clear_cache()

    def _forget(self) -> None:
        self._cursor: _Cursor | None = None
        self._ids: dict[str, datetime] = {}
        # Every id from this time to the cursor's is known.
        self._ids_since: datetime | None = None
        self._goodput_info: GoodputInfo | None = None
        self._step_info: StepInfo | None = None

    def _read_cursor(self) -> None:
        saved = json.loads(self._cursor_file.read_bytes())
        if at := saved.get("last_entry_timestamp"):
            self._ids = {entry_id: _instant(text) for entry_id, text in saved.get("recent_entry_ids", [])}
            self._ids_since = _instant(saved.get("recent_entry_ids_since") or at)
            self._cursor = (_instant(at), saved.get("last_entry_id"))

    def _times(self, key: str) -> list[datetime]:
        return [datetime.fromtimestamp(entry[key], timezone.utc) for entry in self.get_cached_entries() if key in entry]

    def update_cached_entries(
        self,
        entries: list[Any],
        last_entry_info: tuple[datetime | None, str | None] | None,
        entry_ids: list[tuple[str, datetime]] | None = None,
    ) -> None:
        if entries:
            self._entries_file.parent.mkdir(parents=True, exist_ok=True)
            with self._entries_file.open("ab") as file:
                file.write(_entries.lines(entries))
        self._ids.update(entry_ids or [])
        at, entry_id = last_entry_info or (None, None)
        if at is None:
            return
        if isinstance(at, datetime):
            lacks_ids = bool(entries) and entry_ids is None
            since = at if lacks_ids else at - self._overlap
            since = max(since, self._ids_since or since)
            self._ids = {known: logged_at for known, logged_at in self._ids.items() if logged_at >= since}
            self._ids_since = since
        self.update_last_entry_info((at, entry_id))

    def update_last_entry_info(self, last_entry_info: _Cursor) -> None:
        self._cursor = last_entry_info
        with harmless(f"write {self._cursor_file}"):
            saved = {
                "last_entry_timestamp": last_entry_info[0].isoformat(),
                "last_entry_id": last_entry_info[1],
                "recent_entry_ids": [[entry_id, at.isoformat()] for entry_id, at in self._ids.items()],
            }
            if self._ids_since:
                saved["recent_entry_ids_since"] = self._ids_since.isoformat()
            self._cursor_file.parent.mkdir(parents=True, exist_ok=True)
            self._cursor_file.write_text(json.dumps(saved))

    def update_goodput_info(self, goodput_info: GoodputInfo) -> None:
        self._goodput_info = goodput_info

    def update_step_info(self, step_info: StepInfo) -> None:
        self._step_info = step_info

    def get_cached_entries(self) -> list[Any]:
        """In order of time."""
        entries = []
        with suppress(FileNotFoundError), self._entries_file.open("rb") as file:
            for line in file:
                with suppress(ValueError):  # a crash cut it short
                    entries.append(json.loads(line))
        return sort_chronologically(entries)

    def get_step_entries(self) -> list[Any]:
        return [entry for entry in self.get_cached_entries() if "step_start_time" in entry]

    def get_job_start_time(self) -> datetime | None:
        return min(self._times("job_start_time"), default=None)

    def get_job_end_time(self) -> datetime | None:
        return max(self._times("job_end_time"), default=None)

    def get_last_entry_info(self) -> _Cursor | None:
        return self._cursor

    def get_recent_entry_ids(self) -> dict[str, datetime]:
        return self._ids

    def get_read_overlap_seconds(self) -> float:
        """How far before the cursor a reader may begin, and still know every repeat."""
        if self._cursor is None or self._ids_since is None:
            return 0.0
        return max(min(self._cursor[0] - self._ids_since, self._overlap).total_seconds(), 0.0)

    def get_goodput_info(self) -> GoodputInfo | None:
        return self._goodput_info

    def get_step_info(self) -> StepInfo | None:
        return self._step_info

    def is_cache_empty(self) -> bool:
        return not self._entries_file.exists() or self._entries_file.stat().st_size == 0

    def clear_cache(self) -> None:
        with harmless("clear the cache"):
            self._entries_file.unlink(missing_ok=True)
            self._cursor_file.unlink(missing_ok=True)
        self._forget()

    def sync_to_gcs(self) -> None:
        if self._gcs_path:
            _entries.notice_google_cloud()
