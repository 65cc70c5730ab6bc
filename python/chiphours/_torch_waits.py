"""Shows a `Meter` where PyTorch waits for other ranks, by wrapping a few of its methods while a job is open."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from chiphours._clocks import CudaClock, HostClock
from chiphours._trouble import harmless
from chiphours._work import Clock, Meter, Sample

Method = Callable[..., Any]

# ProcessGroup's, under the names of every release. A synchronous one of NCCL's leaves no Work to wait for.
_COLLECTIVES = """
    allreduce allreduce_coalesced broadcast reduce barrier gather gather_single scatter
    allgather allgather_coalesced _allgather_base allgather_into_tensor_coalesced
    all_gather_single all_gather_single_coalesced alltoall alltoall_base all_to_all_single
    reduce_scatter _reduce_scatter_base reduce_scatter_tensor_coalesced
    reduce_scatter_single reduce_scatter_single_coalesced
"""


def _clock(torch: Any) -> Clock | None:
    """None on a device whose time cannot be read."""
    if "torch_xla" in sys.modules:
        return None
    if torch.cuda.is_initialized():
        return CudaClock(torch)
    accelerator = getattr(torch, "accelerator", None)
    if accelerator and accelerator.is_available() and accelerator.current_accelerator().type not in ("cuda", "mps"):
        return None
    return HostClock() if "cpu:" in str(torch.distributed.get_backend_config()) else None


class Waits:
    """The wrappers of one job. There is at most one at a time."""

    _active: "Waits | None" = None

    @classmethod
    def start(cls, emit: Callable[[float, Any, Any, float], None]) -> "Waits | None":
        """Returns None unless this process is one of several ranks of torch.distributed."""
        dist = sys.modules.get("torch.distributed")
        if cls._active or os.environ.get("CHIPHOURS_MEASURE_WORK") == "0":
            return None
        if not (dist and dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1):
            return None
        if clock := _clock(sys.modules["torch"]):
            cls._active = cls(sys.modules["torch"], clock, Meter(clock, dist.get_world_size(), emit))
        return cls._active

    def __init__(self, torch: Any, clock: Clock, meter: Meter) -> None:
        self.meter = meter
        self.collectives = 0
        """How many this rank has issued. DDP's reduction counts as one."""
        self._torch = torch
        self._clock = clock
        self._wrapped: list[tuple[type, str, Any, Method]] = []
        for name in _COLLECTIVES.split():
            self._wrap(torch.distributed.ProcessGroup, name, functools.partial(self._waiting, collectives=1))
        self._wrap(torch.distributed.Work, "wait", self._waiting)
        if isinstance(clock, CudaClock):  # FSDP communicates on streams of its own
            self._wrap(torch.cuda.Stream, "wait_event", self._waiting)
        # With the Python reducer, DDP is compiled whole, and a wrapper would break its graph.
        config = sys.modules.get("torch._dynamo.config")
        if "python_reducer" not in str(getattr(config, "optimize_ddp", "")):
            ddp = torch.nn.parallel.DistributedDataParallel
            self._wrap(ddp, "_distributed_broadcast_coalesced", self._waiting)
            self._wrap(ddp, "_post_forward", self._watching_backward)

    def stop(self) -> None:
        """Puts PyTorch's methods back, but for any that something else has wrapped since."""
        Waits._active = None
        for owner, name, original, wrapper in self._wrapped:
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, original)
        self.meter.close()

    def pause(self, waits: bool = False) -> Sample | None:
        """Stops counting work, if it is being counted. Pass the result to `resume`."""
        sample = self.meter.sample
        try:
            if sample and self._clock.follows():
                sample.waited |= waits
                sample.pause()
                return sample
        except Exception:  # the training will meet the device's fault itself
            self.meter.sample = None
        return None

    def resume(self, sample: Sample | None) -> None:
        try:
            if sample:
                sample.resume()
        except Exception:
            self.meter.sample = None

    def _wrap(self, owner: type, name: str, make: Callable[[Method], Method]) -> None:
        if name not in vars(owner):
            return
        wrapper = make(getattr(owner, name))
        # pybind11 takes a Python method for an override of the C++ one, unless it is called from a frame of that name.
        wrapper.__code__ = wrapper.__code__.replace(co_name=name)
        if "torch._dynamo" in sys.modules:
            wrapper = self._torch._dynamo.disable(wrapper)
        self._wrapped.append((owner, name, vars(owner)[name], wrapper))
        setattr(owner, name, wrapper)

    def _waiting(self, original: Method, collectives: int = 0) -> Method:
        def wrapper(owner: Any, *args: Any, **kwargs: Any) -> Any:
            self.collectives += collectives
            if self.meter.sample is None:
                return original(owner, *args, **kwargs)
            sample = self.pause(waits=True)
            try:
                return original(owner, *args, **kwargs)
            finally:
                self.resume(sample)

        return wrapper

    def _watching_backward(self, original: Method) -> Method:
        def wrapper(owner: Any, *args: Any, **kwargs: Any) -> Any:
            output = original(owner, *args, **kwargs)
            if owner.require_backward_grad_sync and self._torch.is_grad_enabled():
                self.collectives += 1
                if self.meter.sample:
                    with harmless("measure the rank's work"):
                        self._bracket_reduction(output)
            return output

        return wrapper

    def _bracket_reduction(self, output: Any) -> None:
        """DDP waits for its gradients in a callback at the end of the backward pass, where callbacks run in the order
        in which they were queued. One queued as the pass begins is before it, and one queued by that is after it."""
        engine = self._torch.autograd.Variable._execution_engine
        queued = False

        def before() -> None:
            engine.queue_callback(functools.partial(self.resume, self.pause(waits=True)))

        def on_gradient(_: object) -> None:
            nonlocal queued
            if not queued:
                queued = True
                engine.queue_callback(before)

        for tensor in self._tensors(output):
            tensor.register_hook(on_gradient)

    def _tensors(self, output: Any) -> Iterator[Any]:
        """Those that a backward pass can begin at."""
        if isinstance(output, self._torch.Tensor):
            if output.grad_fn is not None:
                yield output
        elif isinstance(output, list | tuple):
            for item in output:
                yield from self._tensors(item)
        elif isinstance(output, dict):
            yield from self._tensors(list(output.values()))
        elif hasattr(output, "__dataclass_fields__"):
            yield from self._tensors([getattr(output, name) for name in output.__dataclass_fields__])
