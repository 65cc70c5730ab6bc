"""What the command and the server answer, as objects. No figure is worked out here."""

import html
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, cast

from chiphours import _rows
from chiphours.types import ComparedRun, DiagnosedFailure, FleetFigures, FleetGroup, JobFigures, Row

# The frame has an origin of its own, so neither the page nor the notebook can reach or restyle the other.
_FRAME = (
    '<div style="height:720px;resize:vertical;overflow:hidden;padding-bottom:12px">'
    '<iframe title="chiphours" sandbox="{allowed}" style="width:100%;height:100%;border:0" srcdoc="{page}"></iframe>'
    "</div>"
)
# Without it, a link within the page would load the notebook in the frame.
_OWN_BASE = '<base href="about:srcdoc">'
# A server's controls and its script need the server's address.
_WITHOUT_CONTROLS = """<style>nav, form, footer, .choices { display: none !important }
a:not([href^="#"]) { pointer-events: none; color: inherit; text-decoration: none }</style>"""


class Page(NamedTuple):
    """How to get a result's HTML."""

    fetch: Callable[[], bytes]
    is_served: bool = False


class Result:
    """A notebook shows it as its HTML page."""

    # The first is the default.
    _TABLES: ClassVar[tuple[str, ...]]

    def __init__(self, json: dict[str, Any], page: Page | None = None) -> None:
        self.json = json
        """The whole answer, as the manual describes it."""
        self._page = page
        self._html: str | None = None

    @property
    def warnings(self) -> list[str]:
        """What to know before quoting the figures."""
        return list(self.json.get("warnings") or [])

    def rows(self, table: str | None = None) -> list[Row]:
        """One of its tables, as flat rows for `pandas.DataFrame`. Nested names are joined with dots."""
        if table is not None and table not in self._TABLES:
            raise ValueError(f"a {type(self).__name__} has no table {table!r}, only {', '.join(self._TABLES)}")
        return _rows.rows(self._records(table or self._TABLES[0]))

    def html(self) -> str:
        """The whole page. It is made on first use, from the logs or the server as they are then."""
        if self._page is None:
            raise ValueError("the server has no page for this question")
        if self._html is None:
            self._html = self._page.fetch().decode(errors="replace")
        return self._html

    def _records(self, table: str) -> Iterator[Mapping[str, Any]]:
        return iter(self.json.get(table) or [])

    def _repr_html_(self) -> str | None:
        if self._page is None:
            return None
        additions = _OWN_BASE + (_WITHOUT_CONTROLS if self._page.is_served else "")
        page = self.html().replace("<head>", f"<head>{additions}", 1)
        allowed = "" if self._page.is_served else "allow-scripts allow-downloads"
        return _FRAME.format(allowed=allowed, page=html.escape(page))

    def __repr__(self) -> str:
        table = self._TABLES[0]
        return (
            f"<chiphours.{type(self).__name__} {table}={len(list(self._records(table)))} warnings={len(self.warnings)}>"
        )


class Report(Result):
    """Where some jobs' time went."""

    _TABLES = ("jobs", "attempts", "disruption_details", "checkpoints", "advice", "sources", "steps")

    @property
    def jobs(self) -> list[JobFigures]:
        return cast(list[JobFigures], self.json["jobs"])

    @property
    def warnings(self) -> list[str]:
        """What to know before quoting the figures, each job's included."""
        return super().warnings + [f"{job['job']}: {warning}" for job in self.jobs for warning in job["warnings"]]

    def _records(self, table: str) -> Iterator[Mapping[str, Any]]:
        jobs: list[Row] = self.json["jobs"]
        if (
            table == "steps"
            and not any("steps" in job for job in jobs)
            and any(job["productive_steps"] for job in jobs)
        ):
            raise ValueError("steps are listed only by report(..., steps=True) and Client.steps")
        for job in jobs:
            if table == "jobs":
                yield {name: value for name, value in job.items() if name not in self._TABLES}
            else:
                yield from ({"job": job["job"]} | record for record in job.get(table) or [])


class Diagnosis(Result):
    """Why some jobs failed."""

    _TABLES = ("failures",)

    @property
    def failures(self) -> list[DiagnosedFailure]:
        """Oldest first."""
        return cast(list[DiagnosedFailure], self.json["failures"])

    def _records(self, table: str) -> Iterator[Mapping[str, Any]]:
        for failure in self.failures:
            yield {name: value for name, value in failure.items() if name != "evidence"}


class Comparison(Result):
    """What changed from one run to each of some others."""

    _TABLES = ("figures", "comparisons", "categories")

    @property
    def comparisons(self) -> list[ComparedRun]:
        return cast(list[ComparedRun], self.json["comparisons"])

    def _records(self, table: str) -> Iterator[Mapping[str, Any]]:
        for run in self.comparisons:
            path = {"path": run["after"]["path"]}
            if table == "comparisons":
                yield run
            elif table == "categories":
                yield from (path | category for category in run["categories"])
            else:
                yield from (path | {"figure": name} | change for name, change in _changes(run, ""))


def _changes(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Row]]:
    for name, value in record.items():
        if isinstance(value, dict) and "change_percent" in value:
            yield prefix + name, value
        elif isinstance(value, dict):
            yield from _changes(value, f"{prefix}{name}.")


class Fleet(Result):
    """What became of a cluster's hours."""

    _TABLES = ("groups", "trend", "worst_jobs", "failed_jobs", "idle_jobs", "failures", "advice", "nodes")

    @property
    def total(self) -> FleetFigures:
        return cast(FleetFigures, self.json["total"])

    @property
    def groups(self) -> list[FleetGroup]:
        return cast(list[FleetGroup], self.json["groups"])

    def _records(self, table: str) -> Iterator[Mapping[str, Any]]:
        """As in the CSV, a group's key is in columns of its own, and with no grouping the total is the one row."""
        if table != "groups":
            return super()._records(table)
        if not self.json["by"]:
            return iter([self.total])
        return (group["key"] | {name: value for name, value in group.items() if name != "key"} for group in self.groups)
