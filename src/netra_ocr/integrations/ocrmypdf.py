"""An OCR engine for OCRmyPDF: `ocrmypdf --plugin netra_ocr.integrations.ocrmypdf in.pdf out.pdf`.

It is not registered as an entry point, because OCRmyPDF would then load it, and ONNX Runtime, on every run.
"""

import argparse
import math
import threading
from functools import cache, partial
from pathlib import Path

import pikepdf
from ocrmypdf import OcrEngine, OcrOptions, OrientationConfidence, hookimpl
from ocrmypdf.imageops import calculate_downsample, downsample_image
from PIL import Image

import netra_ocr
from netra_ocr.document import Document, PageSource
from netra_ocr.exporters import export
from netra_ocr.exporters.pdf.text_page import write_text_page
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.detection.multiscale import detect_page
from netra_ocr.pages.detection.neural import NeuralDetector
from netra_ocr.pages.limits import MAX_SIDE
from netra_ocr.pages.loading import load_page
from netra_ocr.pages.orientation import OrientedPage, correct_orientation
from netra_ocr.processing.image_io import MAX_PIXELS
from netra_ocr.recognition.recognizer import Recognizer

__all__ = ["NetraOcrEngine", "add_options", "check_options", "get_ocr_engine"]

_ENGINE_NAME = "netra"
_LANGUAGES = ["khm", "eng"]
# OCRmyPDF copies a font from an engine's page only if it has this key, or /F1.
_FONT_KEY = pikepdf.Name("/f-0-0")
# "Very confident" on OCRmyPDF's scale. The orientation test already prefers an unrotated page when it is unsure.
_ORIENTATION_CONFIDENCE = 15.0
# OCRmyPDF's worker threads all start at once, and each would load the models.
_LOADING_LOCK = threading.Lock()


@hookimpl
def add_options(parser: argparse.ArgumentParser) -> None:
    """Replace OCRmyPDF's default language, English. The first language becomes the PDF's, for screen readers."""
    parser.set_defaults(languages=_LANGUAGES)


@hookimpl(tryfirst=True)
def check_options(options: OcrOptions) -> None:
    """Select this engine unless `--ocr-engine` names another. This runs before Tesseract's check for its program."""
    # `-l` appends to the parser's default, and the Python API does not use the parser.
    if "languages" not in options.model_fields_set:
        options.languages = list(_LANGUAGES)
    elif options.languages[: len(_LANGUAGES)] == _LANGUAGES:
        options.languages = options.languages[len(_LANGUAGES) :] or list(_LANGUAGES)
    if options.ocr_engine not in {"auto", _ENGINE_NAME}:
        return
    options.ocr_engine = _ENGINE_NAME
    if options.pdf_renderer == "auto":
        options.pdf_renderer = "sandwich"


@hookimpl
def get_ocr_engine(options: OcrOptions | None) -> OcrEngine | None:
    return NetraOcrEngine() if options is None or options.ocr_engine in {"auto", _ENGINE_NAME} else None


class NetraOcrEngine(OcrEngine):
    """Recognizes one page image on the calling thread. OCRmyPDF runs `--jobs` of them at a time."""

    def __str__(self) -> str:
        return f"Netra OCR {self.version()}"

    @staticmethod
    def version() -> str:
        return netra_ocr.__version__

    @staticmethod
    def creator_tag(options: OcrOptions) -> str:
        return str(NetraOcrEngine())

    @staticmethod
    def languages(options: OcrOptions) -> set[str]:
        return set(_LANGUAGES)

    @staticmethod
    def get_orientation(input_file: Path, options: OcrOptions) -> OrientationConfidence:
        page = _correct_orientation(input_file)
        return OrientationConfidence(page.rotation, _ORIENTATION_CONFIDENCE if page.detection.lines else 0.0)

    @staticmethod
    def get_deskew(input_file: Path, options: OcrOptions) -> float:
        """Return the counterclockwise correction in degrees, without any quarter turns."""
        page = _correct_orientation(input_file)
        return math.remainder(math.degrees(page.angle + page.detection.skew), 90)

    @staticmethod
    def generate_hocr(input_file: Path, output_hocr: Path, output_text: Path, options: OcrOptions) -> None:
        export(_recognize_page(input_file, output_text), output_hocr)

    @staticmethod
    def generate_pdf(input_file: Path, output_pdf: Path, output_text: Path, options: OcrOptions) -> None:
        write_text_page(_recognize_page(input_file, output_text), output_pdf, _FONT_KEY)


@cache
def _load_pipeline() -> KhmerOCRPipeline:
    return KhmerOCRPipeline(text_layer="ignore")


@cache
def _load_orientation_models() -> tuple[NeuralDetector, Recognizer]:
    return NeuralDetector(), Recognizer(None, "ctc", return_positions=False)


def _get_page_source(input_file: Path) -> PageSource:
    """Return the page image, downsampled if it exceeds the size limits. OCRmyPDF scales the text to the page."""
    with Image.open(input_file) as image:
        size = calculate_downsample(image, max_size=(MAX_SIDE, MAX_SIDE), max_pixels=MAX_PIXELS)
        return PageSource(input_file if size == image.size else downsample_image(image, size), 0)


def _correct_orientation(input_file: Path) -> OrientedPage:
    with _LOADING_LOCK:
        detector, recognizer = _load_orientation_models()
    image, _ = load_page(_get_page_source(input_file))
    return correct_orientation(image, partial(detect_page, detector), recognizer)


def _recognize_page(input_file: Path, output_text: Path) -> Document:
    """Recognize `input_file`, and write its text for `--sidecar`."""
    with _LOADING_LOCK:
        pipeline = _load_pipeline()
    document = pipeline.recognize_page(_get_page_source(input_file))
    export(document, output_text)
    return document
