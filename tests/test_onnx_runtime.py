"""ONNX Runtime sessions. CUDA is mocked: its sessions run on the CPU."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest
from isolated_python import run_python
from rendering import KHMER, ROOT, render_line

import netra_ocr
from netra_ocr import onnx_runtime
from netra_ocr.pages.detection.neural import DETECTOR_FILENAME, GPU_DETECTOR_FILENAME, NeuralDetector
from netra_ocr.pages.layout.predictor import LayoutPredictor
from netra_ocr.recognition import recognize

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
ONNX_DIRECTORY = netra_ocr.checkpoint_path("ocr-1-mini") / "onnx"
ENCODER_PATHS = (ONNX_DIRECTORY / "encode.int8.onnx", ONNX_DIRECTORY / "encode.onnx")


class MockGpuBuild:
    """Records the calls of `preload_dlls`, and the file name and first provider of each session that is requested."""

    def __init__(self):
        self.calls = []
        self.has_libraries = True
        self.has_device = True
        self._session_class = onnx_runtime.InferenceSession

    def preload_dlls(self):
        self.calls.append("preload_dlls")
        if not self.has_libraries:
            print("Failed to load libcublasLt.so.13")

    def create_session(self, model_path, options, providers, **kwargs):
        provider = CPU if providers == [CPU] else providers[0][0]
        self.calls.append((Path(model_path).name, provider))
        if provider == CUDA and not self.has_device:
            raise RuntimeError("CUDA failure 100: no CUDA-capable device is detected")
        session = self._session_class(model_path, options, [CPU], **kwargs)
        if provider == CUDA and self.has_libraries:
            session.get_providers = lambda: [CUDA, CPU]
        return session


@pytest.fixture
def gpu_build(monkeypatch):
    build = MockGpuBuild()
    monkeypatch.setattr(onnx_runtime.onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnx_runtime.onnxruntime, "preload_dlls", build.preload_dlls)
    monkeypatch.setattr(onnx_runtime, "InferenceSession", build.create_session)
    onnx_runtime._preload_cuda_libraries.cache_clear()
    yield build
    onnx_runtime._preload_cuda_libraries.cache_clear()


def test_create_session_preloads_libraries_once_before_first_gpu_session(gpu_build):
    onnx_runtime.create_session(*ENCODER_PATHS)
    onnx_runtime.create_session(*ENCODER_PATHS)
    assert gpu_build.calls == ["preload_dlls", ("encode.onnx", CUDA), ("encode.onnx", CUDA)]


@pytest.mark.parametrize(("missing", "message"), [("has_libraries", "cuDNN"), ("has_device", "no CUDA-capable")])
def test_create_session_warns_and_loads_int8_model_when_cuda_fails(gpu_build, capsys, missing, message):
    setattr(gpu_build, missing, False)
    with pytest.warns(UserWarning, match=f"CUDA cannot be used.*{message}"):
        session = onnx_runtime.create_session(*ENCODER_PATHS)
    assert session.get_providers() == [CPU]
    assert gpu_build.calls[-1] == ("encode.int8.onnx", CPU)
    assert capsys.readouterr().out == ""


def test_create_session_skips_cuda_when_build_lacks_it(gpu_build, monkeypatch):
    monkeypatch.setattr(onnx_runtime.onnxruntime, "get_available_providers", lambda: [CPU])
    onnx_runtime.create_session(*ENCODER_PATHS)
    assert gpu_build.calls == [("encode.int8.onnx", CPU)]


def test_recognize_runs_only_unquantized_encoder_on_gpu(gpu_build, tmp_path):
    export_directory = shutil.copytree(ONNX_DIRECTORY, tmp_path / "export")
    assert recognize(render_line(KHMER[0]), "greedy", model=export_directory) == KHMER[0]
    assert gpu_build.calls[1] == ("encode.onnx", CUDA)
    assert {provider for _, provider in gpu_build.calls[2:]} == {CPU}


def test_layout_predictor_runs_on_gpu(gpu_build):
    LayoutPredictor()
    assert gpu_build.calls[-1] == ("layout.onnx", CUDA)


def test_detector_runs_on_gpu_only_when_export_has_unquantized_model(gpu_build, tmp_path):
    model_path = netra_ocr.checkpoint_path("page-1") / "onnx" / DETECTOR_FILENAME
    shutil.copy(model_path, tmp_path)
    NeuralDetector(tmp_path)
    shutil.copy(model_path, tmp_path / GPU_DETECTOR_FILENAME)
    NeuralDetector(tmp_path)
    assert gpu_build.calls == [(DETECTOR_FILENAME, CPU), "preload_dlls", (GPU_DETECTOR_FILENAME, CUDA)]


def test_only_cpu_gpu_and_dev_extras_install_onnx_runtime():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    pattern = re.compile(r"onnxruntime|netra-ocr\[.*\b(cpu|gpu)\b")
    assert {name for name, requirements in extras.items() if any(map(pattern.match, requirements))} == {
        "cpu",
        "gpu",
        "dev",
    }
    assert any(requirement.startswith("onnxruntime-gpu[cuda,cudnn]") for requirement in extras["gpu"])


@pytest.mark.slow
def test_import_error_names_both_extras_when_onnx_runtime_is_missing(tmp_path):
    code = (
        "import traceback\ntry: import netra_ocr.ocr_engine\nexcept ModuleNotFoundError: print(traceback.format_exc())"
    )
    assert 'pip install ".[cpu]", or ".[gpu]"' in run_python(code, tmp_path, ["onnxruntime"])
