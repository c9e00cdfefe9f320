"""Map a function over a stream of inputs on all CPU cores, in order, with a bounded number of inputs in flight."""

import itertools
import operator
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.utils.cpu_quota import read_cpu_quota

__all__ = ["get_cpu_count", "parallel_map", "parallel_map_batched", "resolve_jobs"]

_MAX_BATCH_SIZE = 16
# The inputs in flight are divided into this many batches for each thread, so that no thread is idle.
_BATCHES_PER_THREAD = 4

_get_cpu_quota = cache(read_cpu_quota)


def get_cpu_count() -> int:
    """Return the number of CPU cores that this process may use, under its affinity mask and its container's quota."""
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpu_count, _get_cpu_quota() or cpu_count)


def resolve_jobs(jobs: int | None) -> int:
    """Return `jobs`, or `get_cpu_count()` if it is None.

    Raises:
        InvalidArgumentError: If `jobs` is not a positive integer.
    """
    if jobs is None:
        return get_cpu_count()
    if not hasattr(jobs, "__index__") or jobs < 1:
        raise InvalidArgumentError(f"jobs must be an integer of at least 1, or None for all CPU cores, got {jobs!r}")
    return int(jobs)


def parallel_map[Input, Output](
    function: Callable[[Input], Output],
    inputs: Iterable[Input],
    max_in_flight: int,
    jobs: int | None = None,
    on_cancel: Callable[[], object] | None = None,
) -> Generator[Output]:
    """Like `map`, on threads. They run in parallel in ONNX Runtime and OpenCV, which release the GIL.

    Args:
        function: Must be thread-safe.
        inputs: Consumed lazily.
        max_in_flight: The maximum number of inputs that have been consumed but whose outputs have not been yielded.
        jobs: The maximum number of threads; see `resolve_jobs`. With 1, everything runs on the calling thread.
        on_cancel: Called if iteration ends early, to interrupt the calls in progress before they are awaited.

    Yields:
        The outputs, in the order of `inputs`.
    """
    thread_count = min(resolve_jobs(jobs), max_in_flight)
    if thread_count == 1:
        yield from map(function, inputs)
        return
    executor = ThreadPoolExecutor(thread_count)
    pending: deque[Future[Output]] = deque()
    try:
        for item in inputs:
            pending.append(executor.submit(function, item))
            if len(pending) == max_in_flight:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BaseException:
        if on_cancel is not None:
            on_cancel()
        raise
    finally:
        executor.shutdown(cancel_futures=True)


def parallel_map_batched[Input, Output](
    function: Callable[[Sequence[Input]], Sequence[Output]],
    inputs: Iterable[Input],
    max_in_flight: int,
    jobs: int | None = None,
) -> Iterator[Output]:
    """Like `parallel_map`, for a `function` that returns one output for each input of a small batch.

    Running each stage on several inputs in a row keeps that stage in the CPU caches. Batches are smaller if threads
    would otherwise be idle.
    """
    thread_count = resolve_jobs(jobs)
    batch_count = _BATCHES_PER_THREAD * thread_count if thread_count > 1 else 1
    in_flight_count = min(max_in_flight, operator.length_hint(inputs, max_in_flight))
    batch_size = max(1, min(_MAX_BATCH_SIZE, in_flight_count // batch_count))
    batches = itertools.batched(inputs, batch_size)
    for outputs in parallel_map(function, batches, max_in_flight // batch_size, thread_count):
        yield from outputs
