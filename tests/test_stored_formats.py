"""Files that earlier releases wrote still open, and give the same results. Never regenerate the fixtures.

`first-formats.zip` has a tiny untrained checkpoint and its export in format 1.

`a37a6e7-formats.zip` was written by commit a37a6e7:

- `checkpoint/`: a tiny model that is overfitted to `line-0.png` and `line-1.png`, with that commit's remote code, and
  an export in format 2 that has n-grams.
- `expected.json` and `outputs.npz`: that commit's results with the checkpoint and the export.
- `document.json` and `document.txt`: one page, with a heading, a list, a table and a figure.
"""

import json
import shutil

import numpy as np
import pytest
from rendering import KHMER, ROOT, render_line

from netra_ocr.exporters import export, load_json
from netra_ocr.recognition import recognize
from netra_ocr.recognition.loading import load_onnx_line_decoder

DECODERS = ["joint", "ctc", "greedy", "beam", "blockwise"]
# The stored probabilities are float16, and the export stores the checkpoint's weights rounded in the same way.
PROBABILITY_TOLERANCE = 2e-3


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("a37a6e7")
    shutil.unpack_archive(ROOT / "tests/fixtures/a37a6e7-formats.zip", directory)
    return directory


@pytest.fixture(scope="module")
def expected(release_directory):
    return json.loads((release_directory / "expected.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def image_paths(release_directory, expected):
    return [str(release_directory / filename) for filename in expected["images"]]


def load_torch_checkpoint(checkpoint_directory):
    """Return the model, the processor and the line decoder, and assert that every weight was loaded."""
    from transformers import AutoModel, AutoProcessor

    from netra_ocr.modeling_netra.inference_netra import TorchBackend

    model, loading_info = AutoModel.from_pretrained(checkpoint_directory, output_loading_info=True)
    assert not any(loading_info.values())
    processor = AutoProcessor.from_pretrained(checkpoint_directory)
    return model, processor, processor.create_line_decoder(TorchBackend(model), model)


def assert_stored_outputs(line_decoder, release_directory, expected):
    """Compare the probabilities and n-gram scores for fixed inputs, which do not depend on image preprocessing."""
    chunks = np.sin(np.arange(2 * 48 * 100, dtype=np.float32)).reshape(2, 1, 48, 100)
    (encoded_line,) = line_decoder.backend.encode([chunks])
    log_probs, _, _ = encoded_line.decode(np.array([[2, 80, 81]]), None)
    with np.load(release_directory / "outputs.npz") as outputs:
        ctc_probabilities = encoded_line.ctc_probabilities[::10]
        np.testing.assert_allclose(ctc_probabilities, outputs["ctc_probabilities"], atol=PROBABILITY_TOLERANCE)
        np.testing.assert_allclose(np.exp(log_probs), outputs["decoder_probabilities"], atol=PROBABILITY_TOLERANCE)

    for text, expected_score in expected["ngram_scores"].items():
        codes = np.array([[ord(character) for character in text]], np.uint64)
        assert line_decoder.vocabulary.ngrams.score(codes).tolist() == [expected_score]


@pytest.mark.slow
def test_format_1_checkpoint_and_export_load_and_agree(tmp_path):
    from netra_ocr.onnx_export.parity import check_parity

    shutil.unpack_archive(ROOT / "tests/fixtures/first-formats.zip", tmp_path)
    _, _, reference = load_torch_checkpoint(tmp_path)
    line = reference.chunker.preprocess(render_line(KHMER[0]))
    assert check_parity(reference, load_onnx_line_decoder(tmp_path), [line]) < 1e-3


@pytest.mark.slow
def test_a37a6e7_checkpoint_gives_stored_results(release_directory, expected, image_paths):
    from transformers import pipeline

    checkpoint_directory = release_directory / "checkpoint"
    model, processor, line_decoder = load_torch_checkpoint(checkpoint_directory)
    assert_stored_outputs(line_decoder, release_directory, expected)
    assert model.generate(**processor(images=image_paths, return_tensors="pt")).tolist() == expected["token_ids"]

    text_pipeline = pipeline("text-recognition", model=str(checkpoint_directory))
    for decoder in DECODERS:
        results = text_pipeline(image_paths, decoder=decoder)
        assert [result["text"] for result in results] == expected["pytorch"][decoder]


def test_a37a6e7_export_gives_stored_probabilities_and_ngram_scores(release_directory, expected):
    manifest = json.loads((release_directory / "checkpoint/onnx/reader.json").read_text("utf-8"))
    assert manifest["version"] == 2
    assert manifest["has_ngrams"]
    assert_stored_outputs(load_onnx_line_decoder(release_directory / "checkpoint"), release_directory, expected)


@pytest.mark.parametrize("decoder", DECODERS)
def test_a37a6e7_export_gives_stored_text(release_directory, expected, image_paths, decoder):
    texts = [recognize(path, decoder, model=release_directory / "checkpoint") for path in image_paths]
    assert texts == expected["onnx"][decoder]


def test_a37a6e7_document_round_trips_and_gives_stored_text(release_directory, tmp_path):
    stored_json = json.loads((release_directory / "document.json").read_text("utf-8"))
    assert {"heading", "paragraph", "list_item", "table", "figure"} <= {
        block["type"] for block in stored_json["blocks"]
    }

    document = load_json(release_directory / "document.json")
    export(document, tmp_path / "document.json")
    export(document, tmp_path / "document.txt")

    saved_json = json.loads((tmp_path / "document.json").read_text("utf-8"))
    for line in (line for block in saved_json["blocks"] for line in block["lines"]):
        assert [word["text"] for word in line.pop("words")] == line["text"].split()
    # Blocks and pages have gained fields since that commit.
    defaults = {"right_aligned": False, "continues_previous": False, "header_row_count": 0, "level": 1}
    for saved_block, stored_block in zip(saved_json["blocks"], stored_json["blocks"], strict=True):
        assert defaults | saved_block == defaults | stored_block
        assert saved_block.keys() >= stored_block.keys()
    for saved_page, stored_page in zip(saved_json["pages"], stored_json["pages"], strict=True):
        assert {key: saved_page[key] for key in stored_page} == stored_page
    assert (tmp_path / "document.txt").read_bytes() == (release_directory / "document.txt").read_bytes()
