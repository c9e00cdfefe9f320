import pyarrow
import pytest
from pyarrow import parquet
from rendering import encode_image, render_line

from netra_ocr.data import load_dataset, load_samples, scan_dataset

PNG = encode_image(render_line("Some words that leave room for any label"))


def test_scan_dataset_infers_parquet_split_and_rejects_numeric_labels(tmp_path):
    parquet.write_table(pyarrow.table({"image": [PNG], "text": ["007"]}), tmp_path / "test-00000-of-00001.parquet")
    parquet.write_table(pyarrow.table({"image": [PNG], "label": [7]}), tmp_path / "train.parquet")
    samples, (issue,) = scan_dataset(tmp_path)
    assert [(sample.image, sample.text, sample.split) for sample in samples] == [(PNG, "007", "test")]
    assert "row 1: its label is stored as the int 7" in str(issue)


@pytest.mark.slow
def test_load_samples_uses_datasets_when_source_is_hub_id(write_files, tmp_path, monkeypatch):
    import datasets

    files = {"train/a.png": PNG, "train/a.txt": "007", "val/a.png": PNG, "val/a.txt": "ក"}
    dataset = load_dataset(write_files(tmp_path, files))
    assert {split: list(dataset[split]["text"]) for split in dataset} == {"train": ["007"], "validation": ["ក"]}

    hub_datasets = {("someone/lines", "km"): dataset.cast_column("image", datasets.Image())}
    monkeypatch.setattr(datasets, "load_dataset", lambda repo_id, subset: hub_datasets[repo_id, subset])
    actual = [(sample.image.read_bytes(), sample.text, sample.split) for sample in load_samples("someone/lines:km")]
    assert actual == [(PNG, "007", "train"), (PNG, "ក", "validation")]
