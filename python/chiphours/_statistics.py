"""Counts what a worker process spends on garbage collection, compilation and named regions."""

import functools
import gc
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from chiphours._environment import text
from chiphours._trouble import harmless

F = TypeVar("F", bound=Callable[..., Any])

_MAX_REGIONS = 2000
_OTHER_REGIONS = "(other)"

# Each region's count and seconds, since the process began.
_regions: dict[str, list[float]] = {}


class timed:
    """Adds a block, or as a decorator each call, to this worker's table of heavy hitters.

    It measures the host's wall-clock time, nested regions included. A generator's is the time spent making its items.
    Names beyond 2,000 are counted as `(other)`.
    """

    def __init__(self, name: str) -> None:
        self._name = str(name)
        self._began: list[float] = []

    def __enter__(self) -> None:
        self._began.append(time.perf_counter())

    def __exit__(self, *_: object) -> None:
        seconds = time.perf_counter() - self._began.pop()
        name = self._name if self._name in _regions or len(_regions) < _MAX_REGIONS else _OTHER_REGIONS
        row = _regions.setdefault(name, [0, 0.0])
        row[0] += 1
        row[1] += seconds

    def __call__(self, function: F) -> F:
        import inspect

        def call(*args: Any, **kwargs: Any) -> Any:
            with timed(self._name):
                return function(*args, **kwargs)

        async def wait(*args: Any, **kwargs: Any) -> Any:
            with timed(self._name):
                return await function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            sent = None
            with closing(function(*args, **kwargs)) as items:
                while True:
                    try:
                        with timed(self._name):
                            item = items.send(sent)
                    except StopIteration as end:
                        return end.value
                    sent = yield item

        is_coroutine, is_generator = inspect.iscoroutinefunction(function), inspect.isgeneratorfunction(function)
        return cast(F, functools.wraps(function)(wait if is_coroutine else generate if is_generator else call))


class _Collections:
    """A callback for the garbage collector, which has no timer of its own."""

    def __init__(self) -> None:
        self.count, self.seconds, self._began = 0, 0.0, time.perf_counter()

    def __call__(self, phase: str, _: object) -> None:
        if phase == "start":
            self._began = time.perf_counter()
        else:
            self.count += 1
            self.seconds += time.perf_counter() - self._began


class _JaxCompiles:
    """Listens to jax.monitoring."""

    def __init__(self) -> None:
        self.listening = False
        self.count = self.cache_requests = self.cache_hits = 0
        self.seconds = 0.0
        self._spans: deque[tuple[float, float]] = deque(maxlen=10_000)

    def listen(self) -> None:
        monitoring = sys.modules.get("jax.monitoring")
        if not self.listening and monitoring and hasattr(monitoring, "register_event_time_span_listener"):
            self.listening = True
            monitoring.register_event_listener(self._event)
            monitoring.register_event_time_span_listener(self._span)

    def _event(self, name: str, **_: object) -> None:
        # JAX's own cache_misses counts only the entries that it writes.
        self.cache_requests += name == "/jax/compilation_cache/compile_requests_use_cache"
        self.cache_hits += name == "/jax/compilation_cache/cache_hits"

    def _span(self, name: str, start: float, end: float, **_: object) -> None:
        if not name.startswith("/jax/core/compile/"):
            return
        self.count += name.endswith("/backend_compile_duration")
        with suppress(IndexError):
            while self._spans[-1][0] >= start:  # tracing a function includes tracing those that it calls
                inner_start, inner_end = self._spans.pop()
                self.seconds -= inner_end - inner_start
        self._spans.append((start, end))
        self.seconds += end - start


_collections = _Collections()
_jax = _JaxCompiles()


def watch() -> None:
    """Begins counting. Call it again to take in a framework that was imported since."""
    if _collections not in gc.callbacks:
        gc.callbacks.append(_collections)
    _jax.listen()


def _compilation() -> dict[str, float]:
    rows = []
    if _jax.listening:
        rows.append((_jax.count, _jax.seconds, _jax.cache_hits, _jax.cache_requests - _jax.cache_hits))
    dynamo = sys.modules.get("torch._dynamo.utils")
    if dynamo and hasattr(dynamo, "calculate_time_spent"):
        frames, inductor = (dynamo.counters.get(group, {}) for group in ("frames", "inductor"))
        hits, misses = inductor.get("fxgraph_cache_hit", 0), inductor.get("fxgraph_cache_miss", 0)
        rows.append((frames.get("total", 0), dynamo.calculate_time_spent()["total_wall_time"], hits, misses))
    names = ("jit_count", "jit_seconds", "compile_cache_hits", "compile_cache_misses")
    return dict(zip(names, map(sum, zip(*rows, strict=True)), strict=False))


def _allocator() -> dict[str, float]:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if not (cuda and hasattr(cuda, "memory_stats") and cuda.is_initialized()):
        return {}
    devices = range(cuda.device_count())
    return {"allocator_retries": sum(cuda.memory_stats(device).get("num_alloc_retries", 0) for device in devices)}


def _totals() -> dict[str, float]:
    """Running totals since the process began. One that is not known is left out."""
    totals = {"gc_count": _collections.count, "gc_seconds": _collections.seconds, "cpu_seconds": time.process_time()}
    for read in (_compilation, _allocator):
        with harmless("read PyTorch's statistics"):  # they are private, and change between its releases
            totals |= read()
    return totals


def _memory() -> dict[str, float]:
    if sys.platform == "darwin":
        import resource

        return {"peak_memory_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    # On Linux, getrusage's peak can be that of the process that started this one.
    rows = (line.split() for line in Path("/proc/self/status").read_bytes().splitlines())
    names = {b"VmRSS:": "memory_bytes", b"VmHWM:": "peak_memory_bytes"}
    return {names[row[0]]: int(row[1]) * 1024 for row in rows if row and row[0] in names}


class Statistics:
    """A worker's figures, cumulative from when this was made."""

    def __init__(self) -> None:
        watch()
        self.since = round(time.time(), 6)
        self._totals = _totals()
        self._regions = {name: tuple(row) for name, row in _regions.copy().items()}

    def snapshot(self) -> dict[str, Any]:
        """The fields of a worker_stats event."""
        totals = {name: round(max(value - self._totals.get(name, 0), 0), 6) for name, value in _totals().items()}
        hitters = []
        for name, (count, seconds) in _regions.copy().items():
            count_before, seconds_before = self._regions.get(name, (0, 0.0))
            if count > count_before:
                row = {"name": text(name), "count": count - count_before, "seconds": round(seconds - seconds_before, 6)}
                hitters.append(row)
        return {"since": self.since, "stats": totals | _memory(), "heavy_hitters": hitters}
