"""Recognition inside `datasets.map`, as docs/scaling.md shows it."""

import pytest
from rendering import ROOT

from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.recognition import recognize_batch

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples"


def create_dataset(names):
    from datasets import Dataset, Image

    return Dataset.from_dict({"image": [str(EXAMPLES / f"{name}.png") for name in names]}).cast_column("image", Image())


@pytest.mark.parametrize("num_proc", [None, 2])
def test_recognize_batch_runs_in_datasets_map(num_proc):
    names = ["khmer", "english", "word"]
    expected = recognize_batch([EXAMPLES / f"{name}.png" for name in names])
    dataset = create_dataset(names).map(
        lambda batch: {"text": recognize_batch(batch["image"], jobs=1)}, batched=True, num_proc=num_proc
    )
    assert all(expected)
    assert list(dataset["text"]) == expected


@pytest.mark.parametrize("num_proc", [None, 2])
def test_pipeline_runs_in_datasets_map_with_its_options(num_proc):
    ocr = KhmerOCRPipeline(allowed="abcdefghijklmnopqrstuvwxyz", jobs=2)
    dataset = create_dataset(["english", "english"])
    expected = ocr.process_image(dataset[0]["image"])
    dataset = dataset.map(lambda row: {"text": ocr.process_image(row["image"])}, num_proc=num_proc)
    assert expected.isalpha() and expected.islower()
    assert list(dataset["text"]) == [expected, expected]
