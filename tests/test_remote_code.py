"""The source files that a checkpoint carries for `trust_remote_code=True`."""

import os
import shutil

import pytest
from isolated_python import recognize_with_remote_code, run_python
from rendering import ROOT

import netra_ocr
from netra_ocr.remote_code import collect_remote_code, write_remote_code


def read_modules(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.py")}


@pytest.mark.parametrize("name", ["ocr-1", "ocr-1-mini"])
def test_bundled_checkpoint_has_current_remote_code(name):
    expected = {filename: path.read_bytes() for filename, path in collect_remote_code().items()}
    actual = read_modules(netra_ocr.checkpoint_path(name))
    stale_filenames = [filename for filename in expected | actual if actual.get(filename) != expected.get(filename)]
    assert actual
    assert not stale_filenames, "run scripts/maintenance/sync_remote_code.py"


@pytest.mark.slow
def test_bundled_checkpoint_loads_without_package(mini_checkpoint, tmp_path):
    checkpoint_directory = shutil.copytree(mini_checkpoint, tmp_path / "ocr-1-mini")
    expected_text = (ROOT / "examples/khmer.txt").read_text("utf-8")
    output = recognize_with_remote_code(checkpoint_directory, ROOT / "examples/khmer.png", tmp_path / "cache")
    assert output == 2 * expected_text


@pytest.mark.slow
def test_collect_remote_code_matches_transformers(tmp_path):
    from transformers.dynamic_module_utils import custom_object_save

    from netra_ocr.modeling_netra import TextRecognitionPipeline
    from netra_ocr.processing.image_processing_netra import NetraImageProcessor
    from netra_ocr.processing.processing_netra import NetraProcessor
    from netra_ocr.tokenization.tokenization_netra import NetraTokenizer

    for entry_class in (TextRecognitionPipeline, NetraProcessor, NetraImageProcessor, NetraTokenizer):
        custom_object_save(entry_class, tmp_path)
    assert {filename: path.read_bytes() for filename, path in collect_remote_code().items()} == read_modules(tmp_path)


@pytest.mark.slow
def test_collect_remote_code_needs_no_third_party_package(tmp_path):
    code = "from netra_ocr.remote_code import collect_remote_code; print(*collect_remote_code())"
    assert run_python(code, tmp_path, ["torch", "transformers", "numpy"]).split() == list(collect_remote_code())


def test_write_remote_code_rewrites_only_changed_files(tmp_path):
    assert {path.name for path in write_remote_code(tmp_path)} == set(collect_remote_code())
    expected = read_modules(tmp_path)
    changed_path = tmp_path / "modeling_netra.py"
    changed_path.write_text("outdated")
    unchanged_path = tmp_path / "pipeline_netra.py"
    os.utime(unchanged_path, (0, 0))

    assert write_remote_code(tmp_path) == [changed_path]
    assert read_modules(tmp_path) == expected
    assert unchanged_path.stat().st_mtime == 0


def test_write_remote_code_removes_other_modules_only_on_request(tmp_path):
    (tmp_path / "judge.py").write_text("")
    (tmp_path / "config.json").write_text("{}")
    write_remote_code(tmp_path)
    assert (tmp_path / "judge.py").exists()

    assert write_remote_code(tmp_path, remove_other_modules=True) == [tmp_path / "judge.py"]
    assert {path.name for path in tmp_path.iterdir()} == {"config.json", *collect_remote_code()}
