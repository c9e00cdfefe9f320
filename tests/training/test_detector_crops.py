import pytest
from rendering import KHMER

from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.recognition import recognize_batch
from netra_ocr.synthesis.generator import DataMixture
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.detector_crops import DetectorCropGenerator

pytestmark = pytest.mark.slow


def test_crop_with_detector_matches_label_and_excludes_neighbors(sources):
    generator = DetectorCropGenerator(sources, DataMixture(), crop_probability=1)
    rng = RandomGenerator(0)
    crops = {text: generator.crop_with_detector(rng, render_text(rng, text, generator.fonts), 0) for text in KHMER}
    detected_crops = {text: crop for text, crop in crops.items() if crop is not None}
    assert len(detected_crops) > 0.6 * len(crops)
    assert compute_cer(recognize_batch(detected_crops.values()), list(detected_crops)) < 2
