"""Give a recognized line its words and its baseline, in pixels of the source image."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from netra_ocr.document import CONFIDENCE_DECIMALS, TextLine, Word
from netra_ocr.pages.candidates import Candidate
from netra_ocr.pages.cropping import CropGrid
from netra_ocr.pages.orientation import OrientedPage
from netra_ocr.pages.word_ink import binarize_line, find_baseline, find_word_outlines
from netra_ocr.recognition import Cluster, LineResult
from netra_ocr.recognition.calibration import LineWord, split_words
from netra_ocr.utils.text_boxes import TextBox, transfer_boxes

__all__ = ["add_words"]

_DESCENT_DECIMALS = 1
# Dots that may be a leader. One period may be one only beside Khmer letters.
_LEADER = re.compile(r"[.…·]{2,}|…|(?<=[\u1780-\u17d3])\.(?!\S)|(?<!\S)\.(?=[\u1780-\u17d3])")
# Yuukaleapintu, the only letter or mark that consists of dots.
_DOTTED_MARK = "\u17c8"


def add_words(page: OrientedPage, line: TextLine, candidate: Candidate, grid: CropGrid) -> None:
    """Set the words and the descent of `line`, which was made from `candidate`, whose crop was sampled at `grid`.

    Leader dots are separate items of `line.words`, so that layout analysis can remove them without changing the box
    or the confidence of the word beside them. `get_words` rejoins those that stay in the text.
    """
    if line.embedded:
        line_words = _split_embedded_text(_LEADER.sub(r" \g<0> ", line.text), candidate)
    else:
        line_words = split_words(_separate_leaders(candidate.result))
    if not line_words:
        return
    _, top, _, bottom = grid.line_box
    center_y = top + candidate.geometry.ascent / grid.step
    mask = binarize_line(candidate.crop, bottom - top)
    baseline = find_baseline(mask, center_y, bottom)
    if baseline is not None:
        line.descent = round((bottom - baseline) * grid.step, _DESCENT_DECIMALS)

    extents = [(word.x0, word.x1) for word in line_words]
    is_dotless = [_is_letter(word.text[0]) and _is_letter(word.text[-1]) for word in line_words]
    crop_points, first_indices = find_word_outlines(mask, grid.line_box, center_y, extents, is_dotless)
    points = page.to_source_coordinates(grid.to_page_coordinates(crop_points))
    pixels = np.minimum(points, np.subtract(page.source_size, 1)).astype(int)
    bboxes = np.hstack([np.minimum.reduceat(pixels, first_indices), np.maximum.reduceat(pixels, first_indices) + 1])
    line.words = [
        Word(word.text, tuple(bbox), round(word.confidence, CONFIDENCE_DECIMALS))
        for word, bbox in zip(line_words, bboxes.tolist(), strict=True)
    ]


def _is_letter(character: str) -> bool:
    """Whether `character` is a letter, a digit or a mark, other than one that consists of dots."""
    return unicodedata.category(character)[0] in "LNM" and character != _DOTTED_MARK


def _separate_leaders(result: LineResult) -> LineResult:
    """Return `result` with a space in its clusters on each side of every leader."""
    boundaries = {offset for match in _LEADER.finditer(result.text) for offset in match.span()}
    if not boundaries:
        return result
    clusters = []
    offset = 0
    for cluster in result.clusters:
        if offset in boundaries:
            clusters.append(Cluster(" ", cluster.x0, cluster.x0, 1.0))
        clusters.append(cluster)
        offset += len(cluster.text)
    return replace(result, clusters=tuple(clusters))


def _split_embedded_text(text: str, candidate: Candidate) -> list[LineWord]:
    """Return the words of a PDF's confirmed `text`, whose spaces may differ from the recognized ones."""
    words = split_words(_separate_leaders(candidate.result))
    if text.split() == [word.text for word in words]:
        return [replace(word, confidence=1.0) for word in words]
    height, width = candidate.crop.shape
    clusters = [cluster for cluster in candidate.result.clusters if not cluster.text.isspace()]
    sources = [TextBox(cluster.text, (cluster.x0, 0, cluster.x1, height)) for cluster in clusters]
    boxes = transfer_boxes(sources, text, (0, 0, width, 0, width, height, 0, height))
    return [LineWord(box.text, box.bbox[0], box.bbox[2], 1.0) for box in boxes]
