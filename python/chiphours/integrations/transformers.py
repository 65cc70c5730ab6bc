"""Records a Hugging Face Trainer: `Trainer(..., callbacks=[GoodputCallback()])`."""

import functools
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from transformers import TrainerCallback

from chiphours._trouble import harmless
from chiphours.integrations._callback import Recording


class GoodputCallback(TrainerCallback):
    """Records steps, evaluations and saves. Steps count from 1, as Trainer's checkpoints do.

    The attempt starts when the callback is made, and all until the first step is preparation: Trainer has no hook
    around its restore. The arguments are those of `chiphours.Job`; inside an open one, that is used.
    """

    def __init__(self, name: str | None = None, **options: Any) -> None:
        self._name, self._options = name, options
        self._recording: Recording | None = Recording(name, options)
        self._recording.switch(self._recording.job.phase("training_prep"))
        self._training = False
        # When Trainer last finished a step, an evaluation or a save.
        self._idle_since = 0.0
        self._evaluating = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as a hyperparameter search makes for another process, records its own attempt."""
        return _rebuild, (self._name, self._options)

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._recording and self._training:  # the program caught an exception, and tries again
            self._recording.close(RuntimeError())
            self._recording = None
        self._recording = self._recording or Recording(self._name, self._options)
        _time_saves_on_sigterm()
        self._training, self._evaluating, self._idle_since = True, False, time.time()

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._recording:
            self._recording.switch()
            self._evaluating = False
            self._recording.job.step(state.global_step + 1)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._announce(control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._announce(control)

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._recording and self._training:
            if not self._evaluating:  # a second data set, or an evaluation that nothing announced
                self._recording.job.record("phase_start", self._idle_since, phase="custom", name="eval")
            self._recording.job.record("phase_end", phase="custom", name="eval")
            self._evaluating = False
            self._announce(control)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._recording and self._training:
            seconds = round(max(time.time() - self._idle_since, 0), 6)
            self._recording.job.record("checkpoint_save", self._idle_since, step=state.global_step, seconds=seconds)
            self._idle_since = time.time()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._recording:
            self._recording.close()
        self._recording, self._training = None, False

    def _announce(self, control: Any) -> None:
        """Trainer calls no hook before an evaluation or a save, but its flags say what comes next."""
        self._idle_since = time.time()
        if self._recording and control.should_evaluate:
            self._evaluating = True
            self._recording.job.record("phase_start", self._idle_since, phase="custom", name="eval")
        elif self._recording and control.should_save:
            self._recording.job.record("phase_start", self._idle_since, phase="checkpoint_save")


@functools.cache
def _time_saves_on_sigterm() -> None:
    """With `enable_jit_checkpoint`, Trainer saves from inside another callback, and tells no hook of it."""
    with suppress(ImportError, AttributeError):  # version 4 has no such save
        from transformers.trainer_jit_checkpoint import CheckpointManager

        original = CheckpointManager.execute_jit_checkpoint

        @functools.wraps(original)
        def save(manager: Any, *args: Any, **kwargs: Any) -> Any:
            span: AbstractContextManager[None] = nullcontext()
            with harmless("time a save on SIGTERM"):
                trainer = manager.trainer
                for callback in trainer.callback_handler.callbacks:
                    if isinstance(callback, GoodputCallback) and callback._recording:
                        span = callback._recording.job.checkpoint(trainer.state.global_step)
            with span:
                return original(manager, *args, **kwargs)

        CheckpointManager.execute_jit_checkpoint = save


def _rebuild(name: str | None, options: dict[str, Any]) -> GoodputCallback:
    return GoodputCallback(name, **options)
