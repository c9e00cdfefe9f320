"""`read --jobs`: threads and worker processes give the same results, and workers end with the command."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pikepdf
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

from netra_ocr.batch import executors

pytestmark = pytest.mark.slow

PAGE_COUNT = 16
WORKER_COMMAND = "multiprocessing.spawn"


@pytest.fixture(autouse=True)
def scan_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_pages(tmp_path / "scans", PAGE_COUNT)


def wait_for_workers(process):
    return wait_until(lambda: len(workers := find_descendants(process, WORKER_COMMAND)) == 2 and workers)


def test_read_gives_same_outputs_and_messages_for_threads_and_processes(run_cli, monkeypatch):
    for index in (1, 2):
        noise = np.random.default_rng(index).integers(0, 256, (10, 15, 3), np.uint8)
        Image.fromarray(noise).resize((300, 200), Image.Resampling.BICUBIC).save(f"scans/{index}.png")
    Path("scans/3.png").write_bytes(Path("scans/3.png").read_bytes()[:-200])
    Image.open("scans/4.png").save("plain.pdf", resolution=150)
    with pikepdf.open("plain.pdf") as pdf:
        pdf.save("scans/4.pdf", encryption=pikepdf.Encryption(user="secret", owner="owner"))

    def read_scans(jobs):
        result = run_cli("read", "scans", "-o", "out", "-o", "-", "--format", "json", "--password=secret", "-j", jobs)
        files = read_files(Path("out"))
        shutil.rmtree("out")
        return result, files

    expected = read_scans(1)
    (status, _, stderr), files = expected
    assert (status, len(files)) == (1, PAGE_COUNT)
    assert stderr.index("1.png, page 1: ") < stderr.index("2.png, page 1: ") < stderr.index("netra-ocr: scans/3.png")
    with monkeypatch.context() as patch:
        # Workers import their own copy of the module.
        patch.setattr(executors.KhmerOCRPipeline, "recognize_page", None)
        assert read_scans(2) == expected
    monkeypatch.setattr(executors, "_MIN_PAGES_FOR_PROCESSES", 100)
    monkeypatch.setattr(executors, "WorkerPool", None)
    assert read_scans(3) == expected


def test_read_starts_no_process_for_few_pages(run_cli, monkeypatch):
    monkeypatch.setattr(executors, "WorkerPool", None)
    assert run_cli("read", "scans/0.png", "scans/1.png", "--jobs", 8)[0] == 0


def test_read_reports_page_and_resumes_when_worker_is_killed(run_cli, monkeypatch):
    first_page, *other_pages = (Image.open(f"scans/{index}.png") for index in range(PAGE_COUNT))
    first_page.save("scan.tif", save_all=True, append_images=other_pages)
    with start_read("scan.tif", "scans/0.png", "-o", "out", "--jobs", 2) as process:
        wait_for_workers(process)[0].kill()
        stderr = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == 1
    assert stderr.startswith("netra-ocr: scan.tif: page ")
    assert "its worker process was ended by signal 9" in stderr
    assert list(read_files(Path("out"))) == ["0.txt"]

    origins = []
    recognize_page = executors.KhmerOCRPipeline.recognize_page

    def record_page(self, origin, *arguments, **options):
        origins.append(origin)
        return recognize_page(self, origin, *arguments, **options)

    monkeypatch.setattr(executors.KhmerOCRPipeline, "recognize_page", record_page)
    assert run_cli("read", "scan.tif", "scans/0.png", "-o", "out", "--jobs", 1)[0] == 0
    assert len(origins) == 1
    assert len(Path("out/scan.txt").read_text().split("\n\n")) == PAGE_COUNT


@pytest.mark.parametrize("has_started", [False, True])
def test_read_stops_workers_silently_when_interrupted(has_started):
    with start_read("scans", "scans", "scans", "-o", "all.txt", "--jobs", 2) as process:
        workers = wait_for_workers(process)
        if has_started:
            wait_until(Path(".all.txt.pages").exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=TIMEOUT_SECONDS)[1] == ""
        assert process.returncode == 130
        assert all(map(has_exited, workers))


def test_workers_exit_when_command_is_killed():
    with start_read("scans", "scans", "scans", "-o", "all.txt", "--jobs", 2) as process:
        wait_for_workers(process)
        wait_until(Path(".all.txt.pages").exists)
        descendants = find_descendants(process)
        process.kill()
        wait_until(lambda: all(map(has_exited, descendants)))
        assert process.stderr.read() == ""
