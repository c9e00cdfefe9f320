"""The wheel, the extras, and what each code path imports."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pillow_heif
import pytest
from isolated_python import run_python
from PIL import Image
from rendering import ROOT

EXAMPLE_IMAGE = ROOT / "examples" / "khmer.png"
EXAMPLE_TEXT = EXAMPLE_IMAGE.with_suffix(".txt").read_text("utf-8")
WHEEL_PREFIX_BY_DIRECTORY = {
    "src/netra_ocr": "netra_ocr",
    "netra": "netra_ocr/checkpoint",
    "processing": "netra_ocr/processing",
}


def build_wheel(output_directory):
    source_directory = output_directory / "source"
    ignore = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source_directory, symlinks=True, ignore=ignore)
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", output_directory, source_directory]
    subprocess.run(command, check=True)
    return next(output_directory.glob("*.whl"))


@pytest.mark.slow
def test_wheel_has_every_file_and_recognizes_without_pytorch(tmp_path):
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        wheel.extractall(tmp_path / "site")
        wheel_names = set(wheel.namelist())
    for directory, prefix in WHEEL_PREFIX_BY_DIRECTORY.items():
        paths = [path for path in (ROOT / directory).rglob("*") if path.is_file() and path.suffix != ".pyc"]
        assert {f"{prefix}/{path.relative_to(ROOT / directory)}" for path in paths} <= wheel_names

    code = f"""
import netra_ocr.cli
assert "site" in netra_ocr.checkpoint_path("ocr-1").parts
netra_ocr.cli.main(["read", "--line", "{EXAMPLE_IMAGE}"])
netra_ocr.cli.main(["read", "{ROOT}/examples/page.png"])
"""
    blocked_packages = ["torch", "transformers", "tokenizers", "huggingface_hub", "rapidfuzz"]
    output = run_python(code, tmp_path / "site", blocked_packages)
    assert output.startswith(EXAMPLE_TEXT + "សេចក្តីជូនដំណឹង\n")


@pytest.mark.slow
def test_read_names_cpu_and_gpu_extras_when_onnxruntime_is_missing(tmp_path):
    code = "import netra_ocr.cli; sys.stderr = sys.stdout; netra_ocr.cli.main(['read', '--line', 'a.png'])"
    assert 'pip install ".[cpu]", or ".[gpu]"' in run_python(code, tmp_path, ["onnxruntime"])


@pytest.mark.slow
def test_recognition_import_disables_onnxruntime_telemetry(tmp_path):
    code = "import os, netra_ocr.recognition; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert run_python(code, tmp_path, ["cv2"], ORT_DISABLE_TELEMETRY="0") == "1\n"


@pytest.mark.slow
def test_read_names_heic_extra_when_it_is_missing(tmp_path):
    pillow_heif.from_pillow(Image.new("RGB", (64, 64))).save(tmp_path / "photo.heic")
    code = """
import netra_ocr.cli
sys.stderr = sys.stdout
for arguments in (["."], ["photo.heic"], ["--line", "photo.heic"]):
    assert netra_ocr.cli.main(["read", *arguments]) == 1
"""
    assert run_python(code, tmp_path, ["pillow_heif"]).count('pip install ".[heic]"') == 3


def test_project_installs_gpl_wheel_only_on_request():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = project["optional-dependencies"] | {"required": project["dependencies"]}
    assert {name for name, group in groups.items() if "heif" in str(group) or "heic" in str(group)} == {"dev", "heic"}
