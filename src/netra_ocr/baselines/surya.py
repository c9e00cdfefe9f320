"""The Surya baseline."""

import html
import json
import re
from collections.abc import Sequence

from netra_ocr.baselines.external_program import find_executable, run_command, write_temporary_images
from netra_ocr.document import PageSource
from netra_ocr.errors import ExternalError

__all__ = ["Surya"]

_WORD_SEPARATING_TAG = re.compile(r"<(br|/p|/li|/t[dh]|/div|/h\d)\b[^>]*>")
_TAG = re.compile(r"<[^>]*>")


class Surya:
    """Runs the command of Surya 0.22, which pins an older Pillow and so cannot be installed in this environment."""

    def __init__(self) -> None:
        install_hint = "install it in a separate environment, for example with `pipx install surya-ocr`"
        self._executable = find_executable("surya_ocr", install_hint)

    def read(self, images: Sequence[PageSource]) -> list[str]:
        """Return the text of each image, with one line per block, in reading order."""
        with write_temporary_images(images) as image_directory:
            output_directory = image_directory.parent / "results"
            run_command([self._executable, image_directory, "--output_dir", output_directory])
            pages_by_stem = json.loads((output_directory / image_directory.name / "results.json").read_bytes())
        texts = []
        for index, page_source in enumerate(images):
            page = pages_by_stem[str(index)][0]
            blocks = sorted(page["blocks"], key=lambda block: block["reading_order"])
            if any(block["error"] for block in blocks):
                raise ExternalError(f"Surya failed on image {index + 1}, page {page_source.page_index + 1}")
            texts.append("\n".join(_strip_html(block["html"]) for block in blocks))
        return texts


def _strip_html(markup: str) -> str:
    spaced_markup = _WORD_SEPARATING_TAG.sub(" ", markup)
    return html.unescape(_TAG.sub("", spaced_markup)).strip()
