"""The base of the exception hierarchy. `netra_ocr.errors` has the rest; these are here because a checkpoint's remote
code raises them, and cannot import that package."""

__all__ = ["ImageError", "InvalidArgumentError", "MissingImageError", "NetraError"]


class NetraError(Exception):
    """The base class of the errors that Netra OCR raises for bad input or a failed operation."""


class InvalidArgumentError(NetraError, ValueError):
    """An argument or option has an invalid value, or conflicts with another."""


class ImageError(NetraError, ValueError):
    """An image or PDF cannot be loaded. The message names it and gives the cause."""


class MissingImageError(ImageError, FileNotFoundError):
    """There is no file at an image's path."""
