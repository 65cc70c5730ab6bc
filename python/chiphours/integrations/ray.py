"""Records a Ray Train job from inside its workers: `TorchTrainer(recorded(train_fn), ...)`.

Ray's public callbacks run in the controller, seconds late and with no times, so this wraps the calls themselves.
"""

import functools
import inspect
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, ParamSpec, TypeVar

from chiphours import _environment
from chiphours._background import Repeater
from chiphours._job import Job
from chiphours._journal import logs_folder
from chiphours._trouble import harmless, warn_once

_STEP_KEYS = ("step", "global_step", "iteration", "epoch")
_LOOK_EVERY = 0.5

P = ParamSpec("P")
R = TypeVar("R")


def recorded(train_fn: Callable[P, R], *, step_key: str | None = None, **options: Any) -> Callable[P, R]:
    """Makes each run of a training function an attempt, with its reports, restores and exception.

    Args:
        step_key: The metric that names the step which a report ends. The default is the first there is of `step`,
            `global_step`, `iteration` and `epoch`. It is not used if a Trainer or Lightning callback records steps.
        options: Those of `chiphours.Job`. The folder, server and labels default to the driver's.
    """
    # Ray moves its workers to a scratch folder, and gives them an environment of their own.
    options["directory"] = logs_folder(options.get("directory"))
    options["labels"] = _environment.labels(options.get("labels"))
    options.setdefault("server", os.environ.get("CHIPHOURS_SERVER"))

    @functools.wraps(train_fn)
    def attempt(*args: P.args, **kwargs: P.kwargs) -> R:
        with Job(**options) as job, ExitStack() as patches:
            with harmless("record Ray Train's calls"):
                _Calls(job, (step_key,) if step_key else _STEP_KEYS).wrap(patches)
            with harmless("watch for Ray Train's preemptions"):
                _watch_for_preemption(job, patches)
            return train_fn(*args, **kwargs)

    return attempt


def _watch_for_preemption(job: Job, cleanups: ExitStack) -> None:
    """Records Ray's notice while the worker lives. Its public `get_preemption_info` is a barrier, so is not used."""
    from ray.train.v2._internal.execution import context

    notices = getattr(context.get_train_context(), "preemption_context", None)
    if notices is None:  # older versions give no notice
        return
    recorded_once = threading.Lock()

    def look() -> None:
        if notices.preemption_info is not None and recorded_once.acquire(blocking=False):
            job.record_fault("preemption")

    cleanups.callback(look)
    cleanups.callback(Repeater("watch for Ray Train's preemptions", look, _LOOK_EVERY).stop)


class _Calls:
    def __init__(self, job: Job, step_keys: tuple[str, ...]) -> None:
        self._job, self._step_keys = job, step_keys
        self._reports, self._seconds = 0, 0.0

    def wrap(self, patches: ExitStack) -> None:
        """`ray.train.report` may have been imported by name, so what it calls is wrapped."""
        from ray.train import Checkpoint
        from ray.train.v2._internal.execution.train_fn_utils import get_train_fn_utils

        for owner, name, wrapper in (
            (type(get_train_fn_utils()), "report", self._report),
            (Checkpoint, "to_directory", self._download),
            (Checkpoint, "as_directory", self._open),
        ):
            original = getattr(owner, name)
            setattr(owner, name, functools.partialmethod(functools.partial(wrapper, original)))
            patches.callback(setattr, owner, name, original)

    def _report(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        span: AbstractContextManager[None] = nullcontext()
        with harmless("record a report"):
            span = self._begin_report(inspect.signature(original).bind(*args, **kwargs).arguments)
        began = time.perf_counter()
        with span:
            result = original(*args, **kwargs)
        self._reports, self._seconds = self._reports + 1, self._seconds + time.perf_counter() - began
        self._job.record_totals(report_count=self._reports, report_seconds=round(self._seconds, 6))
        return result

    def _begin_report(self, given: dict[str, Any]) -> AbstractContextManager[None]:
        """Records the step that a report ends, and returns the span that times the report."""
        job = self._job
        step = next((given["metrics"][key] for key in self._step_keys if key in (given["metrics"] or {})), None)
        if step is None and not job.has_steps:
            warn_once("ray step", f"no steps are recorded, since reports have no metric {' or '.join(self._step_keys)}")
        elif not job.has_steps:
            accelerators = job.accelerators or (None if self._reports else _environment.accelerators_in_use())
            job.record("step_end", step=step, accelerators=accelerators)
        if given.get("checkpoint") is not None:
            return job.checkpoint(step, asynchronous=str(given.get("checkpoint_upload_mode")).endswith(".ASYNC"))
        # All ranks wait in turn, so their union would cover the steps.
        return nullcontext() if job.rank else job.event("report")

    def _restoring(self) -> Any:
        return nullcontext() if self._reports or self._job.has_steps else self._job.restore()

    def _download(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with self._restoring():
            return original(*args, **kwargs)

    @contextmanager
    def _open(self, original: Callable[..., Any], *args: Any) -> Iterator[Any]:
        """The block that has the folder is where the state is loaded, unless it goes on to train."""
        began = time.time()
        with original(*args) as directory:
            opened = time.time()
            is_restore = not (self._reports or self._job.has_steps)
            try:
                yield directory
            finally:
                ended = opened if self._reports or self._job.has_steps else time.time()
                if is_restore:
                    self._job.record("checkpoint_restore", began, seconds=round(max(ended - began, 0), 6))
