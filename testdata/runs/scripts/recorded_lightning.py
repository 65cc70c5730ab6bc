"""Lightning, recorded by its callback. Arguments: the step to die after."""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from chiphours.integrations.lightning import GoodputCallback
from stopwatch import Stopwatch

watch = Stopwatch(Path(), int(sys.argv[1]))


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(*(torch.nn.Linear(1536, 1536) for _ in range(3)))

    def training_step(self, batch, _):
        return (self.layers(batch) - batch).square().mean()

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


class Timer(lightning.Callback):
    def on_train_start(self, *_):
        watch.start()

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        if index % 2:
            watch.lap("step", trainer.global_step)
            watch.kill_if_due(trainer.global_step)

    def on_validation_end(self, trainer, _):
        watch.lap("eval", trainer.global_step)

    def on_train_epoch_start(self, trainer, _):
        watch.lap("save", trainer.global_step)


saves = ModelCheckpoint("checkpoints", save_on_train_epoch_end=True)
options = {"accumulate_grad_batches": 2, "logger": False, "enable_progress_bar": False}
trainer = lightning.Trainer(max_epochs=4, callbacks=[GoodputCallback("lightning"), Timer(), saves], **options)
model, batches = Model(), [torch.randn(512, 1536)] * 40
loaders = [torch.utils.data.DataLoader(data, batch_size=None) for data in (batches, batches[:10])]
watch.mark()
trainer.fit(model, *loaders, ckpt_path=next(Path().glob("checkpoints/*.ckpt"), None))
watch.mark()
