"""Finds a job's rank and accelerators in what its launcher and framework provide.

No framework is imported here, and no device is started.
"""

import math
import os
import re
import sys
from contextlib import suppress
from typing import Any

from chiphours import _arguments, _slurm
from chiphours._trouble import warn_once

_MAX_LABELS = 32
# Innermost launcher first: torchrun under srun has one Slurm task for a whole node.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID")
_POD_RANK_VARIABLES = ("JOB_COMPLETION_INDEX", "TPU_WORKER_ID")


def text(value: object, limit: int = 256) -> str:
    """A name as the event format takes it: valid UTF-8 of at most `limit` bytes, with no NUL."""
    return str(value).replace("\0", "").encode(errors="replace")[:limit].decode(errors="ignore")


def number(*variables: str) -> int | None:
    """The first of these environment variables that holds a count."""
    for variable in variables:
        value = os.environ.get(variable, "").strip()
        if re.fullmatch("[0-9]{1,10}", value) and int(value) <= _arguments.MAX_COUNT:
            return int(value)
    return None


def ray_train(getter: str) -> Any:
    """What a method of Ray Train's context returns, or None."""
    with suppress(Exception):  # Ray is not loaded, or this is no Train worker
        return getattr(sys.modules["ray.train"].get_context(), getter)()
    return None


def rank() -> int | None:
    """This process's rank in the whole job."""
    jax_rank = None
    with suppress(KeyError, AttributeError):
        # jax.process_index() would start the backend.
        state = sys.modules["jax._src.distributed"].global_state
        jax_rank = state.process_id if state.client is not None else None
    found = (ray_train("get_world_rank"), jax_rank, number(*_RANK_VARIABLES, *_POD_RANK_VARIABLES))
    return next((int(value) for value in found if value is not None), None)


def allocated_accelerators() -> int | None:
    """The whole job's accelerators, where the user or the scheduler says so."""
    topology = os.environ.get("TPU_TOPOLOGY", "")
    chips = math.prod(map(int, topology.split("x"))) if re.fullmatch(r"[0-9]{1,3}(x[0-9]{1,3}){1,2}", topology) else 0
    given = _arguments.count("CHIPHOURS_ACCELERATORS", os.environ.get("CHIPHOURS_ACCELERATORS"))
    return given or _slurm.gpus() or chips * (number("MEGASCALE_NUM_SLICES") or 1) or None


def accelerators_in_use() -> int | None:
    """The whole job's accelerators, as far as its framework shows once it is running. None on CPUs."""
    if workers := ray_train("get_world_size"):
        return int(workers * len(sys.modules["ray"].get_gpu_ids())) or None
    bridge = sys.modules.get("jax._src.xla_bridge")
    if bridge and bridge.backends_are_initialized():
        devices = [device for device in sys.modules["jax"].devices() if device.platform != "cpu"]
        # Some TPUs show each core as a device; the cores of a chip share their coordinates.
        chips = {(getattr(d, "slice_index", 0), str(d.coords if d.platform == "tpu" else d.id)) for d in devices}
        return len(chips) or None
    torch = sys.modules.get("torch")
    if torch and "torch_xla" not in sys.modules and not getattr(torch, "accelerator", torch.cuda).device_count():
        return None
    if "LOCAL_RANK" in os.environ or "RANK" in os.environ:
        return number("WORLD_SIZE") or None
    # The Kubernetes device plugin lists the pod's GPUs, which are the job's if it has no other pod.
    listed = re.findall("(?:^|,)(?:GPU|MIG)-", os.environ.get("NVIDIA_VISIBLE_DEVICES", ""))
    return len(listed) or None if rank() is None else None


def accelerator_model() -> str | None:
    """What this process's framework calls its accelerators, if it has started them."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    if bridge and bridge.backends_are_initialized():
        kinds = {device.device_kind for device in sys.modules["jax"].devices() if device.platform != "cpu"}
        if kinds:
            return text(" + ".join(sorted(kinds)))
    cuda = sys.modules.get("torch.cuda")
    return text(cuda.get_device_name()) if cuda and cuda.is_initialized() else None


def labels(given: object) -> dict[str, str]:
    """CHIPHOURS_LABELS, such as `team=research,cluster=a`, overlaid with those given."""
    merged = _arguments.labels(os.environ.get("CHIPHOURS_LABELS")) | _arguments.labels(given)
    valid = [key for key in merged if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_./-]{0,62}", key)][:_MAX_LABELS]
    if len(valid) < len(merged):
        warn_once("labels", f"a job has up to {_MAX_LABELS} labels, with keys like team or a.b/c; others are left out")
    return {key: text(merged[key]) for key in valid}
