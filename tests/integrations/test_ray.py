"""`read --ray`, on a temporary local cluster."""

import ipaddress
import tempfile
from contextlib import suppress
from pathlib import Path

import pikepdf
import psutil
import pytest
from PIL import Image
from process_control import (
    TIMEOUT_SECONDS,
    find_descendants,
    has_exited,
    read_files,
    save_pages,
    start_read,
    wait_until,
)

pytestmark = pytest.mark.slow

PAGE_COUNT = 32


def list_listening_addresses(processes):
    addresses = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            addresses += [item.laddr.ip for item in process.net_connections() if item.status == psutil.CONN_LISTEN]
    return addresses


def test_read_on_ray_loses_and_repeats_no_output_when_worker_is_killed(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_pages(tmp_path / "scans", PAGE_COUNT)
    assert run_cli("read", "scans", "-o", "expected", "--format", "json", "--jobs", 1)[0] == 0

    arguments = ("scans", "-o", "out", "--format", "json", "--jobs", 2, "--ray")
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as ray_directory, start_read(*arguments, RAY_TMPDIR=ray_directory) as process:
        wait_until(lambda: read_files(Path("out")) or process.poll() is not None)
        worker = wait_until(lambda: find_descendants(process, "ray::Map(_recognize_row)"))[0]
        worker.kill()
        assert len(read_files(Path("out"))) < PAGE_COUNT
        descendants = find_descendants(process)
        addresses = list_listening_addresses([psutil.Process(process.pid), *descendants])
        assert not find_descendants(process, "dashboard/dashboard.py")
        stderr = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        assert process.returncode == 0, stderr
        wait_until(lambda: all(map(has_exited, descendants)))

    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
    assert read_files(Path("out")) == read_files(Path("expected"))
    assert len(Path("out/.netra-ocr-outputs").read_text().strip().splitlines()) == PAGE_COUNT
    monkeypatch.setattr("netra_ocr.integrations.ray._connect", None)
    assert run_cli("read", *arguments) == (0, "", f"{PAGE_COUNT} of {PAGE_COUNT} files were already read as .json\n")


def test_read_does_not_send_encrypted_pdf_to_ray(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("netra_ocr.integrations.ray._connect", None)
    save_pages(tmp_path / "scans", 1)
    Image.open("scans/0.png").save("plain.pdf", resolution=150)
    with pikepdf.open("plain.pdf") as pdf:
        pdf.save("encrypted.pdf", encryption=pikepdf.Encryption(user="secret", owner="owner"))
    status, stdout, _ = run_cli("read", "encrypted.pdf", "--password", "secret", "--ray")
    assert (status, stdout) == run_cli("read", "plain.pdf")[:2]
    assert stdout
