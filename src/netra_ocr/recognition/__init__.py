"""Thread-safe recognition of line images with ONNX Runtime. It imports neither PyTorch nor Transformers."""

import os
from collections.abc import Iterable

from netra_ocr.errors import ImageError, ModelError
from netra_ocr.processing.image_io import ImageSource
from netra_ocr.processing.line_decoder import Cluster, LineResult
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.tokenization.normalization import normalize

__all__ = [
    "Cluster",
    "ImageError",
    "LineResult",
    "ModelError",
    "normalize",
    "read_line",
    "read_lines",
    "recognize",
    "recognize_batch",
]


def read_line(
    image: ImageSource,
    decoder: str | None = None,
    *,
    beam_width: int | None = None,
    model: str | os.PathLike[str] | None = None,
    allowed: str | None = None,
) -> LineResult:
    """Recognize one line image, with confidences and positions.

    Args:
        image: A path, bytes, a binary file, a PIL image or an array.
        decoder: `"joint"` (the default), `"ctc"`, `"greedy"` (or `"ar"`), `"beam"` or `"blockwise"`.
        beam_width: From 1 to 64; 3 by default. It selects `"beam"` if `decoder` is None.
        model: An exported directory, a bundled model's name or a Hub id. The default is the bundled `ocr-1-mini`.
        allowed: An allowlist of characters, such as `"0123456789"`. Spaces are dropped unless it has one.

    Returns:
        The text, its confidence, and each cluster's text, x range and confidence.

    Raises:
        ImageError: If the image is missing, empty, corrupted, in an unsupported format or too large.
        InvalidArgumentError: If `decoder`, `beam_width` or `allowed` is invalid.
        ModelError: If the model cannot be found, has not been exported or cannot be loaded.
    """
    return Recognizer(model, decoder, beam_width, allowed).recognize(image)


def read_lines(
    images: Iterable[ImageSource],
    batch_size: int = 32,
    decoder: str | None = None,
    *,
    beam_width: int | None = None,
    model: str | os.PathLike[str] | None = None,
    allowed: str | None = None,
    jobs: int | None = None,
) -> list[LineResult]:
    """Recognize line images on all CPU cores, with confidences and positions.

    Args:
        images: Paths, bytes, binary files, PIL images or arrays.
        batch_size: The maximum number of images in progress at a time. It does not affect the results.
        decoder: `"joint"` (the default), `"ctc"`, `"greedy"` (or `"ar"`), `"beam"` or `"blockwise"`.
        beam_width: From 1 to 64; 3 by default. It selects `"beam"` if `decoder` is None.
        model: An exported directory, a bundled model's name or a Hub id. The default is the bundled `ocr-1-mini`.
        allowed: An allowlist of characters, such as `"0123456789"`. Spaces are dropped unless it has one.
        jobs: The number of threads. The default is the number of CPU cores that the process may use.

    Returns:
        The result of `read_line` for each image, in order.

    Raises:
        ImageError: If an image is missing, empty, corrupted, in an unsupported format or too large.
        InvalidArgumentError: If `batch_size`, `decoder`, `beam_width`, `allowed` or `jobs` is invalid.
        ModelError: If the model cannot be found, has not been exported or cannot be loaded.
        TypeError: If `images` is a single image.
    """
    return list(Recognizer(model, decoder, beam_width, allowed).iter_results(images, batch_size, jobs))


def recognize(
    image: ImageSource,
    decoder: str | None = None,
    *,
    beam_width: int | None = None,
    model: str | os.PathLike[str] | None = None,
    allowed: str | None = None,
) -> str:
    """Recognize the text of one line image.

    Args:
        image: A path, bytes, a binary file, a PIL image or an array.
        decoder: `"joint"` (the default), `"ctc"`, `"greedy"` (or `"ar"`), `"beam"` or `"blockwise"`.
        beam_width: From 1 to 64; 3 by default. It selects `"beam"` if `decoder` is None.
        model: An exported directory, a bundled model's name or a Hub id. The default is the bundled `ocr-1-mini`.
        allowed: An allowlist of characters, such as `"0123456789"`. Spaces are dropped unless it has one.

    Returns:
        The normalized text, which is empty if the image has none.

    Raises:
        ImageError: If the image is missing, empty, corrupted, in an unsupported format or too large.
        InvalidArgumentError: If `decoder`, `beam_width` or `allowed` is invalid.
        ModelError: If the model cannot be found, has not been exported or cannot be loaded.
    """
    return Recognizer(model, decoder, beam_width, allowed, return_positions=False).recognize(image).text


def recognize_batch(
    images: Iterable[ImageSource],
    batch_size: int = 32,
    decoder: str | None = None,
    *,
    beam_width: int | None = None,
    model: str | os.PathLike[str] | None = None,
    allowed: str | None = None,
    jobs: int | None = None,
) -> list[str]:
    """Recognize the text of line images on all CPU cores.

    Args:
        images: Paths, bytes, binary files, PIL images or arrays.
        batch_size: The maximum number of images in progress at a time. It does not affect the results.
        decoder: `"joint"` (the default), `"ctc"`, `"greedy"` (or `"ar"`), `"beam"` or `"blockwise"`.
        beam_width: From 1 to 64; 3 by default. It selects `"beam"` if `decoder` is None.
        model: An exported directory, a bundled model's name or a Hub id. The default is the bundled `ocr-1-mini`.
        allowed: An allowlist of characters, such as `"0123456789"`. Spaces are dropped unless it has one.
        jobs: The number of threads. The default is the number of CPU cores that the process may use.

    Returns:
        The normalized text of each image, in order.

    Raises:
        ImageError: If an image is missing, empty, corrupted, in an unsupported format or too large.
        InvalidArgumentError: If `batch_size`, `decoder`, `beam_width`, `allowed` or `jobs` is invalid.
        ModelError: If the model cannot be found, has not been exported or cannot be loaded.
        TypeError: If `images` is a single image.
    """
    recognizer = Recognizer(model, decoder, beam_width, allowed, return_positions=False)
    return [result.text for result in recognizer.iter_results(images, batch_size, jobs)]
