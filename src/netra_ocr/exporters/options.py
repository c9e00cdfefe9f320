"""The options of an export. Each format ignores those that do not apply to it."""

from dataclasses import dataclass

from netra_ocr.errors import InvalidArgumentError

__all__ = ["DEFAULT_EXPORT_OPTIONS", "ExportOptions"]


@dataclass(frozen=True)
class ExportOptions:
    """How a document is written.

    Args:
        khmer_font: The name of the font for Khmer body text in Word, and for the cells in Excel.
        highlight_low_confidence: Whether Word and HTML highlight the words below `LOW_CONFIDENCE_THRESHOLD`.
        running_headers: Whether Markdown includes page headers and footers.
        embed_figures: Whether Markdown holds its figures as data URIs, instead of linking to files.

    Raises:
        InvalidArgumentError: If `khmer_font` is blank or has a control character.
    """

    khmer_font: str = "Khmer OS Siemreap"
    highlight_low_confidence: bool = False
    running_headers: bool = False
    embed_figures: bool = False

    def __post_init__(self) -> None:
        if not self.khmer_font.strip() or not self.khmer_font.isprintable():
            raise InvalidArgumentError(f"khmer_font must be the name of a font, got {self.khmer_font!r}")


DEFAULT_EXPORT_OPTIONS = ExportOptions()
