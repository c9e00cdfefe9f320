"""Recognize the pages of `netra-ocr read --ray` on Ray Data.

Workers only return pages. The driver alone writes the outputs and the resume state, so a retried task repeats neither.
"""

import itertools
import logging
import os
import pickle
import secrets
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from unittest import mock

from netra_ocr.batch.executors import PageOutcome, PipelineFactory, open_worker_function, try_recognize_page
from netra_ocr.document import PageSource
from netra_ocr.errors import ExternalError
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.pdf.passwords import get_password
from netra_ocr.utils.parallel import get_cpu_count

__all__ = ["recognize_on_ray"]

_LOCAL_ADDRESS = "local"
_MAX_PAGES_PER_TASK = 8
_MIN_TASKS_PER_WORKER = 4
# Ray's default is to retry forever, even if it is the page that crashes its worker.
_MAX_TASK_RETRIES = 3
_OBJECT_STORE_BYTES = 512 << 20


def recognize_on_ray(
    pipeline: KhmerOCRPipeline,
    create_pipeline: PipelineFactory,
    address: str,
    worker_count: int | None,
    origins: Sequence[PageSource],
) -> Generator[PageOutcome]:
    """A `PageExecutor` on the Ray cluster at `address`, or on a temporary one if that is `"local"`.

    Args:
        pipeline: Recognizes streams, which workers cannot open, and encrypted PDFs, whose password is never sent.
        create_pipeline: Creates its equal in a worker.
        address: As for `ray.init`.
        worker_count: The maximum number of concurrent tasks. None is one for each CPU of the cluster.
        origins: The pages. Their files must have the same paths on every node.

    Raises:
        ExternalError: If a worker cannot start, or dies repeatedly on the same pages.
    """
    remote_origins = [origin for origin in origins if _is_shareable(origin)]
    with closing(_run_dataset(create_pipeline, address, worker_count, remote_origins)) as remote_outcomes:
        for origin in origins:
            yield next(remote_outcomes) if _is_shareable(origin) else try_recognize_page(pipeline, origin, True)


def _is_shareable(origin: PageSource) -> bool:
    return not isinstance(origin.source, bytes) and not get_password(origin.source)


def _recognize_row(row: dict[str, Any], create_pipeline: PipelineFactory, working_directory: str) -> dict[str, Any]:
    """Map a row of pickled pages to a row of their pickled outcomes. A worker process keeps its recognizer loaded."""
    # Absolute paths work on a node that lacks the driver's directory.
    with suppress(OSError):
        os.chdir(working_directory)
    with open_worker_function(create_pipeline) as recognize_page:
        return {"outcomes": pickle.dumps([recognize_page(origin) for origin in pickle.loads(row["origins"])])}


def _run_dataset(
    create_pipeline: PipelineFactory, address: str, worker_count: int | None, origins: Sequence[PageSource]
) -> Generator[PageOutcome]:
    with _connect(address, worker_count) as ray:
        cpu_count = worker_count or max(1, int(ray.cluster_resources().get("CPU", 0)))
        task_size = max(1, min(_MAX_PAGES_PER_TASK, len(origins) // (_MIN_TASKS_PER_WORKER * cpu_count)))
        rows = [{"origins": pickle.dumps(batch)} for batch in itertools.batched(origins, task_size)]
        with warnings.catch_warnings():
            # `max_retries` is deprecated, but no other parameter limits the retries.
            warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
            dataset = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
                _recognize_row,
                fn_args=(create_pipeline, os.getcwd()),
                compute=ray.data.TaskPoolStrategy(size=worker_count),
                num_cpus=1,
                max_retries=_MAX_TASK_RETRIES,
            )
        try:
            for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                for outcomes in batch["outcomes"].to_pylist():
                    yield from pickle.loads(outcomes)
        except ray.exceptions.RayError as error:
            raise ExternalError(f"A Ray worker failed. Repeat the command to resume. Ray reports: {error}") from error


@contextmanager
def _connect(address: str, cpu_count: int | None) -> Iterator[Any]:
    """Yield the `ray` module while it is connected."""
    # Ray reads these when it is imported, and the processes of a local cluster inherit them.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == _LOCAL_ADDRESS:
        # Despite its name, 0 makes Ray listen only on loopback on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # By default, its workers run at a lower priority than any other program.
        os.environ["RAY_worker_niceness"] = "0"
        # Other users of the machine can reach loopback.
        os.environ["RAY_AUTH_MODE"] = "token"
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()
    import ray
    import ray.data

    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == _LOCAL_ADDRESS:
            # Even with the dashboard and usage statistics off, Ray starts a dashboard process that queries the cloud
            # providers' metadata addresses. No option disables it, and Ray Data does not need it.
            with mock.patch("ray._private.node.Node.start_api_server"):
                cpu_count = cpu_count or get_cpu_count()
                ray.init(
                    address,
                    num_cpus=cpu_count,
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    **options,
                )
        else:
            ray.init(address, **options)
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.execution_options.preserve_order = True
        yield ray
    finally:
        ray.shutdown()
