"""Synchronization and teardown of the process group. Everything here also works in a single process."""

import gc
from collections.abc import Callable

import torch

__all__ = ["destroy_process_group", "run_on_main_process"]


def run_on_main_process(action: Callable[[], None]) -> None:
    """Call `action` on rank 0 once all ranks have arrived, and return on every rank only when it has finished.

    The launcher kills all ranks when one fails, and a rank can abort as it exits. The second barrier keeps that from
    interrupting `action`, which typically saves the model.
    """
    if not _is_distributed():
        action()
        return
    torch.distributed.barrier()
    if torch.distributed.get_rank() == 0:
        action()
    torch.distributed.barrier()


def destroy_process_group() -> None:
    """Stop the process group's threads. A process that exits while they are running may abort.

    Every rank must call this. It is left to the entry point, since the group can be used for several runs.
    """
    if _is_distributed():
        torch.distributed.barrier()
        # The threads end with the last reference to the group, and a finished Trainer holds one in a reference cycle.
        gc.collect()
        torch.distributed.destroy_process_group()


def _is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()
