"""The digest that decides whether a resumed job may reuse its cached pages."""

import shutil

from netra_ocr.recognition.manifest import resolve_onnx_directory
from netra_ocr.service.model_digest import hash_models


def test_hash_models_depends_on_ngram_table_and_not_on_directory(tmp_path):
    model_directory = shutil.copytree(resolve_onnx_directory(None), tmp_path / "model")
    digest = hash_models(model_directory, None)
    assert digest == hash_models(None, None)
    with (model_directory / "ngrams.npy").open("ab") as file:
        file.write(b"\0")
    assert hash_models(model_directory, None) != digest
