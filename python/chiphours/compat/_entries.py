"""How `chiphours` is asked about a job's entries."""

import json
import logging
import os
import subprocess
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import quote

from chiphours import _environment
from chiphours._command import binary
from chiphours._journal import Entry, flush_all, job_folder
from chiphours._trouble import warn_once

logger = logging.getLogger("chiphours")
"""Each of the library's modules has one. Here they share the one that takes all warnings."""


class EntryReader(Protocol):
    def read_new_entries(
        self, last_entry_info: None, end_time: None, overlap_seconds: float, known_entry_ids: tuple[()], /
    ) -> tuple[list[Entry], Any, Any]: ...


def notice_google_cloud() -> None:
    warn_once(
        "google cloud",
        "nothing is sent to Google Cloud. Prometheus takes its place: set CHIPHOURS_SERVER to a chiphours serve,"
        " and scrape its /metrics, which has the rolling windows too",
    )


def unix(moment: datetime) -> str:
    """A datetime with no zone is local time, as it is to the library."""
    return f"{moment.timestamp():.6f}"


def lines(entries: Iterable[Entry]) -> bytes:
    return "".join(json.dumps(entry, default=str) + "\n" for entry in entries).encode()


def local_files(job: str) -> list[str]:
    flush_all()
    return sorted(map(str, job_folder(_environment.text(job)).glob("*.jsonl")))


def _from_server(job: str) -> bytes:
    """The server knows of the attempts that ran on other machines."""
    server = os.environ.get("CHIPHOURS_SERVER")
    if not server:
        return b""
    from chiphours._http import ServerError, request

    route = f"/api/v1/jobs/{quote(_environment.text(job), safe='')}/events"
    try:
        return request(server, route, os.environ.get("CHIPHOURS_READ_TOKEN", ""))
    except ServerError as error:
        if error.status != 404:
            warn_once("read server", f"cannot read from the server, so figures come from local files alone: {error}")
        return b""


def run(arguments: list[str], given: bytes) -> Any:
    """Returns the JSON that a chiphours command prints. Where that fails, it raises ValueError, as the library does."""
    done = subprocess.run([binary(), *arguments], input=given, capture_output=True, check=False)
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").partition("\n")[0])
    return json.loads(done.stdout)


def report(job: str, reader: EntryReader | None, flags: list[str]) -> dict[str, Any]:
    """The job's JSON as of now, from the reader if there is one, and otherwise from the files and the server."""
    files = [] if reader else local_files(job)
    given = lines(reader.read_new_entries(None, None, 0.0, ())[0]) if reader else _from_server(job)
    if not given and not files:
        raise ValueError(f"no entries have been recorded for {job}")
    arguments = ["report", "--format=json", "--one-job", "--at=now", *flags, "--", *files, *["-"] * bool(given)]
    figures: dict[str, Any] = run(arguments, given)["jobs"][0]
    return figures
