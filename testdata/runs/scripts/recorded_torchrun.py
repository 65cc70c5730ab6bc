"""Two ranks of PyTorch under torchrun, recorded by chiphours.Job. Arguments: the step that rank 0 dies after."""

import os
import sys
from pathlib import Path

import torch

import chiphours
from stopwatch import Stopwatch

rank, saved = int(os.environ["RANK"]), Path("checkpoint.pt")
Path(f"rank-{rank}").mkdir(exist_ok=True)
watch = Stopwatch(Path(f"rank-{rank}"), -1) if rank else Stopwatch(Path(), int(sys.argv[1]))
watch.mark()
with chiphours.Job() as job:
    with job.phase("accelerator_init"):
        torch.distributed.init_process_group("gloo")
    with job.phase("training_prep"):
        layers = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(3)))
        model = torch.nn.parallel.DistributedDataParallel(layers)
        optimizer, batch, first = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(1024, 1024), 0
        loss = torch.compile(lambda output: (output - batch).square().mean(), backend="eager")
    if saved.exists():
        with job.restore():
            first, weights = torch.load(saved)
            layers.load_state_dict(weights)
    counter = torch.tensor(first)
    for step in range(first, 80):
        job.step(counter)
        counter += 1
        watch.start()
        with chiphours.timed("forward"):
            value = loss(model(batch))
        with chiphours.timed("backward"):
            value.backward()
        optimizer.step()
        optimizer.zero_grad()
        watch.lap("step", step)
        watch.kill_if_due(step)
        if step % 20 == 19:
            with job.checkpoint(step):
                if rank == 0:
                    torch.save((step + 1, layers.state_dict()), saved)
                torch.distributed.barrier()
            watch.lap("save", step)
    torch.distributed.destroy_process_group()
watch.mark()
