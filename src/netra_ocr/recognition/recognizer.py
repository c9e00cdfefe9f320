"""Apply a model and its decoding options to one line image or to a stream of them."""

import copy
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from PIL import Image

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.processing.chunking import PreprocessedLine
from netra_ocr.processing.decoding import DecodingOptions
from netra_ocr.processing.image_io import MAX_CHANNEL_COUNT, ImageSource
from netra_ocr.processing.line_decoder import LineDecoder, LineResult
from netra_ocr.recognition.loading import load_onnx_line_decoder
from netra_ocr.tokenization.normalization import normalize
from netra_ocr.utils.parallel import parallel_map_batched

__all__ = ["Recognizer"]


@lru_cache(maxsize=8192)
def _normalize_cluster(text: str) -> str:
    # A space normalizes to the empty string, and must be kept.
    return normalize(text) or text


def _normalize_result(result: LineResult) -> LineResult:
    text = "".join(_normalize_cluster(cluster.text) for cluster in result.clusters)
    if text == result.text:
        return result
    clusters = tuple(replace(cluster, text=_normalize_cluster(cluster.text)) for cluster in result.clusters)
    return replace(result, text=text, clusters=clusters)


def _is_single_image(images: object) -> bool:
    """An array of shape `[height, width, channels]` is one image, and `[count, height, width]` is a batch."""
    if isinstance(images, str | bytes | os.PathLike | io.IOBase | Image.Image):
        return True
    shape: tuple[int, ...] = getattr(images, "shape", ())
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= MAX_CHANNEL_COUNT)


class Recognizer:
    """Recognizes line images and normalizes their text. It is cheap to create, because loaded models are shared.

    Args:
        model: A loaded `LineDecoder`, or the argument of `load_onnx_line_decoder`.
        decoder: See `DecodingOptions`.
        beam_width: See `DecodingOptions`.
        allowed: See `DecodingOptions`.
        return_positions: See `LineDecoder.recognize`.

    Raises:
        InvalidArgumentError: If `decoder` or `beam_width` is invalid.
        ModelError: If the model cannot be found or loaded.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | LineDecoder | None = None,
        decoder: str | None = None,
        beam_width: int | None = None,
        allowed: str | None = None,
        return_positions: bool = True,
    ) -> None:
        self._options = DecodingOptions(decoder, beam_width, allowed)
        self._return_positions = return_positions
        self._second_attempt = True
        self._line_decoder = model if isinstance(model, LineDecoder) else load_onnx_line_decoder(model)

    def with_positions(self) -> "Recognizer":
        """Return a recognizer with the same model and options that also locates clusters."""
        recognizer = copy.copy(self)
        recognizer._return_positions = True
        return recognizer

    def without_second_attempt(self) -> "Recognizer":
        """Return a recognizer with the same model and options, for crops of which most are expected to be noise."""
        recognizer = copy.copy(self)
        recognizer._second_attempt = False
        return recognizer

    def allows(self, text: str) -> bool:
        """Return whether the `allowed` option permits every character of `text`."""
        allowed = self._options.allowed
        return allowed is None or set(text) <= set(allowed)

    def preprocess(self, image: ImageSource) -> PreprocessedLine:
        """Load `image` and convert it to the model's input."""
        return self._line_decoder.chunker.preprocess(image)

    def load_sessions(self) -> None:
        """Load the sessions that recognition loads on first use, by running them on a blank line."""
        line = self.preprocess(Image.new("L", (1, 1), "white"))
        (encoded,) = self._line_decoder.backend.encode([line.chunks])
        if self._options.strategy != "ctc":
            encoded.decode(np.array([[self._line_decoder.vocabulary.bos_token_id]]), None)

    def recognize_preprocessed(self, lines: Sequence[PreprocessedLine]) -> list[LineResult]:
        """Recognize the outputs of `preprocess` on the calling thread."""
        results = self._line_decoder.recognize(
            lines,
            decoder=self._options.decoder,
            beam_width=self._options.beam_width,
            allowed=self._options.allowed,
            return_positions=self._return_positions,
            second_attempt=self._second_attempt,
        )
        return [_normalize_result(result) for result in results]

    def recognize_group(self, images: Sequence[ImageSource]) -> list[LineResult]:
        """Recognize `images` on the calling thread."""
        return self.recognize_preprocessed([self.preprocess(image) for image in images])

    def recognize(self, image: ImageSource) -> LineResult:
        """Recognize one line image on the calling thread."""
        (result,) = self.recognize_group([image])
        return result

    def iter_results(
        self, images: Iterable[ImageSource], batch_size: int, jobs: int | None = None
    ) -> Iterator[LineResult]:
        """Recognize `images` on `jobs` threads, in order, with at most `batch_size` in progress at a time.

        Raises:
            TypeError: If `images` is a single image.
            InvalidArgumentError: If `batch_size` or `jobs` is less than 1.
        """
        if _is_single_image(images):
            raise TypeError(f"images must be a list of images, got one image ({type(images).__name__}); pass [image]")
        if batch_size < 1:
            raise InvalidArgumentError(f"batch_size must be at least 1, got {batch_size}")
        return parallel_map_batched(self.recognize_group, images, batch_size, jobs)
