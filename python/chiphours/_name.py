"""Names a job. A name that the user gave joins runs; one that is derived here joins nothing."""

import os
import re
import sys
from pathlib import Path

from chiphours._environment import number, ray_train, text

# What Slurm calls a job that was given no name. A test holds `chiphours run` to the same list.
_SLURM_PLACEHOLDERS = {
    "bash",
    "chiphours",
    "interactive",
    "python",
    "python3",
    "sbatch",
    "sh",
    "torchrun",
    "wrap",
    "zsh",
}
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def given() -> str:
    """The name that the user gave outside the program, or else an empty one."""
    name = os.environ.get("CHIPHOURS_JOB")
    if name == os.environ.get("CHIPHOURS_JOB_DERIVED"):  # by `chiphours run`
        name = None
    return text(name or ray_train("get_experiment_name") or "")


def derived() -> str:
    """A name that stays the same when the job is restarted, and that unrelated jobs may have too."""
    if from_run := os.environ.get("CHIPHOURS_JOB"):
        return text(from_run)
    choices = (_slurm_name(), _torchrun_name(), kubernetes_owner(), _program())
    undashed = (choice.lstrip("- ") for choice in choices)
    name = next(filter(None, undashed), "job")
    task = number("SLURM_ARRAY_TASK_ID")
    return text(name if task is None else f"{name}_{task}")


def _program() -> str:
    script = sys.argv[0] if sys.argv else ""
    if script == "-m":  # the module's package is still being imported
        module = re.sub(r"^-\w*?m", "", sys.orig_argv[-len(sys.argv)])
        return module.removesuffix(".__main__").rpartition(".")[2]
    if script in ("", "-", "-c"):
        return "python"
    path = Path(script)
    return path.absolute().parent.name if path.stem == "__main__" else path.stem


def _slurm_name() -> str:
    name = os.environ.get("SLURM_JOB_NAME", "").removesuffix(".sh")
    return "" if name in _SLURM_PLACEHOLDERS else name


def _torchrun_name() -> str:
    run = os.environ.get("TORCHELASTIC_RUN_ID", "")
    return "" if run in ("none", torchrun_uuid()) else run


def torchrun_uuid() -> str:
    """With no --rdzv-id, torchrun's id is "none", or a UUID that is new for each launch."""
    run = os.environ.get("TORCHELASTIC_RUN_ID", "")
    return run if re.fullmatch(_UUID, run) else ""


def kubernetes_owner() -> str:
    """The pod's host name without what Kubeflow, JobSet and the Job controller append to their own."""
    if "KUBERNETES_SERVICE_HOST" not in os.environ:
        return ""
    generated = "[bcdfghjklmnpqrstvwxz2456789]"
    endings = [r"-(?:master|worker|chief|node)(?:-\d+)+", rf"(?<!-{generated}{{10}})-{generated}{{5}}"]
    if "JOB_COMPLETION_INDEX" in os.environ:
        endings.append(r"-\d+")
    match = re.fullmatch(rf"(.+?)(?:{'|'.join(endings)})", os.environ.get("HOSTNAME", ""))
    return match[1] if match else ""
