"""Lines are split between columns of prose, and not inside stacked values."""

import numpy as np
import pytest
from rendering import KHMER, PageBuilder

from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.gutters import split_at_gutters
from netra_ocr.pages.detection.types import Detection, LineGeometry
from netra_ocr.recognition.recognizer import Recognizer


@pytest.mark.slow
@pytest.mark.parametrize("font_name", ["latin", "mono"])
def test_pipeline_keeps_stacked_values_whole(ocr, font_name):
    page = PageBuilder((1240, 700))
    rows = [f"Transfer INV-2021{411 + 7 * index} on {10 + index}/11/2021 for 1{index},114.10" for index in range(8)]
    page.lines(rows, 100, 150, 40, font_name=font_name, size=22)
    assert ocr.process_image(page.image).split() == " ".join(rows).split()


def test_split_at_gutters_splits_prose_columns_when_the_gutter_is_narrow():
    page = PageBuilder((1240, 500))
    lines = []
    for index in range(7):
        y = 80 + 50 * index
        page.write(KHMER[index], 610, y, size=20, anchor="rs")
        page.write(KHMER[index + 7], 626, y, size=20)
        centerline = np.array([[page.boxes[KHMER[index]][0], y - 7], [page.boxes[KHMER[index + 7]][2], y - 7]], float)
        lines.append(LineGeometry(centerline, 16, 16))
    image = np.asarray(page.image)
    detection = Detection(lines)
    split = split_at_gutters(image, detection, Cropper(image, detection), Recognizer(decoder="ctc"))
    assert len(split.lines) == 14
    assert not any(line.centerline[0, 0] < 618 < line.centerline[-1, 0] for line in split.lines)
