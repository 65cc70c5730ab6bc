"""Hugging Face Trainer, which saves only on SIGTERM. Arguments: the step after which it gets one."""

import os
import signal
import sys
import time
from pathlib import Path

import torch
import transformers

from chiphours.integrations.transformers import GoodputCallback
from stopwatch import Stopwatch

watch = Stopwatch(Path(), -1)


class Timer(transformers.TrainerCallback):
    def on_step_begin(self, args, state, control, **_):
        watch.start()

    def on_step_end(self, args, state, control, **_):
        watch.lap("step", state.global_step)
        if state.global_step == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGTERM)


class SlowDisk(transformers.Trainer):
    def _save_checkpoint(self, *args, **kwargs):
        before = time.time() - watch.since
        watch.start()
        super()._save_checkpoint(*args, **kwargs)
        time.sleep(4)
        watch.lap("save", self.state.global_step)
        watch.since -= before


config = transformers.GPT2Config(vocab_size=500, n_layer=1, n_head=2, n_embd=32, bos_token_id=0, eos_token_id=0)
model = transformers.GPT2LMHeadModel(config)
model.register_forward_pre_hook(lambda *_: time.sleep(0.2))
rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(500, (800, 16))]
arguments = transformers.TrainingArguments(
    "out", max_steps=60, save_strategy="no", enable_jit_checkpoint=True, use_cpu=True
)
watch.mark()
trainer = SlowDisk(model, arguments, train_dataset=rows, callbacks=[Timer(), GoodputCallback("trainer")])
trainer.train(resume_from_checkpoint=any(Path("out").glob("checkpoint-*")))
watch.mark()
