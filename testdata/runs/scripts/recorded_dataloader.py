"""A DataLoader whose workers start again each epoch, under a Job at the top. Arguments: the workers' start method."""

import sys
import time
from pathlib import Path

import chiphours
from stopwatch import Stopwatch

watch = Stopwatch(Path(), -1)
if __name__ == "__main__":
    watch.mark()
job = chiphours.Job("loader")
with job.phase("training_prep"):
    import torch

    model = torch.nn.Linear(256, 256)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


class Samples(torch.utils.data.Dataset):
    def __init__(self) -> None:
        self.job = job

    def __len__(self) -> int:
        return 160

    def __getitem__(self, index: int) -> torch.Tensor:
        with self.job.phase("data_loading"):
            return torch.randn(256)


if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(Samples(), batch_size=8, num_workers=2, multiprocessing_context=sys.argv[1])
    with job:
        for epoch in range(3):
            with job.event("start_workers"):
                batches = iter(loader)
                first = next(batches)
            for index in range(20):
                job.step(20 * epoch + index)
                watch.start()
                model(next(batches) if index else first).square().mean().backward()
                optimizer.step()
                time.sleep(0.2)
                watch.lap("step", 20 * epoch + index)
            with job.event("stop_workers"):
                next(batches, None)
    watch.mark()
