"""The `text-recognition` pipeline, with the bundled weights."""

import pytest
from model_inputs import GENERATION_OPTIONS, IMAGES, LONG_TEXTS, OVERLONG_TEXT, TEXTS
from rendering import render_line

from netra_ocr.evaluation.metric import compute_cer

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("options", [*GENERATION_OPTIONS, {"decoder": "ctc"}, {"decoder": "greedy"}], ids=str)
def test_pipeline_recognizes_batches(torch_pipeline, options):
    results = torch_pipeline(IMAGES, batch_size=2, **options)
    assert [result["text"] for result in results] == TEXTS
    for result in results:
        assert 0.3 < result["confidence"] <= 1
        assert result["clusters"]


@pytest.mark.parametrize(("name", "max_cer"), [("khmer-2-7", 2), ("khmer-4-10", 1), ("english", 1)])
def test_pipeline_recognizes_200_characters(torch_pipeline, name, max_cer):
    text = LONG_TEXTS[name]
    assert len(text) >= 200
    assert compute_cer([torch_pipeline(render_line(text))["text"]], [text]) < max_cer


def test_pipeline_splits_line_when_it_exceeds_max_chunks(torch_pipeline):
    assert compute_cer([torch_pipeline(render_line(OVERLONG_TEXT))["text"]], [OVERLONG_TEXT]) < 1


def test_pipeline_raises_when_option_is_unsupported(torch_pipeline):
    with pytest.raises(ValueError, match=r"repetition_penalty=2\.0"):
        torch_pipeline(IMAGES[0], repetition_penalty=2.0)


def test_pipeline_returns_empty_list_when_input_is_empty(torch_pipeline):
    assert torch_pipeline([]) == []
