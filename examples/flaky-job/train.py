"""A stand-in for a training job, whose data loader hangs once. It needs only Python.

It keeps a checkpoint in the current folder until it has finished.
"""

import time
from pathlib import Path

STEPS = 30
SAVE_EVERY = 10
HANG_AT = 16
CHECKPOINT = Path("flaky-job.checkpoint")


def load_batch(step: int, resumed: bool) -> None:
    if step == HANG_AT and not resumed:
        time.sleep(3600)


def main() -> None:
    resumed = CHECKPOINT.exists()
    done = int(CHECKPOINT.read_text()) if resumed else 0
    for step in range(done + 1, STEPS + 1):
        load_batch(step, resumed)
        time.sleep(0.1)
        print(f"step {step}/{STEPS} loss {10 / (step + 2):.3f}")
        if step % SAVE_EVERY == 0:
            CHECKPOINT.write_text(str(step))
    CHECKPOINT.unlink()


if __name__ == "__main__":
    main()
