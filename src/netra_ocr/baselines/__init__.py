"""Third-party OCR engines, behind the interface that evaluation uses."""

from collections.abc import Sequence
from typing import Protocol

from netra_ocr.baselines.surya import Surya
from netra_ocr.baselines.tesseract import Tesseract
from netra_ocr.document import PageSource

__all__ = ["Engine", "load_baseline"]


class Engine(Protocol):
    """An OCR engine. An instance is configured either for text lines or for pages."""

    def read(self, images: Sequence[PageSource]) -> list[str]:
        """Recognize the text of images.

        Args:
            images: Text lines or pages. `netra_ocr.pages.loading.load_page` returns the pixels of each.

        Returns:
            One string per image, in the order of `images`.

        Raises:
            ImageError: If an image cannot be loaded.
            ExternalError: If the engine is an external program, and it fails.
        """
        ...


def load_baseline(name: str, is_page_level: bool) -> Engine | None:
    """Load the baseline `tesseract`, `surya` or `vlm:NAME`. Return None for any other `name`."""
    if name.startswith("vlm:"):
        from netra_ocr.baselines.vlm import VisionLanguageModel

        return VisionLanguageModel.load(name.removeprefix("vlm:"), is_page_level)
    if name == "tesseract":
        return Tesseract(is_page_level)
    if name == "surya":
        return Surya()
    return None
