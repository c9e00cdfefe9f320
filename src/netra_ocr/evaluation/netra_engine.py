"""Netra OCR's models as an evaluation engine."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from netra_ocr.document import PageSource
from netra_ocr.evaluation.metric import compute_cer, compute_exact_match
from netra_ocr.evaluation.table_metrics import Table
from netra_ocr.evaluation.test_sets import EvaluationSet
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.processing.decoding import DECODER_NAMES
from netra_ocr.processing.line_decoder import LineResult
from netra_ocr.recognition.instrumentation import RecordingBackend
from netra_ocr.recognition.loading import load_line_decoder
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.tokenization.clusters import split_units

__all__ = ["DecoderBenchmark", "NetraEngine", "Prediction"]


@dataclass(frozen=True)
class Prediction:
    """An engine's output for one line or page.

    Args:
        text: The recognized text.
        confidence: A line's confidence, or None for a page or if the engine gives none.
        tables: A page's tables, or None for a line or if the engine does not extract tables.
    """

    text: str
    confidence: float | None = None
    tables: list[Table] | None = None


@dataclass(frozen=True)
class DecoderBenchmark:
    """The accuracy in percent and the latency of one decoding strategy.

    `tokens_per_pass` is the number of output tokens, including EOS, per forward pass of the attention decoder. It
    counts only the lines for which that decoder ran, and is 0 if it never did.
    """

    decoder: str
    cer: float
    exact_match: float
    ms_per_line: float
    tokens_per_pass: float


class NetraEngine:
    """Recognizes one image at a time, so that its latency on ONNX Runtime is that of one CPU core.

    Args:
        model: A directory, a bundled model or a Hub id. It runs on PyTorch if it has no ONNX export.
        is_page_level: Whether the images are pages, as opposed to text lines.
        decoder: The decoding strategy, or None for the default.
        detector: The text detector for pages, as for `KhmerOCRPipeline`.
    """

    def __init__(
        self, model: str, is_page_level: bool, decoder: str | None = None, detector: str | None = None
    ) -> None:
        self._line_decoder, self.backend_name = load_line_decoder(model)
        self._recognizer = Recognizer(self._line_decoder, decoder)
        self._pipeline = KhmerOCRPipeline(detector, decoder, model=self._line_decoder) if is_page_level else None

    def read(self, images: Sequence[PageSource]) -> list[str]:
        """Return the text of each image."""
        return [prediction.text for prediction in self.predict(images)]

    def predict(self, images: Sequence[PageSource]) -> list[Prediction]:
        """Return the text of each image, with the confidence of a line or the tables of a page."""
        return [self._predict_image(page_source) for page_source in images]

    def benchmark_decoders(self, test_set: EvaluationSet) -> list[DecoderBenchmark]:
        """Evaluate every decoding strategy on a set of lines."""
        return [self._benchmark_decoder(decoder, test_set) for decoder in DECODER_NAMES]

    def _predict_image(self, page_source: PageSource) -> Prediction:
        if self._pipeline is None:
            result = self._recognizer.recognize(page_source.source)
            return Prediction(result.text, confidence=result.confidence)
        document = self._pipeline.recognize_page(page_source)
        return Prediction(document.text, tables=[block.rows for block in document.blocks if block.rows])

    def _benchmark_decoder(self, decoder: str, test_set: EvaluationSet) -> DecoderBenchmark:
        vocabulary_tokens = set(self._line_decoder.vocabulary.tokens)
        backend = RecordingBackend(self._line_decoder.backend)
        recognizer = Recognizer(replace(self._line_decoder, backend=backend), decoder)
        # Warm-up, so that lazy loading is not timed.
        recognizer.recognize(test_set.images[0])

        predictions = []
        token_count = 0
        pass_count = 0
        start_time = time.perf_counter()
        for image in test_set.images:
            backend.calls.clear()
            result = recognizer.recognize(image)
            predictions.append(result.text)
            if backend.calls:
                pass_count += len(backend.calls)
                token_count += _count_output_tokens(result, vocabulary_tokens)
        elapsed_seconds = time.perf_counter() - start_time

        return DecoderBenchmark(
            decoder=decoder,
            cer=compute_cer(predictions, test_set.labels),
            exact_match=compute_exact_match(predictions, test_set.labels),
            ms_per_line=1000 * elapsed_seconds / len(predictions),
            tokens_per_pass=token_count / max(pass_count, 1),
        )


def _count_output_tokens(result: LineResult, vocabulary_tokens: Collection[str]) -> int:
    """Count EOS, one token per cluster in the vocabulary, and one per unit of any other cluster."""
    token_count = 1
    for cluster in result.clusters:
        token_count += 1 if cluster.text in vocabulary_tokens else len(split_units(cluster.text))
    return token_count
