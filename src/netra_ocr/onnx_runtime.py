"""ONNX Runtime sessions, on a GPU if the `[gpu]` extra is installed and CUDA works."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import cache
from pathlib import Path

# ONNX Runtime reads this variable when it is imported. No information about users' work may leave their machine.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

try:
    import onnxruntime
except ModuleNotFoundError as error:
    if error.name == "onnxruntime":
        error.add_note('Install one build of ONNX Runtime: pip install ".[cpu]", or ".[gpu]" for CUDA.')
    raise
from onnxruntime import InferenceSession  # noqa: E402

__all__ = ["InferenceSession", "create_cpu_session", "create_session", "is_gpu_build", "use_intra_op_threads"]

_CPU_PROVIDER = "CPUExecutionProvider"
_CUDA_PROVIDER = "CUDAExecutionProvider"
_LOG_SEVERITY_ERROR = 3
_preload_lock = threading.Lock()
# One line is too small for intra-op parallelism, so lines are processed in parallel instead.
_intra_op_thread_count = ContextVar("intra_op_thread_count", default=1)

onnxruntime.disable_telemetry_events()


def is_gpu_build() -> bool:
    """Return whether the installed ONNX Runtime supports CUDA, which may still fail to load."""
    return _CUDA_PROVIDER in onnxruntime.get_available_providers()


@contextmanager
def use_intra_op_threads(thread_count: int) -> Iterator[None]:
    """Give `thread_count` threads to each session that the calling thread creates in the block."""
    token = _intra_op_thread_count.set(thread_count)
    try:
        yield
    finally:
        _intra_op_thread_count.reset(token)


def _create_session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _intra_op_thread_count.get()
    # A thread that spins between operators takes a core from other work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A memory pattern is cached for each input shape, and lines have every length.
    options.enable_mem_pattern = False
    options.log_severity_level = _LOG_SEVERITY_ERROR
    return options


def create_cpu_session(model_path: Path) -> InferenceSession:
    """Load an ONNX model into a CPU session, which is single-threaded outside `use_intra_op_threads`."""
    # The fused kernel for a residual connection and a layer norm takes five times as long as the separate ones.
    disabled_optimizers = ["SkipLayerNormFusion"]
    options = _create_session_options()
    return InferenceSession(model_path, options, [_CPU_PROVIDER], disabled_optimizers=disabled_optimizers)


def create_session(cpu_model_path: Path, gpu_model_path: Path) -> InferenceSession:
    """Load `gpu_model_path` on CUDA if that file exists and CUDA works, and otherwise `cpu_model_path` on the CPU.

    The GPU's model must not be quantized, because CUDA has no kernels for most int8 operators. If the GPU build is
    installed but cannot use CUDA, this warns.
    """
    if is_gpu_build() and gpu_model_path.is_file():
        try:
            return _create_gpu_session(gpu_model_path)
        except (RuntimeError, ValueError) as error:
            warnings.warn(f"CUDA cannot be used, so inference runs on the CPU: {error}", stacklevel=1)
    return create_cpu_session(cpu_model_path)


def _create_gpu_session(model_path: Path) -> InferenceSession:
    with _preload_lock:
        _preload_cuda_libraries()
    # The default, exhaustive search for convolution algorithms would be repeated for every input size.
    providers = [(_CUDA_PROVIDER, {"cudnn_conv_algo_search": "HEURISTIC"}), _CPU_PROVIDER]
    # ONNX Runtime's own fallback prints to stdout, and would run the unquantized model on the CPU.
    session = InferenceSession(model_path, _create_session_options(), providers, enable_fallback=False)
    if _CUDA_PROVIDER not in session.get_providers():
        raise RuntimeError("the NVIDIA driver, CUDA or cuDNN could not be loaded")
    return session


@cache
def _preload_cuda_libraries() -> None:
    """Load the CUDA and cuDNN that pip installed, which are not on the dynamic linker's search path."""
    # It prints its errors to stdout, where they would mix with the recognized text.
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
