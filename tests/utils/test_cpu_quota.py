"""CPU quotas, in mock `/proc` and `/sys` trees."""

import pytest

from netra_ocr.utils.cpu_quota import read_cpu_quota

V1_MEMBERSHIPS = "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/pod/a:b\n", {"pod/cpu.max": "250000 100000\n", "pod/a:b/cpu.max": "800000 100000\n"}, 3),
        ("0::/pod\n", {"other/cpu.max": "100000 100000\n"}, None),
        (V1_MEMBERSHIPS, {"cpu/cpu.cfs_quota_us": "150000\n", "cpu/cpu.cfs_period_us": "50000\n"}, 3),
        (V1_MEMBERSHIPS, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        (V1_MEMBERSHIPS, {"cpu/docker/abc/cpu.cfs_quota_us": "4\n", "cpu/docker/abc/cpu.cfs_period_us": "1\n"}, 4),
    ],
)
def test_read_cpu_quota_returns_lowest_quota_rounded_up(tmp_path, memberships, files, expected):
    contents = {"proc/self/cgroup": memberships} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_cpu_quota(tmp_path) == expected


def test_read_cpu_quota_returns_none_when_system_has_no_control_groups(tmp_path):
    assert read_cpu_quota(tmp_path) is None
