"""Ordering, batching, cancellation and error propagation in `parallel_map_batched`."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.utils.parallel import get_cpu_count, parallel_map, parallel_map_batched, resolve_jobs

TIMEOUT_SECONDS = 10


@given(st.integers(0, 70), st.integers(1, 40), st.booleans(), st.integers(1, 4))
def test_parallel_map_batched_keeps_order_and_limits_inputs_in_flight(count, max_in_flight, has_length, jobs):
    consumed = set()

    def double_batch(batch):
        consumed.update(batch)
        return [2 * value for value in batch]

    inputs = range(count) if has_length else (value for value in range(count))
    outputs = []
    for output in parallel_map_batched(double_batch, inputs, max_in_flight, jobs):
        assert len(consumed) <= len(outputs) + max_in_flight
        outputs.append(output)
    assert outputs == [2 * value for value in range(count)]


@pytest.mark.parametrize(("input_count", "expected_batch_size"), [(8, 1), (64, 4)])
def test_parallel_map_batched_spreads_few_inputs_over_cores(monkeypatch, input_count, expected_batch_size):
    monkeypatch.setattr("netra_ocr.utils.parallel.get_cpu_count", lambda: 4)

    def report_batch_size(batch):
        return [len(batch)] * len(batch)

    assert set(parallel_map_batched(report_batch_size, range(input_count), 64)) == {expected_batch_size}


def test_parallel_map_interrupts_calls_in_progress_when_closed():
    started = threading.Event()
    cancelled = threading.Event()
    wait_results = []

    def wait_for_cancellation(value):
        if value == 1:
            started.set()
            wait_results.append(cancelled.wait(TIMEOUT_SECONDS))
        return started.wait(TIMEOUT_SECONDS)

    outputs = parallel_map(wait_for_cancellation, range(2), 2, 2, on_cancel=cancelled.set)
    assert next(outputs)
    outputs.close()
    assert wait_results == [True]


@pytest.mark.parametrize(("quota", "expected"), [(None, 4), (2, 2), (16, 4)])
def test_get_cpu_count_is_minimum_of_affinity_and_quota(monkeypatch, quota, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 2, 4, 6}, raising=False)
    monkeypatch.setattr("netra_ocr.utils.parallel._get_cpu_quota", lambda: quota)
    assert get_cpu_count() == resolve_jobs(None) == expected


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "2"])
def test_resolve_jobs_rejects_invalid_value(jobs):
    with pytest.raises(InvalidArgumentError, match=f"jobs must be .* got {jobs!r}"):
        resolve_jobs(jobs)


@pytest.mark.parametrize("cpu_count", [1, 3])
def test_parallel_map_batched_raises_in_order_and_stops_threads_when_function_fails(monkeypatch, cpu_count):
    monkeypatch.setattr("netra_ocr.utils.parallel.get_cpu_count", lambda: cpu_count)
    initial_thread_count = threading.active_count()
    outputs = []

    def fail_on_five(batch):
        return [1 / (5 - value) for value in batch]

    with pytest.raises(ZeroDivisionError):
        outputs.extend(parallel_map_batched(fail_on_five, range(100), cpu_count))
    assert len(outputs) == 5
    assert threading.active_count() == initial_thread_count
