"""Run `netra-ocr read` as a process group, on a directory of small pages, and observe its descendants."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil
from rendering import ENGLISH, PageBuilder

TIMEOUT_SECONDS = 240


def save_pages(directory, page_count):
    """Save pages with distinct text as 0.png, 1.png and so on."""
    directory.mkdir()
    for index in range(page_count):
        builder = PageBuilder((700, 100))
        builder.write(f"{index} {ENGLISH[index % len(ENGLISH)][:24]}", 30, 60)
        builder.image.save(directory / f"{index}.png")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*")}


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextmanager
def start_read(*arguments, **environment):
    command = [sys.executable, "-m", "netra_ocr.cli", "read", *map(str, arguments)]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "env": os.environ | environment}
    # A shell's background job ignores SIGINT, and so would its children.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=restore_sigint, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def find_descendants(process, command_part=""):
    descendants = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if command_part in " ".join(child.cmdline()):
                descendants.append(child)
    return descendants


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
