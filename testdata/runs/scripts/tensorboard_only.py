"""Makes ../tensorboard-only: a PyTorch loop that logs only to TensorBoard, killed once and resumed.

pip install torch tensorboard; python tensorboard_only.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stopwatch import Stopwatch, write_truth


def train(folder: Path, kill_after: int) -> None:
    import torch
    from torch.utils.tensorboard import SummaryWriter

    writer = SummaryWriter(str(folder), flush_secs=1)
    model = torch.nn.Sequential(*(torch.nn.Linear(768, 768) for _ in range(4)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    checkpoint, done = folder / "model.pt", 0
    if checkpoint.exists():
        done, weights = torch.load(checkpoint)
        model.load_state_dict(weights)
    watch = Stopwatch(folder, kill_after)
    for step in range(done + 1, 151):
        batch = torch.randn(1536, 768)
        loss = (model(batch) - batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        watch.lap("step", step)
        writer.add_scalar("objective", loss.item(), step)
        writer.add_scalar("objective vs samples", loss.item(), step * 1536)
        writer.flush()
        if step % 40 == 0:
            torch.save((step, model.state_dict()), checkpoint)
            watch.lap("save", step)
        watch.kill_if_due(step)
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        train(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        fixture = Path(__file__).resolve().parent.parent / "tensorboard-only"
        with tempfile.TemporaryDirectory() as work:
            for kill_after in ["107", "-1"]:
                subprocess.run([sys.executable, __file__, work, kill_after], check=False)
                time.sleep(3)
            for i, events in enumerate(sorted(Path(work).glob("events.out.tfevents.*"))):
                (fixture / f"events.out.tfevents.attempt-{i + 1}").write_bytes(events.read_bytes())
            write_truth(Path(work), fixture / "stopwatch.json")
