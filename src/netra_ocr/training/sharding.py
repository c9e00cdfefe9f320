"""The assignment of training steps to data loader workers, which makes resuming reproducible."""

from dataclasses import dataclass

from torch.utils.data import get_worker_info

__all__ = ["Shard", "get_worker_shard"]


@dataclass(frozen=True)
class Shard:
    """The steps `index`, `index + count`, `index + 2 * count`, ..., of which `completed_steps` are already trained."""

    index: int
    count: int
    completed_steps: int


def get_worker_shard(first_step: int) -> Shard:
    """Return the shard of this data loader worker, in a run that starts or resumes at `first_step`.

    The loader polls its workers round-robin from worker 0, so a worker's shard depends on `first_step`.
    """
    worker = get_worker_info()
    if worker is None:
        return Shard(index=0, count=1, completed_steps=first_step)
    completed_steps, index = divmod(first_step + worker.id, worker.num_workers)
    return Shard(index, worker.num_workers, completed_steps)
