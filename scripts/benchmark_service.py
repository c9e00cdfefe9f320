"""Compare `netra-ocr serve` under concurrent clients with `netra-ocr read` on the same files. Linux only.

Every request uploads a different file, and its response must equal the command's JSON for that file. The command's
start-up, measured on one blank image, is subtracted from its time.
"""

import argparse
import http.client
import itertools
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmark import EXAMPLES_DIRECTORY, READ_COMMAND, list_images
from PIL import Image

SERVE_COMMAND = [sys.executable, "-m", "netra_ocr.cli", "serve", "--port", "0"]
BOUNDARY = "netra-ocr-benchmark-5f0c1e7a"
MEMORY_SAMPLE_COUNT = 10
POLL_INTERVAL_SECONDS = 0.1


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float


def write_inputs(images: Sequence[str], count: int, directory: Path) -> list[Path]:
    """Copy `images` cyclically. Bytes after an image's end are ignored, and give each copy its own SHA-256."""
    paths = []
    for index, image in zip(range(count), itertools.cycle(map(Path, images))):
        path = directory / f"{index:06}{image.suffix}"
        path.write_bytes(image.read_bytes() + str(index).encode())
        paths.append(path)
    return paths


def run_read_command(paths: Sequence[Path], output_directory: Path) -> Usage:
    start_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    start_time = time.perf_counter()
    command = [*READ_COMMAND, *map(str, paths), "-o", f"{output_directory}/", "--format", "json"]
    subprocess.run(command, check=True, capture_output=True)
    wall_seconds = time.perf_counter() - start_time
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Usage(wall_seconds, usage.ru_utime + usage.ru_stime - start_usage.ru_utime - start_usage.ru_stime)


def post_file(connection: http.client.HTTPConnection, path: Path) -> bytes:
    header = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'
    body = header.encode() + path.read_bytes() + f"\r\n--{BOUNDARY}--\r\n".encode()
    connection.request(
        "POST", "/v1/ocr?format=json", body, {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    )
    return connection.getresponse().read()


def read_cpu_seconds(pid: int) -> float:
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def read_memory_mb(pid: int) -> float:
    resident_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return resident_pages * resource.getpagesize() / 2**20


def wait_for_port(server: subprocess.Popen[bytes], log_path: Path) -> int:
    while not (match := re.search(r"http://127\.0\.0\.1:(\d+) ", log_path.read_text())):
        if server.poll() is not None:
            raise RuntimeError(log_path.read_text())
        time.sleep(POLL_INTERVAL_SECONDS)
    return int(match[1])


def run_clients(
    pid: int, port: int, paths: Sequence[Path], client_count: int
) -> tuple[Usage, dict[Path, bytes], list[float]]:
    """Return the server's usage, each file's response, and the server's resident memory after each response."""
    pending_paths = list(reversed(paths))
    responses = {}
    memory_samples = []

    def run_client(_: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        while True:
            try:
                path = pending_paths.pop()
            except IndexError:
                return connection.close()
            responses[path] = post_file(connection, path)
            memory_samples.append(read_memory_mb(pid))

    start_cpu_seconds = read_cpu_seconds(pid)
    start_time = time.perf_counter()
    with ThreadPoolExecutor(client_count) as executor:
        list(executor.map(run_client, range(client_count)))
    return Usage(time.perf_counter() - start_time, read_cpu_seconds(pid) - start_cpu_seconds), responses, memory_samples


def measure_service(
    paths: Sequence[Path], warmup_path: Path, client_count: int, directory: Path
) -> tuple[Usage, dict[Path, bytes], list[float]]:
    log_path = directory / "server.log"
    environment = {name: value for name, value in os.environ.items() if name != "NETRA_OCR_API_KEY"}
    command = [*SERVE_COMMAND, "--data-dir", str(directory / "data")]
    with log_path.open("wb") as log, subprocess.Popen(command, stderr=log, env=environment) as server:
        try:
            port = wait_for_port(server, log_path)
            run_clients(server.pid, port, [warmup_path], 1)
            return run_clients(server.pid, port, paths, client_count)
        finally:
            server.terminate()


def print_usage(name: str, usage: Usage, page_count: int) -> None:
    pages_per_second = page_count / usage.wall_seconds
    print(f"{name:8} {pages_per_second:6.2f} pages/s {1000 * usage.cpu_seconds / page_count:7.1f} ms of CPU per page")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, help="a directory of PNG and JPEG pages (default: examples/page.png)")
    parser.add_argument("--requests", type=int, default=500, help="default: %(default)s")
    parser.add_argument("--clients", type=int, default=8, help="default: %(default)s")
    args = parser.parse_args()
    images = list_images(args.pages) if args.pages else [str(EXAMPLES_DIRECTORY / "page.png")]

    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        paths = write_inputs(images, args.requests, directory)
        blank_path = directory / "blank.png"
        Image.new("L", (64, 64), 255).save(blank_path)
        startup = run_read_command([blank_path], directory / "startup")
        total = run_read_command(paths, directory / "expected")
        command = Usage(total.wall_seconds - startup.wall_seconds, total.cpu_seconds - startup.cpu_seconds)
        service, responses, memory_samples = measure_service(paths, blank_path, args.clients, directory)
        match_count = sum(responses[path] == (directory / f"expected/{path.stem}.json").read_bytes() for path in paths)

    print(f"{match_count} of {len(paths)} responses to {args.clients} clients equal the command's output")
    print_usage("command", command, len(paths))
    print_usage("service", service, len(paths))
    print(f"The service has {command.wall_seconds / service.wall_seconds:.0%} of the command's throughput", end=" ")
    print(f"({command.cpu_seconds / service.cpu_seconds:.0%} by CPU time)")
    interval = max(1, len(paths) // MEMORY_SAMPLE_COUNT)
    peaks = [f"{max(samples):.0f}" for samples in itertools.batched(memory_samples, interval)]
    print(f"Peak resident memory in each {interval} requests: {' '.join(peaks)} MB")
    return 0 if match_count == len(paths) else 1


if __name__ == "__main__":
    sys.exit(main())
