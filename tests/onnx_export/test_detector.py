"""`netra-ocr export` of the text detection model."""

import pytest
from rendering import KHMER, render_letter

import netra_ocr
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.ocr_engine import KhmerOCRPipeline

pytestmark = pytest.mark.slow


def test_export_writes_working_detector(run_cli, tmp_path):
    exit_status, _, _ = run_cli("export", netra_ocr.checkpoint_path("page-1"), "-o", tmp_path)
    assert exit_status == 0
    text = KhmerOCRPipeline(tmp_path).process_image(render_letter().image)
    assert compute_cer([text], ["".join(KHMER[:8])]) < 1
