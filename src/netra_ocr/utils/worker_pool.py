"""A pool of worker processes in which the death of one fails only its own call.

`ProcessPoolExecutor` fails every pending call when a worker dies, and its workers outlive a killed parent.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

__all__ = ["WorkerPool"]

# Forking is unsafe in a process that has threads.
_CONTEXT = multiprocessing.get_context("spawn")


class WorkerPool[Input, Output]:
    """Gives each thread that calls it a worker process. The `__main__` module must be safe to import.

    Args:
        open_function: A picklable function that each worker calls once. Its context manager gives the function that
            the worker applies to each input.
    """

    def __init__(self, open_function: Callable[[], AbstractContextManager[Callable[[Input], Output]]]) -> None:
        self._open_function = open_function
        self._lock = threading.Lock()
        self._is_closed = False
        self._workers_by_thread: dict[int, _Worker] = {}

    def call(self, item: Input) -> Output:
        """Return the function's result for `item`.

        Raises:
            ChildProcessError: If the worker ended. The next call starts another.
        """
        thread_id = threading.get_ident()
        with self._lock:
            if self._is_closed:
                raise ChildProcessError("the worker pool is closed")
            if thread_id not in self._workers_by_thread:
                self._workers_by_thread[thread_id] = _Worker(self._open_function)
            worker = self._workers_by_thread[thread_id]
        try:
            worker.connection.send(item)
            result: Output = worker.connection.recv()
            return result
        except (EOFError, OSError) as error:
            with self._lock:
                worker.stop()
                del self._workers_by_thread[thread_id]
            raise ChildProcessError(worker.describe_exit()) from error

    def close(self) -> None:
        """Kill the workers, which fails the calls in progress."""
        with self._lock:
            self._is_closed = True
            for worker in self._workers_by_thread.values():
                worker.stop()


class _Worker:
    def __init__(self, open_function: Callable[[], Any]) -> None:
        self.connection, child_connection = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_serve_calls, args=(child_connection, open_function), daemon=True)
        with child_connection, _block_interrupts():
            self._process.start()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()

    def describe_exit(self) -> str:
        exit_code = self._process.exitcode or 0
        if exit_code >= 0:
            return f"its worker process exited with status {exit_code}"
        return f"its worker process was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Ctrl+C reaches the whole process group. A child inherits the mask, and so prints no traceback while it starts."""
    if os.name != "posix":
        yield
        return
    # Starting the tracker changes the mask, so it must not be left to `Process.start`.
    resource_tracker.ensure_running()
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _serve_calls(connection: Any, open_function: Callable[[], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with open_function() as function, suppress(EOFError, ConnectionError):
        while True:
            connection.send(function(connection.recv()))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
