"""Cropping lines from a page."""

import cv2
import numpy as np
import pytest

from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, LineGeometry


@pytest.mark.parametrize("seed", range(20))
def test_crop_matches_sampling_of_the_whole_gray_page_when_line_crosses_the_border(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (80, 120, 3), np.uint8)
    start = rng.uniform(-40, 130, 2)
    line = LineGeometry(np.array([start, start + np.array([rng.uniform(5, 150), 0])]), *rng.uniform(3, 20, 2))
    cropper = Cropper(image, Detection([line]))

    grid = cropper.compute_grid(line)
    rows = (round(start[1]) + grid.y_offsets).astype(int).clip(0, 79)
    columns = np.rint(start[0] + grid.x_offsets).astype(int).clip(0, 119)
    expected = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[np.ix_(rows, columns)]
    np.testing.assert_array_equal(cropper.crop(line), expected)


def test_compute_grid_returns_the_grid_of_each_temporary_line():
    cropper = Cropper(np.zeros((50, 200, 3), np.uint8), Detection([]))
    for length in range(10, 60):
        grid = cropper.compute_grid(LineGeometry(np.array([[0.0, 20], [length, 20]]), 5, 5))
        assert grid.line.length == length
