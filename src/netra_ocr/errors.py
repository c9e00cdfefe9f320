"""The exception hierarchy. Every class derives from `NetraError` and from the matching built-in exception."""

from netra_ocr.processing.exceptions import ImageError, InvalidArgumentError, MissingImageError, NetraError

__all__ = [
    "ConfigError",
    "DatasetError",
    "DocumentError",
    "ExternalError",
    "ImageError",
    "InvalidArgumentError",
    "MissingImageError",
    "ModelError",
    "ModelNotFoundError",
    "NetraError",
    "NotExportedError",
    "OutputError",
    "OutputExistsError",
    "ParityError",
    "PathNotFoundError",
]


class PathNotFoundError(NetraError, FileNotFoundError):
    """A required file or directory does not exist."""


class ConfigError(NetraError, ValueError):
    """A recipe or configuration has an unknown key, or a value of the wrong type or out of range."""


class DatasetError(NetraError, ValueError):
    """Labeled samples, a corpus or fonts cannot be loaded or used."""


class DocumentError(NetraError, ValueError):
    """A document is malformed, or cannot be edited or exported as requested."""


class ModelError(NetraError, ValueError):
    """A model cannot be loaded or used."""


class ModelNotFoundError(ModelError, FileNotFoundError):
    """A model name is not a local directory, a bundled model or a downloadable Hub id."""


class NotExportedError(ModelError):
    """A checkpoint has no ONNX export."""


class ParityError(NetraError, RuntimeError):
    """An ONNX model's output differs from PyTorch's by more than the tolerance."""


class OutputError(NetraError, ValueError):
    """An output path cannot be used."""


class OutputExistsError(OutputError, FileExistsError):
    """Writing an output would replace existing data."""


class ExternalError(NetraError, RuntimeError):
    """An external program, system library or service is missing or failed."""
