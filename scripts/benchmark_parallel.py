"""Measure how `netra-ocr read` scales from one core to two, and whether its memory grows with the page count.

Linux only; run it on an idle machine with at least two cores.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped]
from benchmark import READ_COMMAND, list_images
from PIL import Image, ImageDraw, ImageFont

SINGLE_PAGE_COUNT = 5
SINGLE_PAGE_ROUND_COUNT = 2
BATCH_PAGE_COUNT = 100
MEMORY_PAGE_COUNTS = (30, 3000)
MEMORY_SAMPLE_SECONDS = 0.1
TINY_PAGE_SIZE = (96, 32)
# Prints the time of each page, with the models loaded by an earlier pass.
WARM_CODE = """
import sys, time
from netra_ocr.ocr_engine import KhmerOCRPipeline
ocr = KhmerOCRPipeline()
ocr.process_document(sys.argv[1])
for path in sys.argv[1:]:
    start_time = time.perf_counter()
    ocr.process_document(path)
    print(time.perf_counter() - start_time)
"""

# A command, and the cores that it may use.
Job = tuple[Sequence[str], Sequence[int]]


def pin_command(command: Sequence[str], cores: Sequence[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *command]


def time_jobs(*jobs: Job) -> float:
    """Return the seconds until all of the concurrent `jobs` have exited."""
    start_time = time.perf_counter()
    processes = [
        subprocess.Popen(pin_command(*job), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for job in jobs
    ]
    for process in processes:
        if process.wait() != 0:
            raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start_time


def print_speedup(name: str, one_core_times: Sequence[float], two_core_times: Sequence[float]) -> None:
    one_core = statistics.mean(one_core_times)
    two_cores = statistics.mean(two_core_times)
    print(f"{name}: {one_core:.3f} s on one core, {two_cores:.3f} s on two, {one_core / two_cores:.2f}x", flush=True)


def measure_single_page(images: Sequence[str], cores: Sequence[int]) -> None:
    """One core and two are interleaved, and each page's fastest round counts."""
    images = images[:: max(1, len(images) // SINGLE_PAGE_COUNT)][:SINGLE_PAGE_COUNT]
    cold_rounds: dict[int, list[list[float]]] = {1: [], 2: []}
    warm_rounds: dict[int, list[list[float]]] = {1: [], 2: []}
    for _, core_count in itertools.product(range(SINGLE_PAGE_ROUND_COUNT), (1, 2)):
        job_cores = cores[:core_count]
        cold_rounds[core_count].append([time_jobs(([*READ_COMMAND, image], job_cores)) for image in images])
        output = subprocess.check_output(pin_command([sys.executable, "-c", WARM_CODE, *images], job_cores))
        warm_rounds[core_count].append([float(seconds) for seconds in output.split()])
    for name, rounds in (("one page, models loaded", warm_rounds), ("one page, whole process", cold_rounds)):
        print_speedup(name, *([min(times) for times in zip(*rounds[count], strict=True)] for count in (1, 2)))


def measure_batch(images: Sequence[str], cores: Sequence[int], directory: Path) -> None:
    """Both independent processes get the same pages, so that neither waits for the other."""
    halves = [directory / "first", directory / "second"]
    for half in halves:
        half.mkdir()
        for index, image in enumerate(itertools.islice(itertools.cycle(images), BATCH_PAGE_COUNT // 2)):
            shutil.copy(image, half / f"{half.name}{index}{Path(image).suffix}")
    jobs = [([*READ_COMMAND, str(half), "-o", f"{half}-out"], [core]) for half, core in zip(halves, cores, strict=True)]
    independent = time_jobs(*jobs)
    combined = time_jobs(([*READ_COMMAND, *map(str, halves), "-o", str(directory / "out")], cores))
    print(
        f"{BATCH_PAGE_COUNT} pages: {independent:.1f} s in two one-core processes, {combined:.1f} s in one command, "
        f"{independent / combined:.1%}",
        flush=True,
    )


def save_tiny_pages(directory: Path, page_count: int) -> None:
    directory.mkdir()
    font = ImageFont.load_default(18)
    for index in range(page_count):
        image = Image.new("L", TINY_PAGE_SIZE, "white")
        ImageDraw.Draw(image).text((6, 5), f"No {index + 1000}", font=font)
        image.save(directory / f"{index}.png")


def measure_peak_memory(command: Sequence[str]) -> tuple[float, float]:
    """Return the seconds of `command`, and the peak total resident memory of it and its workers, in MB."""
    start_time = time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_bytes = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak_bytes = max(peak_bytes, sum(item.memory_info().rss for item in (process, *process.children())))
        time.sleep(MEMORY_SAMPLE_SECONDS)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start_time, peak_bytes / 2**20


def measure_memory(cores: Sequence[int], directory: Path) -> None:
    for page_count in MEMORY_PAGE_COUNTS:
        source = directory / f"tiny{page_count}"
        save_tiny_pages(source, page_count)
        seconds, peak_mb = measure_peak_memory(pin_command([*READ_COMMAND, str(source), "-o", f"{source}-out"], cores))
        print(f"{page_count} tiny pages: {peak_mb:.0f} MB in all processes, {seconds:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="a directory of PNG and JPEG pages, which are repeated")
    parser.add_argument("--only", choices=["single", "batch", "memory"], help="run one of the measurements")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("this needs two cores")
    images = list_images(args.pages)
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        # An installed package has its bytecode compiled, which a checkout may lack.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(directory / "bytecode")
        time_jobs(([*READ_COMMAND, images[0]], cores))
        if args.only in (None, "single"):
            measure_single_page(images, cores)
        if args.only in (None, "batch"):
            measure_batch(images, cores, directory)
        if args.only in (None, "memory"):
            measure_memory(cores, directory)


if __name__ == "__main__":
    main()
