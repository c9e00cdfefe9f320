"""Measure the latency of each interface and of Tesseract in one run, on one CPU core and on all.

Linux only; run it on an idle machine. It needs Debian's tesseract-ocr, tesseract-ocr-khm and time. Tesseract is given a
list file, so it starts once per core. Each ratio is followed by the CPU's instruction set, on which it depends.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"
WORD_IMAGE = str(EXAMPLES_DIRECTORY / "word.png")
LONG_LINE_IMAGE = str(EXAMPLES_DIRECTORY / "long.png")
PAGE_IMAGE = str(EXAMPLES_DIRECTORY / "page.png")
PPOCR_SCRIPT = str(Path(__file__).with_name("benchmark_ppocr.py"))
READ_COMMAND = [sys.executable, "-m", "netra_ocr.cli", "read"]
# Not `IMAGE_SUFFIXES`: only formats that every build of Tesseract decodes too.
BENCHMARK_SUFFIXES = {".png", ".jpg", ".jpeg"}

INTERFACES_BY_INPUT_TYPE = {
    "lines": ["recognize", "recognize_batch", "generate", "blockwise", "pipeline"],
    "pages": ["process_document"],
}
# The number of images that are sampled from the directory.
IMAGE_COUNT_BY_INPUT_TYPE = {"lines": 200, "pages": 8}
WORD_REPEAT_COUNT = 100
LONG_LINE_REPEAT_COUNT = 20
# The engines are interleaved, and each one's fastest round counts, since other load can only slow a round down.
ROUND_COUNT = 3
# One core and all cores are interleaved too, in many short pairs of rounds, so that other load affects both equally.
SCALING_PAIR_COUNT = 21
# The warm-up must be long enough to load the attention decoder, which few lines need.
MIN_WARMUP_IMAGES = 4
WARMUP_DIVISOR = 10
# The flags in /proc/cpuinfo that determine the speed of int8 inference, from the fastest.
INSTRUCTION_SET_BY_FLAG = {
    "amx_int8": "AMX",
    "avx512_vnni": "AVX-512 VNNI",
    "avx_vnni": "AVX-VNNI",
    "avx512bw": "AVX-512",
    "avx2": "AVX2",
    "i8mm": "Arm I8MM",
    "asimddp": "Arm DotProd",
    "asimd": "Arm NEON",
}

Interface = Callable[[Sequence[str]], object]


class ProcessUsage(NamedTuple):
    """Wall time and peak resident memory. Instances are ordered by `seconds`."""

    seconds: float
    peak_memory_mb: float


@dataclass(frozen=True)
class Comparison:
    """What is compared with Tesseract.

    Args:
        input_type: `lines` or `pages`.
        interface_names: The Python interfaces. The CLI is always measured.
        round_count: The number of times that each is measured.
        ppocr_python: The interpreter that has `rapidocr`, or None to omit PP-OCRv6.
        tesseract_startup_seconds: Subtracted from Tesseract's time for the ratios of the Python interfaces.
    """

    input_type: str
    interface_names: Sequence[str]
    round_count: int
    ppocr_python: str | None
    tesseract_startup_seconds: float


@cache
def get_instruction_set() -> str:
    """Return the name of the CPU's fastest instruction set for int8 inference."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return next((name for flag, name in INSTRUCTION_SET_BY_FLAG.items() if flag in flags), "no AVX2")


def format_ratio(ratio: float) -> str:
    return f"{ratio:5.2f}x ({get_instruction_set()})"


