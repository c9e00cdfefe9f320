"""The Tesseract baseline."""

from collections.abc import Sequence

from netra_ocr.baselines.external_program import find_executable, run_command, write_temporary_images
from netra_ocr.document import PageSource
from netra_ocr.errors import ExternalError, PathNotFoundError

__all__ = ["Tesseract"]

# Page segmentation modes (`--psm`).
_PSM_AUTOMATIC = "3"
_PSM_SINGLE_LINE = "7"
_PAGE_SEPARATOR = "\f"


class Tesseract:
    """Runs `tesseract` with Khmer and English on one thread, which is its fastest setting."""

    def __init__(self, is_page_level: bool) -> None:
        self._executable = find_executable("tesseract", "install Debian's tesseract-ocr and tesseract-ocr-khm")
        self._segmentation_mode = _PSM_AUTOMATIC if is_page_level else _PSM_SINGLE_LINE
        # Without the Khmer model, Tesseract only warns, and recognizes everything as English.
        if "khm" not in run_command([self._executable, "--list-langs"]).split():
            raise PathNotFoundError("Tesseract's language 'khm' is not installed; install Debian's tesseract-ocr-khm")

    def read(self, images: Sequence[PageSource]) -> list[str]:
        """Return the text of each image."""
        with write_temporary_images(images) as image_directory:
            list_path = image_directory.parent / "list.txt"
            image_paths = [image_directory / f"{index}.png" for index in range(len(images))]
            list_path.write_text("".join(f"{path}\n" for path in image_paths))
            command = [self._executable, str(list_path), "-", "-l", "khm+eng", "--psm", self._segmentation_mode]
            output = run_command(command, {"OMP_THREAD_LIMIT": "1"})
        texts = output.split(_PAGE_SEPARATOR)
        if len(texts) < len(images):
            raise ExternalError(f"Tesseract returned text for only {len(texts)} of {len(images)} images")
        return [text.strip() for text in texts[: len(images)]]
