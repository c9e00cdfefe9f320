"""Decide whether a saved page without a source hash was recognized from an image, by recognizing its lines again."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import cv2
import numpy as np

from netra_ocr.document import Page, PageSource, TextLine
from netra_ocr.errors import ImageError
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.loading import load_page
from netra_ocr.pages.pdf.file_integrity import is_pdf
from netra_ocr.processing.image_io import open_image
from netra_ocr.recognition.recognizer import Recognizer

__all__ = ["find_origin_by_content", "lines_match_image"]

_MAX_SAMPLE_COUNT = 24
_MIN_CONFIDENCE = 0.8
_MIN_CONTRAST = 16
_MAX_BLANK_FRACTION = 0.2
_MIN_TEXT_SIMILARITY = 0.6
# Some lines of the correct image differ, because the model has changed or the JSON was edited.
_MAX_TEXT_MISMATCH_FRACTION = 0.5
_MAX_NUMBER_MISMATCH_FRACTION = 0.2
_MAX_DIGIT_EDITS = 1


def find_origin_by_content(page: Page, page_sources: list[PageSource]) -> PageSource | None:
    """Return the page of one file's `list_pages` that has the size and the saved lines of `page`, or None."""
    for candidate in _list_candidate_sources(page, page_sources):
        if _matches_page(candidate, page):
            return candidate
    return None


def _list_candidate_sources(page: Page, page_sources: list[PageSource]) -> list[PageSource]:
    """Releases without hashes counted TIFF thumbnails as pages, read a HEIC's primary image, and never resampled."""
    candidates = [item for item in page_sources if item.page_index == page.source_page]
    source = page_sources[0].source
    if is_pdf(source):
        return candidates
    with open_image(source) as image:
        frame = image.tell() + page.source_page
        frame_count = getattr(image, "n_frames", 1)
    if frame < frame_count and all(candidate.frame != frame for candidate in candidates):
        thumbnail = replace(page_sources[0], frame=frame)
        candidates.insert(0, next((item for item in page_sources if item.frame == frame), thumbnail))
    return [replace(candidate, correct_aspect_ratio=False) for candidate in candidates] + candidates


def _matches_page(page_source: PageSource, page: Page) -> bool:
    try:
        image, _ = load_page(page_source)
    except ImageError:
        return False
    return image.shape[:2] == (page.height, page.width) and lines_match_image(page.saved_lines, image)


def lines_match_image(lines: Sequence[TextLine], image: ImageArray) -> bool:
    """Return whether `image` shows `lines` at their saved positions.

    Two invoices from one template share their layout and most of their words, so numbers are compared separately.
    """
    lines = [line for line in lines if line.text.strip() and line.review != "added"]
    samples = _sample_lines([line for line in lines if _is_trusted(line)] or lines)
    blank_count = 0
    text_mismatch_count = 0
    digit_edit_counts = []
    for line in samples:
        crop = _crop_quad(image, line.quad)
        if crop is None or np.ptp(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)) < _MIN_CONTRAST:
            blank_count += 1
            continue
        # A user may have typed anything in a reviewed line, so foreground at its position is all that can be expected.
        if line.review is not None:
            continue
        text, confidence = _recognize_crop(crop)
        is_confident = confidence >= _MIN_CONFIDENCE
        similarity = SequenceMatcher(None, "".join(line.text.split()), text, autojunk=False).ratio()
        if similarity < _MIN_TEXT_SIMILARITY and (is_confident or _is_trusted(line)):
            text_mismatch_count += 1
        saved_digits = _extract_digits(line.text)
        if saved_digits and is_confident and _is_trusted(line):
            digit_edit_counts.append(_count_edits(saved_digits, _extract_digits(text)))
    if blank_count > _MAX_BLANK_FRACTION * len(samples):
        return False
    if text_mismatch_count > _MAX_TEXT_MISMATCH_FRACTION * len(samples):
        return False
    if sum(digit_edit_counts) <= _MAX_DIGIT_EDITS:
        return True
    return int(np.count_nonzero(digit_edit_counts)) < _MAX_NUMBER_MISMATCH_FRACTION * len(digit_edit_counts)


def _is_trusted(line: TextLine) -> bool:
    return line.review is None and line.confidence >= _MIN_CONFIDENCE


def _sample_lines(lines: Sequence[TextLine]) -> list[TextLine]:
    """Return evenly spaced lines, separately from those with digits and those without."""
    with_digits = [line for line in lines if _extract_digits(line.text)]
    without_digits = [line for line in lines if not _extract_digits(line.text)]
    samples = []
    for group in (with_digits, without_digits):
        step = max(math.ceil(len(group) / _MAX_SAMPLE_COUNT), 1)
        samples += group[::step]
    return samples


def _crop_quad(image: ImageArray, quad: Sequence[int]) -> ImageArray | None:
    """Return the rectified pixels within `quad`, or None if it is empty or far larger than `image`."""
    corners = np.array(quad, np.float32).reshape(4, 2)
    width = round(math.dist(corners[0], corners[1]))
    height = round(math.dist(corners[0], corners[3]))
    if not 0 < width * height <= image.size or max(width, height) > math.hypot(*image.shape[:2]):
        return None
    target = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    matrix = cv2.getPerspectiveTransform(corners, target)
    return cv2.warpPerspective(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _recognize_crop(crop: ImageArray) -> tuple[str, float]:
    """Return the text, without white space, and its confidence."""
    try:
        result = Recognizer(decoder="ctc", return_positions=False).recognize(crop)
    except ImageError:
        return "", 0.0
    return "".join(result.text.split()), result.confidence


def _extract_digits(text: str) -> list[int]:
    """Return the values of the digits, so that a Khmer and a Latin zero are equal."""
    return [unicodedata.decimal(character) for character in text if character.isdecimal()]


def _count_edits(expected: Sequence[int], actual: Sequence[int]) -> int:
    opcodes = SequenceMatcher(None, expected, actual, autojunk=False).get_opcodes()
    edit_count = 0
    for operation, expected_start, expected_end, actual_start, actual_end in opcodes:
        if operation != "equal":
            edit_count += max(expected_end - expected_start, actual_end - actual_start)
    return edit_count
