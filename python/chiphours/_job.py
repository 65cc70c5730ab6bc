"""The recorder that a training loop calls."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, SupportsInt, get_args

from chiphours import _causes, _environment, _sigterm, _slurm, _statistics
from chiphours._background import Repeater
from chiphours._journal import Journal, Step
from chiphours._trouble import harmless, warn_once
from chiphours._values import freeze

if TYPE_CHECKING:
    from chiphours._torch_waits import Waits

Phase = Literal[
    "accelerator_init", "training_prep", "data_loading", "elastic_slice_down", "elastic_scale_up", "elastic_reinit"
]
Tier = Literal["persistent", "local"]
_PHASES = get_args(Phase)

# The ledger needs one rank's steps. A few more stand in if that one's files are lost, or it calls no step().
TIMELINE_RANKS = 8
_WATCH_EVERY = 0.25
# Snapshots come often at first, so that a short attempt leaves one, and then at this interval.
_SNAPSHOT_EVERY = 60.0
# How long SIGTERM's action is held up for the disk, and then for the server.
_SIGNAL_PATIENCE = 1.0

_open: list["Job"] = []


def current() -> "Job | None":
    """The job that was opened last, of those that are still open."""
    return _open[-1] if _open else None


class _Reusable:
    """A context manager that can be entered again, as one that a generator makes cannot."""

    def __init__(self, make: Callable[[], AbstractContextManager[None]]) -> None:
        self._make = make
        self._entered: list[AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        self._entered.append(self._make())
        self._entered[-1].__enter__()

    def __exit__(self, *outcome: Any) -> None:
        self._entered.pop().__exit__(*outcome)


class Job:
    """One attempt of a training job. It starts when made, and ends with its `with` block or `close`.

    No method waits for a disk, a server or a device, or raises; only closing waits, for a few seconds at most.

    Args:
        name: Attempts that were given the same name are one job. By default it comes from the environment, as do
            the rest. One that is only derived, as from the script's, joins no attempts.
        rank: This process's rank in the whole job.
        accelerators: How many the whole job holds.
        labels: Describe the job, such as `{"team": "research"}`.
        directory: Where the job's folder of events goes. The default is CHIPHOURS_DIR, or `chiphours-logs`.
        server: The URL of `chiphours serve`. The default is CHIPHOURS_SERVER; an empty one sends nothing.
        timeline: Whether this process records steps, phases and checkpoints. By default ranks 0 to 7 do.
            Every rank records its start, its end, its statistics and its work.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        rank: int | None = None,
        accelerators: int | None = None,
        labels: dict[str, str] | None = None,
        directory: str | os.PathLike[str] | None = None,
        server: str | None = None,
        timeline: bool | None = None,
    ) -> None:
        from chiphours import _name, _segment, _shared  # here, to keep the package quick to import

        given = _environment.text(name or "") or _name.given()
        self.name = given or _name.derived()
        self.rank = _environment.rank() if rank is None or int(rank) < 0 else int(rank)  # -1 is "not distributed"
        self._timeline = (self.rank or 0) < TIMELINE_RANKS if timeline is None else timeline
        self.accelerators = accelerators or _environment.allocated_accelerators()
        """How many the whole job holds, if that is known. It can be set until the first step."""
        self._pid = os.getpid()
        self._signalled = self._has_steps = False
        self._waits: Waits | None = None
        self._work = {"work_seconds": 0.0, "work_steps": 0.0}
        self._add_step: Callable[[Step], None] = self._add_first_step
        segment = _shared.join_early(_segment.describe(self.name, self.rank, named=bool(given)))
        self._journal = Journal(self.name, self.rank, directory, server, segment)
        _shared.set_default(self._journal)
        self._place = _segment.place()
        self._record_life(
            "job_start",
            accelerators=self.accelerators,
            card_share=_slurm.card_share(),
            labels=_environment.labels(labels) or None,
        )

        self._statistics = _statistics.Statistics()
        self._began = self._last_snapshot = time.monotonic()
        self._watcher = Repeater("collect statistics", self._watch, _WATCH_EVERY)
        _sigterm.listen(self._on_sigterm)
        _open.append(self)

    @property
    def folder(self) -> Path:
        """The folder to give to `chiphours report`."""
        return self._journal.path.parent

    @property
    def has_steps(self) -> bool:
        """Whether `step` has been called."""
        return self._has_steps

    def step(
        self, step: SupportsInt, *, tokens: SupportsFloat | None = None, flops: SupportsFloat | None = None
    ) -> None:
        """Marks the start of a step. Each argument may be a NumPy number or a tensor, which is read on another thread.

        Args:
            tokens: How many the whole job trains on in this one step, over all its ranks.
            flops: The model's floating-point operations for those, forward and backward.
        """
        work = None if tokens is None and flops is None else {"tokens": freeze(tokens), "flops": freeze(flops)}
        self._add_step((time.time(), step if type(step) is int else freeze(step), work))

    def phase(self, phase: Phase) -> AbstractContextManager[None]:
        """Times one of the ledger's own phases. Any other name makes an `event`."""
        return _Reusable(lambda: self._span(phase)) if phase in _PHASES else self.event(phase)

    def event(self, name: str) -> AbstractContextManager[None]:
        """Times named work that holds up training, such as "eval"."""
        return _Reusable(lambda: self._span("custom", name=_environment.text(str(name).lower())))

    def checkpoint(
        self, step: SupportsInt | None = None, *, tier: Tier = "persistent", asynchronous: bool = False
    ) -> AbstractContextManager[None]:
        """Times the part of a save that blocks training. The checkpoint holds the result of `step`."""
        fields = {"tier": tier, "async": bool(asynchronous) or None}
        return _Reusable(lambda: self._checkpoint("checkpoint_save", step, fields))

    def restore(self, step: SupportsInt | None = None, *, tier: Tier = "persistent") -> AbstractContextManager[None]:
        """Times a restore."""
        return _Reusable(lambda: self._checkpoint("checkpoint_restore", step, {"tier": tier}))

    def slices(self, *, active: int, available: int, total: int) -> None:
        """Records an elastic job's slices from now on."""
        self.record("slices", active_slices=active, available_slices=available, total_slices=total)

    def record(self, kind: str, at: float | None = None, **fields: Any) -> None:
        """Adds any event of the event format to the timeline, for a framework that tells of work once it is over.

        Args:
            at: In seconds since 1970. The default is now.
            fields: Those that are None are left out. A `step` may be a tensor.
        """
        if self._timeline:
            if "step" in fields:
                fields["step"] = freeze(fields["step"])
            self._journal.event(kind, at, **fields)

    def record_entry(self, entry: Mapping[str, Any]) -> None:
        """Adds an entry of ml-goodput-measurement or of Orbax's logger to the timeline."""
        if self._timeline:
            self._journal.add({**entry, "job_name": self.name})

    def record_fault(self, cause: str) -> None:
        """Gives the attempt's end a cause, such as "preemption", even if the program then ends cleanly."""
        self._record_life("fault", cause=cause)

    def record_totals(self, **totals: float) -> None:
        """Adds running totals of this attempt to the worker's statistics."""
        # With no time, they replace none of the last snapshot's levels.
        self._journal.add_untimed("worker_stats", host=os.uname().nodename, since=self._statistics.since, stats=totals)

    def close(self, error: BaseException | None = None) -> None:
        """Ends the attempt: cleanly, or because of `error`. Later calls on the job do nothing."""
        self._finish(ended=True, cause=_causes.of_exception(error))

    def __enter__(self) -> "Job":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close(error)

    def _record_life(self, kind: str, **fields: Any) -> None:
        """Every rank records its start, its end and its faults, with where it ran."""
        self._journal.event(kind, **fields, **self._place)

    @contextmanager
    def _span(self, phase: str, **fields: Any) -> Iterator[None]:
        self.record("phase_start", phase=phase, **fields)
        try:
            with nullcontext() if phase == "data_loading" else self._no_work():
                yield
        finally:
            self.record("phase_end", phase=phase, **fields)

    @contextmanager
    def _checkpoint(self, kind: str, step: SupportsInt | None, fields: dict[str, Any]) -> Iterator[None]:
        """One that fails takes its time, but holds no step."""
        began, step = time.time(), freeze(step)
        self.record("phase_start", began, phase=kind)
        try:
            with self._no_work():
                yield
        except BaseException:
            self.record("phase_end", phase=kind)
            raise
        self.record(kind, began, step=step, seconds=round(max(time.time() - began, 0), 6), **fields)

    @contextmanager
    def _no_work(self) -> Iterator[None]:
        """The ledger books this time by itself, so a rank that spends it alone is no straggler."""
        waits = self._waits
        sample = waits.pause() if waits else None
        try:
            yield
        finally:
            if waits:
                waits.resume(sample)

    def _add_first_step(self, item: Step) -> None:
        """By now the framework has its devices. Later steps go straight to the queue."""
        self._add_step = self._journal.steps.append if self._timeline else _ignore
        self._has_steps = True
        with harmless("count the accelerators"):
            _statistics.watch()
            self.accelerators = self.accelerators or _environment.accelerators_in_use()
        model = None
        with harmless("name the accelerators"):
            model = _environment.accelerator_model()
        at, step, work = item
        self.record("step_start", at, step=step, work=work, accelerators=self.accelerators, accelerator_model=model)
        if "torch.distributed" in sys.modules and os.getpid() == self._pid:
            with harmless("measure the rank's work"):
                self._measure_work(at, step)

    def _measure_work(self, at: float, step: Any) -> None:
        from chiphours._torch_waits import Waits

        self._waits = waits = Waits.start(self._record_work)
        if waits is None:
            return
        record = self._add_step

        def add_step(item: Step) -> None:
            record(item)
            try:
                waits.meter.step(item[0], item[1])
            except Exception as error:
                self._add_step = record
                waits.meter.sample = None
                warn_once("work", f"cannot measure the rank's work: {error}")

        waits.meter.step(at, step)
        self._add_step = add_step

    def _record_work(self, at: float, step: Any, end_step: Any, seconds: float) -> None:
        node = self._place["node"]
        self._journal.event("rank_work", at, step=step, end_step=end_step, seconds=round(seconds, 6), node=node)
        if type(step) is int and type(end_step) is int and end_step > step:
            self._work["work_seconds"] = round(self._work["work_seconds"] + seconds, 6)
            self._work["work_steps"] += end_step - step

    def _watch(self) -> None:
        _statistics.watch()
        now = time.monotonic()
        if now - self._last_snapshot >= min(max(self._last_snapshot - self._began, 1), _SNAPSHOT_EVERY):
            self._last_snapshot = now
            self._snapshot()

    def _snapshot(self) -> None:
        with harmless("collect statistics"):
            size = None if self.rank is None else _environment.number("WORLD_SIZE")
            snapshot = self._statistics.snapshot()
            if self._waits:
                snapshot["stats"]["collective_count"] = self._waits.collectives
            if self._work["work_steps"]:
                snapshot["stats"] |= self._work
            self._journal.event("worker_stats", host=os.uname().nodename, world_size=size, **snapshot)

    def _on_sigterm(self, fatal: bool) -> None:
        if not self._signalled:
            self._signalled = True
            self.record_fault(_causes.of_sigterm())
        if fatal:
            self._record_life("job_end", cause=_causes.of_sigterm())
            self._snapshot()
            self._journal.deliver(_SIGNAL_PATIENCE)
        else:
            self._journal.flush(_SIGNAL_PATIENCE)

    def _finish(self, ended: bool, cause: str | None) -> None:
        if self not in _open:
            return
        _open.remove(self)
        self._timeline, self._add_step = False, _ignore
        if os.getpid() == self._pid:  # a forked child's exit is not the job's
            if self._waits:
                with harmless("measure the rank's work"):
                    self._waits.stop()
            if ended:
                self._record_life("job_end", cause=cause)
            _sigterm.forget(self._on_sigterm)
            self._watcher.stop()
            self._snapshot()
        self._journal.close()


def _ignore(_: object) -> None:
    pass


@atexit.register
def _finish_all() -> None:
    """A job that was never closed has failed if an exception ended the program. Otherwise its end is not known."""
    cause = None if hasattr(sys, "ps1") else _causes.of_exception(getattr(sys, "last_value", None))
    for job in list(_open):
        job._finish(ended=cause is not None, cause=cause)


def _after_fork() -> None:
    for job in _open:
        job._add_step = job._add_first_step
        job._waits = None


os.register_at_fork(after_in_child=_after_fork)
