"""`netra-ocr read --line`: recognize images of single lines."""

import argparse
import logging
import os
from collections.abc import Sequence
from functools import partial

from netra_ocr.errors import ImageError
from netra_ocr.pages.projection_profile import crop_to_separate_bands
from netra_ocr.pages.source_reading import STANDARD_STREAM, read_standard_input
from netra_ocr.processing.chunking import PreprocessedLine
from netra_ocr.processing.image_io import ImageSource, describe_source, load_image
from netra_ocr.recognition import LineResult
from netra_ocr.recognition.calibration import serialize_line
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.utils.console import print_json, print_text
from netra_ocr.utils.parallel import parallel_map_batched, resolve_jobs

logger = logging.getLogger(__name__)

# High-confidence text that covers at least this fraction of the image's height leaves no room for another line.
_MIN_HEIGHT_FRACTION = 0.75
_MIN_CONFIDENCE_PER_CHARACTER = 0.96
# Several lines that are squeezed into one line's height may be recognized with high confidence as a few characters.
_MIN_TEXT_LENGTH = 5
_LINES_IN_FLIGHT_PER_THREAD = 16

_LineOutcome = tuple[PreprocessedLine, LineResult] | ImageError


def read_lines(args: argparse.Namespace) -> int:
    """Print the text or JSON of each input, and return the exit code."""
    recognizer = Recognizer(args.model, args.decoder, args.beam_width, args.allowed, return_positions=args.json)
    sources: list[str | bytes] = [read_standard_input() if path == STANDARD_STREAM else path for path in args.inputs]
    jobs = resolve_jobs(args.jobs)
    outcomes = parallel_map_batched(
        partial(_recognize_group, recognizer), sources, _LINES_IN_FLIGHT_PER_THREAD * jobs, jobs
    )
    exit_code = 0
    for path, source, outcome in zip(args.inputs, sources, outcomes, strict=True):
        if isinstance(outcome, ImageError):
            logger.error("netra-ocr: %s", outcome)
            exit_code = 1
            continue
        line, result = outcome
        if _has_multiple_lines(source, line, result, args.model):
            logger.error(
                "netra-ocr: %s: the image has several lines, so text is missing; read it without --line",
                describe_source(source),
            )
            exit_code = 1
        if args.json:
            print_json(path, serialize_line(result))
        else:
            print_text(result.text)
    return exit_code


def _recognize_group(recognizer: Recognizer, sources: Sequence[str | bytes]) -> list[_LineOutcome]:
    """Recognize `sources` as one batch. An image that cannot be loaded gives its error, and affects no other."""
    lines = [_preprocess_image(recognizer, source) for source in sources]
    valid_lines = [line for line in lines if isinstance(line, PreprocessedLine)]
    result_iterator = iter(recognizer.recognize_preprocessed(valid_lines))
    return [(line, next(result_iterator)) if isinstance(line, PreprocessedLine) else line for line in lines]


def _preprocess_image(recognizer: Recognizer, source: ImageSource) -> PreprocessedLine | ImageError:
    try:
        return recognizer.preprocess(source)
    except ImageError as error:
        return error


def _has_multiple_lines(source: str | bytes, line: PreprocessedLine, result: LineResult, model: str | None) -> bool:
    fills_height = line.text_region.height >= _MIN_HEIGHT_FRACTION * line.image_height
    is_confident = result.confidence > _MIN_CONFIDENCE_PER_CHARACTER ** len(result.text)
    if fills_height and is_confident and len(result.text) >= _MIN_TEXT_LENGTH:
        return False
    # A pipe cannot be read a second time.
    if isinstance(source, str) and not os.path.isfile(source):
        return False
    strip = crop_to_separate_bands(load_image(source))
    if strip is None:
        return False
    # Imported here because OpenCV is slow to import, and most lines do not need it.
    from netra_ocr.pages.line_count import has_multiple_lines

    return has_multiple_lines(strip, Recognizer(model, "ctc", return_positions=False))
