"""The recorder that a training loop calls."""

import atexit
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, SupportsInt, get_args

from chiphours import _arguments, _causes, _children, _environment, _sigterm, _slurm, _statistics
from chiphours._background import Repeater
from chiphours._children import Identity
from chiphours._identity import identify
from chiphours._journal import EXIT_PATIENCE, Journal, Step
from chiphours._rank_work import RankWork
from chiphours._reusable import Reusable
from chiphours._snapshots import Snapshots
from chiphours._trouble import harmless
from chiphours._values import freeze

if TYPE_CHECKING:
    from chiphours._device_time import DeviceTime

Phase = Literal[
    "accelerator_init", "training_prep", "data_loading", "elastic_slice_down", "elastic_scale_up", "elastic_reinit"
]
Tier = Literal["persistent", "local"]
_PHASES = get_args(Phase)

_WATCH_EVERY = 0.25
# How long SIGTERM's action is held up for the disk, and then for the server.
_SIGNAL_PATIENCE = 1.0

_open: list["Job"] = []
_inherited: list["DeviceTime | None"] = []


def current() -> "Job | None":
    """The job that was opened last, of those that are still open."""
    return next((job for job in reversed(_open) if job._can_be_current), None)


class Job:
    """One attempt of a training job. It starts when made, and ends with its `with` block or `close`.

    No method waits for a disk, a server or a device, or raises; only closing waits, for a few seconds at most.
    In a worker process it records in its parent's attempt, whether it came by a fork, by pickling, or by the top
    level of the script running again.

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
        device_time: Whether steps, phases and checkpoints are dated by when PyTorch's CUDA stream comes to them,
            rather than the host. The default is CHIPHOURS_DEVICE_TIME, or else no.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        rank: SupportsInt | str | None = None,
        accelerators: SupportsInt | str | None = None,
        labels: Mapping[str, object] | str | None = None,
        directory: str | os.PathLike[str] | None = None,
        server: str | None = None,
        timeline: bool | None = None,
        device_time: bool | None = None,
    ) -> None:
        from chiphours import _shared  # here, to keep the package quick to import

        own = identify(name, rank, directory, timeline)
        parents = _children.original(own["name"])
        is_owner = parents is None and not _children.is_repeating_parent()
        self._open_journal(parents or own, None if server is None else str(server or ""), is_owner)
        _shared.set_default(self._journal)
        self.accelerators = accelerators
        if device_time is None:
            device_time = _arguments.switch("CHIPHOURS_DEVICE_TIME", os.environ.get("CHIPHOURS_DEVICE_TIME"))
        self._wants_device_time = bool(_arguments.switch("device_time", device_time))
        if is_owner:
            _children.announce(own)
            self._begin(labels)
        _open.append(self)

    def _open_journal(self, identity: Identity, server: str | None, is_owner: bool) -> None:
        """Only the process that owns a job records its start, its end, its signals and its statistics."""
        from chiphours import _segment

        self.name = identity["name"]
        self.rank = identity["rank"]
        self._identity = identity
        self._server = server
        self._timeline = identity["timeline"]
        self._owner = os.getpid() if is_owner else None
        self._can_be_current = True
        self._signalled = self._has_steps = self._wants_device_time = self._is_renewal_due = False
        self._accelerators: int | None = None
        self._device_time: DeviceTime | None = None
        self._add_step: Callable[[Step], None] = self._add_first_step
        self._journal: Journal = Journal(
            self.name, self.rank, identity["directory"], server, identity["segment"], follows=not is_owner
        )
        self._place = _segment.place()
        self._work = RankWork(self._journal, self._place["node"])
        self._snapshots = Snapshots(self._journal, self.rank, self._work)

    def _begin(self, labels: object) -> None:
        self._record_life(
            "job_start",
            accelerators=self.accelerators,
            card_share=_slurm.card_share(),
            labels=_environment.labels(labels) or None,
        )
        self._watcher = Repeater("collect statistics", self._watch, _WATCH_EVERY)
        _sigterm.listen(self._on_sigterm)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle may be saved with a checkpoint, so it has no password."""
        server = self._server and re.sub(r"(?<=//).*@|\?.*", "", self._server)
        return _unpickle, ({**self._identity, "timeline": self._timeline}, server)

    @property
    def accelerators(self) -> int | None:
        """How many the whole job holds, if that is known. It can be set until the first step."""
        return self._accelerators

    @accelerators.setter
    def accelerators(self, count: SupportsInt | str | None) -> None:
        self._accelerators = _arguments.count("accelerators", count) or _environment.allocated_accelerators()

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
        if self._is_renewal_due:
            self._is_renewal_due = False
            _sigterm.renew()

    def phase(self, phase: Phase) -> AbstractContextManager[None]:
        """Times one of the ledger's own phases. Any other name makes an `event`."""
        name = str(phase).strip().lower()
        return Reusable(lambda: self._span(name)) if name in _PHASES else self.event(phase)

    def event(self, name: str) -> AbstractContextManager[None]:
        """Times named work that holds up training, such as "eval"."""
        return Reusable(lambda: self._span("custom", name=_environment.text(str(name).lower())))

    def checkpoint(
        self, step: SupportsInt | None = None, *, tier: Tier = "persistent", asynchronous: bool = False
    ) -> AbstractContextManager[None]:
        """Times the part of a save that blocks training. The checkpoint holds the result of `step`."""
        fields = {"tier": _arguments.tier(tier), "async": _arguments.switch("asynchronous", asynchronous) or None}
        return Reusable(lambda: self._checkpoint("checkpoint_save", step, fields))

    def restore(self, step: SupportsInt | None = None, *, tier: Tier = "persistent") -> AbstractContextManager[None]:
        """Times a restore."""
        return Reusable(lambda: self._checkpoint("checkpoint_restore", step, {"tier": _arguments.tier(tier)}))

    def slices(self, *, active: int, available: int, total: int) -> None:
        """Records an elastic job's slices from now on."""
        self.record(
            "slices", active_slices=freeze(active), available_slices=freeze(available), total_slices=freeze(total)
        )

    def record(self, kind: str, at: float | None = None, **fields: Any) -> None:
        """Adds any event of the event format to the timeline, for a framework that tells of work once it is over.

        Args:
            at: In seconds since 1970. The default is now.
            fields: Those that are None are left out. A `step` may be a tensor.
        """
        if "step" in fields:
            fields["step"] = freeze(fields["step"])
        if at is None:
            self._now(lambda now: self._journal.event(kind, now, **fields))
        elif self._timeline:
            with harmless("record an event"):
                self._journal.event(kind, float(at), **fields)

    def record_entry(self, entry: Mapping[str, Any]) -> None:
        """Adds an entry of ml-goodput-measurement or of Orbax's logger to the timeline."""
        if self._timeline:
            with harmless("record an entry"):
                self._journal.add({**entry, "job_name": self.name})

    def record_fault(self, cause: str) -> None:
        """Gives the attempt's end a cause, such as "preemption", even if the program then ends cleanly."""
        self._record_life("fault", cause=cause)

    def record_totals(self, **totals: float) -> None:
        """Adds running totals of this attempt to the worker's statistics."""
        self._snapshots.add_totals(totals)

    def close(self, error: BaseException | None = None) -> None:
        """Ends the attempt: cleanly, or because of `error`. Later calls on the job do nothing."""
        self._finish(ended=True, cause=_causes.of_exception(error))

    def __enter__(self) -> "Job":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close(error)

    def _now(self, write: Callable[[float], None]) -> None:
        """Calls `write` with the time of this point in the training, if this process keeps a timeline."""
        if self._timeline and self._device_time:
            self._device_time.when_reached(write)
        elif self._timeline:
            write(time.time())

    def _record_life(self, kind: str, **fields: Any) -> None:
        """Every rank records its start, its end and its faults, with where it ran."""
        self._journal.event(kind, **fields, **self._place)

    @contextmanager
    def _span(self, phase: str, **fields: Any) -> Iterator[None]:
        self.record("phase_start", phase=phase, **fields)
        try:
            with nullcontext() if phase == "data_loading" else self._work.paused():
                yield
        finally:
            self.record("phase_end", phase=phase, **fields)

    @contextmanager
    def _checkpoint(self, kind: str, step: SupportsInt | None, fields: dict[str, Any]) -> Iterator[None]:
        """One that fails takes its time, but holds no step."""
        began = time.time()
        step = freeze(step)

        def begin(now: float) -> None:
            nonlocal began
            began = now
            self._journal.event("phase_start", now, phase=kind)

        def end(now: float) -> None:
            self._journal.event(kind, began, step=step, seconds=round(max(now - began, 0), 6), **fields)

        self._now(begin)
        try:
            with self._work.paused():
                yield
        except BaseException:
            self.record("phase_end", phase=kind)
            raise
        self._now(end)

    def _add_first_step(self, item: Step) -> None:
        """By now the framework has its devices. Later steps go straight to the queue."""
        if self._journal.is_muted():
            return
        self._add_step = self._journal.steps.append if self._timeline else _ignore
        self._has_steps = True
        with harmless("count the accelerators"):
            _statistics.watch()
            self.accelerators = self.accelerators or _environment.accelerators_in_use()
        model = None
        with harmless("name the accelerators"):
            model = _environment.accelerator_model()
        at, step, work = item
        if self._wants_device_time and self._timeline:
            with harmless("read the device's time"):
                self._follow_device()
        described = {"accelerators": self.accelerators, "accelerator_model": model}
        self.record("step_start", None if self._device_time else at, step=step, work=work, **described)
        if "torch.distributed" in sys.modules and os.getpid() == self._owner:
            with harmless("measure the rank's work"):
                self._work.measure(item, self._add_step, self._send_steps_to)

    def _follow_device(self) -> None:
        from chiphours._device_time import DeviceTime

        self._device_time = DeviceTime.start()
        if self._device_time:
            self._add_step = lambda item: self._now(lambda now: self._journal.steps.append((now, *item[1:])))

    def _send_steps_to(self, add_step: Callable[[Step], None]) -> None:
        self._add_step = add_step

    def _watch(self) -> None:
        self._is_renewal_due = True
        if self._device_time:
            self._device_time.give_up_overdue()
        _statistics.watch()
        self._snapshots.take_if_due()

    def _on_sigterm(self, fatal: bool) -> None:
        if not self._signalled:
            self._signalled = True
            self.record_fault(_causes.of_sigterm())
        if fatal:
            if self._device_time:
                self._device_time.finish(patience=0)
            self._record_life("job_end", cause=_causes.of_sigterm())
            self._snapshots.take()
            self._journal.deliver(_SIGNAL_PATIENCE)
        else:
            self._journal.flush(_SIGNAL_PATIENCE)

    def _finish(self, ended: bool, cause: str | None) -> None:
        try:
            _open.remove(self)
        except ValueError:
            return
        if self._device_time:
            self._device_time.finish(EXIT_PATIENCE if cause is None else 0)
        self._timeline, self._add_step = False, _ignore
        if os.getpid() == self._owner:  # a child's exit is not the job's
            self._work.stop()
            if ended:
                self._record_life("job_end", cause=cause)
            _sigterm.forget(self._on_sigterm)
            self._watcher.stop()
            self._snapshots.take()
        self._journal.close()


def _unpickle(identity: Identity, server: str | None) -> Job:
    """One that comes out of a checkpoint becomes the open job of its name, so that it records in the new attempt."""
    namesakes = [job for job in _open if job.name == identity["name"]]
    same = [job for job in namesakes if job._identity["segment"] == identity["segment"]]
    if found := same or [job for job in namesakes if job._owner == os.getpid()]:
        return found[-1]
    job = Job.__new__(Job)
    job._open_journal(identity, server, is_owner=False)
    job._can_be_current = False
    _open.append(job)
    return job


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
        job._work.forget()
        job._wants_device_time = False
        # CUDA cannot be used after a fork, not even to free a mark.
        _inherited.append(job._device_time)
        job._device_time = None


os.register_at_fork(after_in_child=_after_fork)
