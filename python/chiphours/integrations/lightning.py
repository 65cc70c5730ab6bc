"""Records a Lightning Trainer: `Trainer(callbacks=[GoodputCallback()])`."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

from chiphours.integrations._callback import Recording

# Lightning has two names, and refuses the callbacks of the other one.
if not TYPE_CHECKING and "pytorch_lightning" in sys.modules and "lightning.pytorch" not in sys.modules:
    from pytorch_lightning import Callback
else:
    from lightning.pytorch import Callback


class GoodputCallback(Callback):
    """Records each `fit`: its steps, validation, saves and restore. Steps count from 1, as checkpoints' names do.

    The arguments are those of `chiphours.Job`; inside an open one, that is used.
    """

    def __init__(self, name: str | None = None, **options: Any) -> None:
        self._name, self._options = name, options
        self._recording: Recording | None = None
        self._wrapped = ExitStack()
        self._step = -1

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage != "fit":
            return
        # Lightning starts its own processes, which may have no rank in their environment.
        self._recording = Recording(self._name, {"rank": trainer.global_rank} | self._options)
        self._step, job = -1, self._recording.job
        if type(trainer.accelerator).__name__ != "CPUAccelerator":
            job.accelerators = job.accelerators or trainer.world_size
        self._recording.switch(job.phase("training_prep"))
        # No hook follows a save, or precedes a restore.
        self._time(trainer, "save_checkpoint", lambda: job.checkpoint(trainer.global_step))
        self._time(trainer.strategy, "load_checkpoint", job.restore)

    def _time(self, owner: Any, method: str, timer: Callable[[], AbstractContextManager[None]]) -> None:
        original, was_own = getattr(owner, method), method in vars(owner)

        def timed(*args: Any, **kwargs: Any) -> Any:
            with timer():
                return original(*args, **kwargs)

        setattr(owner, method, timed)
        self._wrapped.callback(lambda: setattr(owner, method, original) if was_own else delattr(owner, method))

    def on_train_batch_start(self, trainer: Any, *_: Any, **__: Any) -> None:
        if self._recording and trainer.global_step != self._step:  # batches that accumulate are one step
            self._step = trainer.global_step
            self._recording.switch()
            self._recording.job.step(self._step + 1)

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        if self._recording and not trainer.sanity_checking:
            self._recording.switch(self._recording.job.event("eval"))

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if self._recording and not trainer.sanity_checking:
            self._recording.switch()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._close(exception)

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._close(None)

    def _close(self, error: BaseException | None) -> None:
        self._wrapped.close()
        if self._recording:
            self._recording.close(error)
            self._recording = None
