"""Reads a `chiphours serve`."""

import functools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from chiphours import _flags, _rows, types
from chiphours._http import ServerError, request
from chiphours._results import Fleet, Page, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

# With any other, a job's page would not show the figures that were asked for.
_JOB_PAGE_PARAMETERS = {"at", "from", "to", "exclude", "accelerators", "price"}


class Client:
    """Each call asks the server afresh, and raises `ServerError` if it cannot be reached or refuses.

    A `job` is a job's id, or a name that only one job has.

    Args:
        server: Its URL. The default is CHIPHOURS_SERVER.
        token: Its read token. The default is CHIPHOURS_READ_TOKEN.
        timeout: How many seconds the server may be silent for.
    """

    def __init__(self, server: str | None = None, *, token: str | None = None, timeout: float = 120) -> None:
        self._server = server or os.environ.get("CHIPHOURS_SERVER", "")
        if not self._server:
            raise ValueError("give the server's URL, or set CHIPHOURS_SERVER")
        self._token = os.environ.get("CHIPHOURS_READ_TOKEN", "") if token is None else token
        self._timeout = timeout

    def jobs(
        self, *, label: str | Mapping[str, str] | None = None, state: str | None = None, hung: bool = False
    ) -> Report:
        """All the jobs that match, by name."""
        jobs: list[types.Row] = []
        damaged: set[str] = set()
        for page in self._pages("/jobs", {"label": label, "state": state, "hung": hung or None}, "after"):
            jobs += page["jobs"]
            damaged.update(page.get("damaged") or [])
        warnings = [f"the job {name} is damaged on the server, and is left out" for name in sorted(damaged)]
        return Report({"jobs": jobs, "warnings": warnings})

    def report(self, job: str, **query: "Unpack[types.JobQuery]") -> Report:
        """One job's report."""
        figures = self._json(_route(job), _known(query, types.JobQuery))
        has_page = {name for name, _ in _flags.spell(query)} <= _JOB_PAGE_PARAMETERS
        return Report({"jobs": [figures], "warnings": []}, self._page(_route(job), query) if has_page else None)

    def fleet(self, **query: "Unpack[types.FleetQuery]") -> Fleet:
        """The review of all its jobs' hours."""
        return Fleet(self._json("/fleet", _known(query, types.FleetQuery)), self._page("/", query))

    def steps(self, job: str, **query: "Unpack[types.JobQuery]") -> list[types.Row]:
        """A row for each step that the job logged."""
        pages = self._pages(_route(job) + "/steps", _known(query, types.JobQuery), "from_")
        return _rows.rows(step for page in pages for step in page["steps"])

    def timeline(self, job: str, **query: "Unpack[types.JobQuery]") -> list[types.Row]:
        """A row for each span of the job's ledger."""
        pages = self._pages(_route(job) + "/timeline", _known(query, types.JobQuery), "from_")
        return _rows.rows(span for page in pages for span in page["spans"])

    def workers(self, job: str, *, top: int | None = None) -> dict[str, Any]:
        """The JSON of its workers' statistics, with `top` heavy hitters."""
        return self._json(_route(job) + "/workers", {"top": top})

    def _pages(self, route: str, query: Mapping[str, Any], cursor: str) -> Iterator[dict[str, Any]]:
        while True:
            page = self._json(route, query)
            yield page
            if page.get("next"):
                query = {**query, cursor: page["next"]}
            elif page.get("next_seconds"):
                query = {**query, "from_seconds": page["next_seconds"]}
            else:
                return

    def _page(self, route: str, query: Mapping[str, Any]) -> Page:
        return Page(functools.partial(self._get, route, query), is_served=True)

    def _json(self, route: str, query: Mapping[str, Any]) -> dict[str, Any]:
        answer = self._get(f"/api/v1{route}", query)
        with suppress(ValueError):
            if isinstance(found := json.loads(answer), dict):
                return found
        raise ServerError(0, "the answer is not chiphours's JSON; is that the server's URL, or a sign-in page's?")

    def _get(self, route: str, query: Mapping[str, Any]) -> bytes:
        parameters = urlencode(_flags.spell(query))
        try:
            return request(self._server, route + (parameters and f"?{parameters}"), self._token, timeout=self._timeout)
        except ServerError as error:
            with suppress(ValueError, KeyError, TypeError):  # a proxy's answer may be anything
                problem = json.loads(error.detail)
                reasons = [f"{cause['location']}: {cause['message']}" for cause in problem.get("errors", [])]
                raise ServerError(error.status, "; ".join(reasons) or problem["detail"]) from None
            raise


def _route(job: str) -> str:
    return f"/jobs/{quote(job, safe='')}"


def _known(query: Mapping[str, Any], shape: type) -> Mapping[str, Any]:
    """The server would ignore a misspelt parameter, and answer another question."""
    if unknown := query.keys() - shape.__annotations__.keys():
        raise TypeError(f"{min(unknown)!r} is not one of {', '.join(sorted(shape.__annotations__))}")
    return query