def run_processes(commands: Sequence[Sequence[str]]) -> ProcessUsage:
    """Run `commands` concurrently. Return the time until all have exited, and the highest peak memory among them."""
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    # An installed package has bytecode. Without it, a checkout would be compiled again by every process.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start_time = time.perf_counter()
    # A child's peak memory starts from its parent's size, so GNU time, which is small, is the parent and reports it.
    processes = [
        subprocess.Popen(
            ["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment
        )
        for command in commands
    ]
    stderr_outputs = [process.communicate()[1] for process in processes]
    if any(process.returncode != 0 for process in processes):
        raise RuntimeError(b"".join(stderr_outputs).decode())
    seconds = time.perf_counter() - start_time
    peak_memory_kb = max(int(output.split()[-1]) for output in stderr_outputs)
    return ProcessUsage(seconds, peak_memory_kb / 1024)


def list_images(directory: Path) -> list[str]:
    """Return the sorted paths of the PNG and JPEG images under `directory`."""
    return sorted(str(path) for path in directory.rglob("*") if path.suffix.lower() in BENCHMARK_SUFFIXES)


def time_tesseract(input_type: str, images: Sequence[str]) -> ProcessUsage:
    """Divide `images` among one Tesseract process per available core."""
    process_count = min(len(os.sched_getaffinity(0)), len(images))
    segmentation_mode = "7" if input_type == "lines" else "3"
    with tempfile.TemporaryDirectory() as temp_directory:
        commands = []
        for index in range(process_count):
            list_path = Path(temp_directory, f"{index}.txt")
            paths = images[index::process_count]
            list_path.write_text("\n".join(paths) + "\n")
            # Tesseract reads only the first page of a TIFF that a list file names.
            input_path = paths[0] if len(paths) == 1 else str(list_path)
            commands.append(["tesseract", input_path, "-", "-l", "khm+eng", "--psm", segmentation_mode])
        return run_processes(commands)


def time_cli(input_type: str, images: Sequence[str]) -> ProcessUsage:
    """Time one `netra-ocr read` process, including its startup."""
    flags = ["--line"] if input_type == "lines" else []
    return run_processes([[*READ_COMMAND, *flags, *images]])


def time_ppocr(python: str, images: Sequence[str]) -> ProcessUsage:
    """Time one process that recognizes line images with PP-OCRv6, including its startup."""
    return run_processes([[python, PPOCR_SCRIPT, *images]])


def load_interface(name: str) -> Interface:
    """Return a function that recognizes a list of images through the Python interface `name`."""
    if name == "process_document":
        from netra_ocr.ocr_engine import KhmerOCRPipeline

        ocr = KhmerOCRPipeline()
        return lambda images: [ocr.process_document(image) for image in images]
    if name == "recognize":
        from netra_ocr.recognition import recognize

        return lambda images: [recognize(image) for image in images]
    if name == "recognize_batch":
        from netra_ocr.recognition import recognize_batch

        return recognize_batch
    return load_transformers_interface(name)


def load_transformers_interface(name: str) -> Interface:
    """`name` is `pipeline`, `generate` (greedy) or `blockwise`."""
    import torch
    from transformers import pipeline

    import netra_ocr.modeling_netra

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    checkpoint = str(netra_ocr.checkpoint_path("ocr-1-mini"))
    text_pipeline: Any = pipeline("text-recognition", model=checkpoint)  # type: ignore[call-overload]
    if name == "pipeline":
        return lambda images: text_pipeline(list(images))
    model = text_pipeline.model
    processor = text_pipeline.processor
    blockwise = name == "blockwise"
    return lambda images: [
        model.generate(**processor(image, return_tensors="pt"), blockwise=blockwise) for image in images
    ]


def time_warm(interface_name: str, images: Sequence[str]) -> float:
    """Return the seconds that an interface takes for `images`, after a warm-up."""
    recognize_images = load_interface(interface_name)
    warmup_count = max(MIN_WARMUP_IMAGES, len(images) // WARMUP_DIVISOR)
    recognize_images(images[:warmup_count])
    start_time = time.perf_counter()
    recognize_images(images)
    return time.perf_counter() - start_time


def measure_cold_start(input_type: str, image: str) -> None:
    """Print the time of a whole process for one image."""
    baseline = min(time_tesseract(input_type, [image]) for _ in range(ROUND_COUNT))
    netra = min(time_cli(input_type, [image]) for _ in range(ROUND_COUNT))
    print(
        f"Cold start, one image: {netra.seconds:.2f} s and {netra.peak_memory_mb:.0f} MB, "
        f"{format_ratio(baseline.seconds / netra.seconds)} against Tesseract's {baseline.seconds:.2f} s"
    )


def measure_scaling(interface_name: str, images: Sequence[str], cores: Sequence[int]) -> None:
    """Print the speedup of all `cores` over one."""
    single_core_times = []
    all_core_times = []
    for _ in range(SCALING_PAIR_COUNT):
        os.sched_setaffinity(0, cores[:1])
        single_core_times.append(time_warm(interface_name, images))
        os.sched_setaffinity(0, cores)
        all_core_times.append(time_warm(interface_name, images))

    best_speedup = min(single_core_times) / min(all_core_times)
    speedups = [single / parallel for single, parallel in zip(single_core_times, all_core_times, strict=True)]
    lower_quartile, median, upper_quartile = statistics.quantiles(speedups)
    print(f"{interface_name}, {len(cores)} cores against one: {format_ratio(best_speedup)} between the fastest rounds")
    print(
        f"  and {median:.2f}x in the median pair, with quartiles of {lower_quartile:.2f} and {upper_quartile:.2f}",
        flush=True,
    )


def compare_with_tesseract(comparison: Comparison, title: str, images: Sequence[str]) -> None:
    """Print the speedup over Tesseract of each whole process, and of each interface with startup excluded."""
    baseline_runs = []
    cli_runs = []
    ppocr_runs = []
    times_by_interface: dict[str, list[float]] = {name: [] for name in comparison.interface_names}
    for _ in range(comparison.round_count):
        baseline_runs.append(time_tesseract(comparison.input_type, images))
        cli_runs.append(time_cli(comparison.input_type, images))
        if comparison.ppocr_python is not None:
            ppocr_runs.append(time_ppocr(comparison.ppocr_python, images))
        for name in comparison.interface_names:
            times_by_interface[name].append(time_warm(name, images))

    baseline_seconds = min(baseline_runs).seconds
    warm_baseline_seconds = baseline_seconds - comparison.tesseract_startup_seconds
    print(f"  {title}, {len(images)} files: Tesseract {1000 * warm_baseline_seconds / len(images):.1f} ms/file, warm")
    for name, runs in {"whole process": cli_runs, "PP-OCRv6 process": ppocr_runs}.items():
        if runs:
            seconds, memory_mb = min(runs)
            print(f"    {name:17}{seconds:8.2f} s  {format_ratio(baseline_seconds / seconds)}  {memory_mb:.0f} MB")
    if ppocr_runs:
        print(f"    {'against PP-OCRv6':29}{format_ratio(min(ppocr_runs).seconds / min(cli_runs).seconds)}")
    for name, times in times_by_interface.items():
        seconds = min(times)
        print(f"    {name:17}{1000 * seconds / len(images):8.2f} ms {format_ratio(warm_baseline_seconds / seconds)}")
    sys.stdout.flush()


def list_small_and_large_inputs(input_type: str, images: Sequence[str], temp_directory: Path) -> dict[str, list[str]]:
    """Return the files of a small and a large input by their titles. For pages, the large one is all of `images`."""
    if input_type == "lines":
        return {
            "one word": [WORD_IMAGE] * WORD_REPEAT_COUNT,
            "200 characters": [LONG_LINE_IMAGE] * LONG_LINE_REPEAT_COUNT,
        }
    tiff_path = temp_directory / "pages.tif"
    first_page, *other_pages = [Image.open(image).convert("RGB") for image in images]
    first_page.save(tiff_path, save_all=True, append_images=other_pages)
    return {"one short page": [PAGE_IMAGE], f"a TIFF of {len(images)} pages": [str(tiff_path)]}


def measure_all_inputs(comparison: Comparison, images: Sequence[str], cores: Sequence[int]) -> None:
    """Print the cold start, the scaling, and the comparisons on `images` and on a small and a large input."""
    measure_cold_start(comparison.input_type, images[len(images) // 2])
    if "recognize_batch" in comparison.interface_names and len(cores) > 1:
        measure_scaling("recognize_batch", images, cores)
    with tempfile.TemporaryDirectory() as temp_directory:
        other_inputs = list_small_and_large_inputs(comparison.input_type, images, Path(temp_directory))
        for core_count in sorted({1, len(cores)}):
            os.sched_setaffinity(0, cores[:core_count])
            core_label = "1 core" if core_count == 1 else f"{core_count} cores"
            for title, paths in {"the directory": images, **other_inputs}.items():
                compare_with_tesseract(comparison, f"{core_label}, {title}", paths)


def parse_arguments() -> argparse.Namespace:
    all_interfaces = [name for names in INTERFACES_BY_INPUT_TYPE.values() for name in names]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_type", choices=list(INTERFACES_BY_INPUT_TYPE))
    parser.add_argument("directory", type=Path, help="PNG and JPEG images, at any depth")
    parser.add_argument("--only", nargs="+", choices=all_interfaces, help="the Python interfaces (default: all)")
    parser.add_argument(
        "--quick", action="store_true", help="only the directory on one core, and no Python interface without --only"
    )
    parser.add_argument("--rounds", type=int, default=ROUND_COUNT, help="the fastest counts (default: %(default)s)")
    parser.add_argument(
        "--ppocr-python", metavar="PATH", help="add PP-OCRv6, for English lines: a Python that has rapidocr"
    )
    args = parser.parse_args()
    if not list_images(args.directory):
        parser.error(f"directory={str(args.directory)!r} has no PNG or JPEG image")
    if args.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {args.rounds}")
    if args.ppocr_python is not None and args.input_type != "lines":
        parser.error(f"--ppocr-python requires input_type='lines', got {args.input_type!r}")
    return args


def main() -> None:
    args = parse_arguments()
    all_images = list_images(args.directory)
    image_count = IMAGE_COUNT_BY_INPUT_TYPE[args.input_type]
    images = [all_images[index * len(all_images) // image_count] for index in range(image_count)]
    default_interfaces = [] if args.quick else INTERFACES_BY_INPUT_TYPE[args.input_type]

    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    # This run writes the bytecode and fills the page cache.
    time_cli(args.input_type, images[:1])
    startup_seconds = min(time_tesseract("lines", [WORD_IMAGE]).seconds for _ in range(ROUND_COUNT))
    interface_names = args.only or default_interfaces
    comparison = Comparison(args.input_type, interface_names, args.rounds, args.ppocr_python, startup_seconds)
    if args.quick:
        compare_with_tesseract(comparison, "1 core, the directory", images)
    else:
        measure_all_inputs(comparison, images, cores)


if __name__ == "__main__":
    main()
