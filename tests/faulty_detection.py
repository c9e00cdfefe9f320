"""Pipelines whose detector has a chosen fault, so that tests do not depend on the misses of particular weights."""

from dataclasses import replace
from functools import cache

import numpy as np

from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.detection.neural import NeuralDetector

load_detector = cache(NeuralDetector)


def create_faulty_ocr(page_size, edit_line, **options):
    """Return a pipeline that passes each line of an image of `page_size` through `edit_line`, which may return None."""

    def detect(image):
        detection = load_detector()(image)
        if not np.allclose(image.shape[1::-1], page_size, atol=2):
            return detection
        lines = [line for line in map(edit_line, detection.lines) if line is not None]
        return replace(detection, lines=lines, vertical_kernels=[])

    ocr = KhmerOCRPipeline(**options)
    ocr._page_pipeline = replace(ocr._page_pipeline, detector=detect)
    return ocr


def clip_line(line, min_x=-np.inf, max_x=np.inf):
    """Return the part of `line` between `min_x` and `max_x`, or None."""
    start = max(line.centerline[0, 0], min_x)
    end = min(line.centerline[-1, 0], max_x)
    if end - start < 4:
        return None
    xs = np.linspace(start, end, len(line.centerline))
    return replace(line, centerline=np.stack([xs, np.interp(xs, *line.centerline.T)], axis=1))


def list_lines(document):
    return [line for block in document.blocks for line in block.lines]
