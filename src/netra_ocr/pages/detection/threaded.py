"""Run the text detection model on the calling thread, or split its forward pass across cores."""

import os
import weakref

from netra_ocr.onnx_runtime import use_intra_op_threads
from netra_ocr.pages.detection.neural import NeuralDetector
from netra_ocr.pages.detection.types import Detection, ImageArray

__all__ = ["ThreadedDetector"]

# The model's layers are too small to divide among more threads.
_MAX_THREAD_COUNT = 8

_instances: weakref.WeakSet["ThreadedDetector"] = weakref.WeakSet()


class ThreadedDetector:
    """A `Detector` with a `NeuralDetector` for each thread count, which ONNX Runtime fixes when it loads a model.

    Args:
        model: As for `NeuralDetector`.
        thread_count: The one to load at once.
    """

    def __init__(self, model: str | os.PathLike[str] | None, thread_count: int) -> None:
        self._model = None if model is None else os.path.abspath(model)
        self._detectors: dict[int, NeuralDetector] = {}
        self.load_detector(thread_count)
        _instances.add(self)

    def __call__(self, image: ImageArray) -> Detection:
        return self.load_detector(1)(image)

    def load_detector(self, thread_count: int) -> NeuralDetector:
        """Return a cached detector that uses up to `thread_count` threads."""
        thread_count = min(thread_count, _MAX_THREAD_COUNT)
        detector = self._detectors.get(thread_count)
        if detector is None:
            with use_intra_op_threads(thread_count):
                detector = NeuralDetector(self._model)
            self._detectors[thread_count] = detector
        return detector

    def stop_threads(self) -> None:
        """Unload the detectors that have a thread pool."""
        self._detectors = {1: self._detectors[1]} if 1 in self._detectors else {}


def _stop_all_threads() -> None:
    """A forked child would inherit each thread pool without its threads, and could deadlock on it."""
    for detector in list(_instances):
        detector.stop_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_stop_all_threads)
