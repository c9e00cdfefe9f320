"""Read the CPU quota of a container or a systemd unit from Linux control groups, v1 or v2."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

__all__ = ["read_cpu_quota"]

# Together, the files of each version hold a quota and its period.
_V1_FILENAMES = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
_V2_FILENAMES = ("cpu.max",)


def read_cpu_quota(root: Path = Path("/")) -> int | None:
    """Return the lowest quota of this process's control groups in CPUs, rounded up, or None if it has none.

    Args:
        root: The directory that holds `proc` and `sys`.
    """
    try:
        memberships = (root / "proc/self/cgroup").read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        return None
    quotas: list[int] = []
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        if not controllers:
            quotas += _read_quotas(root / "sys/fs/cgroup", group, _V2_FILENAMES)
        elif "cpu" in controllers.split(","):
            quotas += _read_quotas(root / "sys/fs/cgroup/cpu", group, _V1_FILENAMES)
    return min(quotas, default=None)


def _read_quotas(mount_point: Path, group: str, filenames: tuple[str, ...]) -> Iterator[int]:
    """Yield the quotas of `group` and its ancestors. A container may have its own group mounted as the root."""
    relative_path = PurePosixPath(group.lstrip("/"))
    for directory in (relative_path, *relative_path.parents):
        try:
            quota, period = " ".join((mount_point / directory / name).read_text() for name in filenames).split()
        except OSError:
            continue
        # Without a limit, the quota is "max" or "-1".
        if quota.isdigit():
            yield math.ceil(int(quota) / int(period))
