"""The directory that `netra-ocr export` writes for a text recognition model, and its manifest."""

import json
import os
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path

from netra_ocr import DEFAULT_MODEL, checkpoint_path
from netra_ocr.errors import ModelError, ModelNotFoundError, NotExportedError
from netra_ocr.hub import ResolvedModel, resolve_model
from netra_ocr.utils.hashing import hash_file

__all__ = [
    "MANIFEST_FILENAME",
    "NGRAMS_FILENAME",
    "ONNX_SUBDIRECTORY",
    "Manifest",
    "hash_weights",
    "resolve_onnx_directory",
]

MANIFEST_FILENAME = "reader.json"
NGRAMS_FILENAME = "ngrams.npy"
ONNX_SUBDIRECTORY = "onnx"
_FORMAT_VERSION = 2
_DOWNLOAD_PATTERNS = ("config.json", "*.onnx", f"*{MANIFEST_FILENAME}", f"*{NGRAMS_FILENAME}")


@dataclass(frozen=True)
class Manifest:
    """The metadata that inference needs besides the ONNX models.

    The field names are the keys of `reader.json` in users' exports, so they cannot change without a migration.

    Attributes:
        graphs: The ONNX file name of each inference function. `"gpu_encode"` is the unquantized encoder.
        past_shape: `[2 * layers, heads, head_dim]` of the decoder's key/value cache.
        chunker: The fields of the `Chunker`.
        max_chunks: The length of the longest input that the model accepts.
        num_marks: The number of CTC classes that continue a cluster.
        start: The id of the decoder's start token.
        end: The id of the decoder's end token.
        weights_sha256: The hash of the checkpoint's weights, to detect an export that is out of date.
        tokens: The text of each token, in the order of their ids.
        spellings: The CTC classes of each token.
        has_ngrams: Whether the export includes an n-gram language model.
        version: The version of the export format.
    """

    graphs: dict[str, str]
    past_shape: list[int]
    chunker: dict[str, int]
    max_chunks: int
    num_marks: int
    start: int
    end: int
    weights_sha256: str | None
    tokens: list[str]
    spellings: list[list[int]]
    has_ngrams: bool = False
    version: int = _FORMAT_VERSION

    @property
    def files(self) -> list[str]:
        """The names of the export's files, other than the manifest."""
        filenames = list(self.graphs.values())
        if self.has_ngrams:
            filenames.append(NGRAMS_FILENAME)
        return filenames

    def save(self, directory: Path) -> None:
        """Write `reader.json` in `directory`."""
        content = json.dumps(asdict(self), ensure_ascii=False, separators=(",", ":"))
        (directory / MANIFEST_FILENAME).write_text(content, "utf-8")

    @classmethod
    def load(cls, directory: Path) -> "Manifest":
        """Load and validate the manifest in `directory`.

        Raises:
            ModelError: If the manifest is corrupted or too new, a file is missing, or the export is out of date.
        """
        path = directory / MANIFEST_FILENAME
        try:
            manifest = cls(**json.loads(path.read_text("utf-8")))
        except (ValueError, TypeError) as error:
            raise ModelError(f"{path}: corrupted or from a later release; export again") from error
        if manifest.version not in range(1, _FORMAT_VERSION + 1):
            raise ModelError(
                f"{path}: version={manifest.version!r} needs a later release (expected 1 to {_FORMAT_VERSION}); "
                "upgrade or export again"
            )
        missing_files = [name for name in manifest.files if not (directory / name).is_file()]
        if missing_files:
            raise ModelError(f"{directory}: {', '.join(missing_files)} is missing; export again")
        if directory.name == ONNX_SUBDIRECTORY:
            checkpoint_directory = directory.parent
            weights_sha256 = hash_weights(checkpoint_directory)
            if weights_sha256 is not None and weights_sha256 != manifest.weights_sha256:
                hint = _format_export_hint(str(checkpoint_directory), is_local=True)
                raise ModelError(f"{checkpoint_directory}: its weights changed after the export. {hint}")
        return manifest


def hash_weights(checkpoint_directory: Path) -> str | None:
    """Return the SHA-256 of a checkpoint's `model.safetensors`, or None if there is no such file."""
    weights_path = checkpoint_directory / "model.safetensors"
    return hash_file(weights_path) if weights_path.is_file() else None


def resolve_onnx_directory(model: str | os.PathLike[str] | None) -> Path:
    """Return the absolute path of the directory that has a model's manifest and ONNX files.

    Args:
        model: A local directory, a bundled model's name, a Hub id, or None for the default model.

    Raises:
        ModelNotFoundError: If `model` cannot be resolved, or is a directory that contains no model.
        NotExportedError: If it is a checkpoint without an ONNX export.
    """
    if model is None:
        # A directory of the same name in the working directory must not shadow the default.
        name = DEFAULT_MODEL
        resolved = ResolvedModel(checkpoint_path(name), is_local=False)
    else:
        name = os.fspath(model)
        resolved = resolve_model(model, _DOWNLOAD_PATTERNS)
    for directory in (resolved.directory, resolved.directory / ONNX_SUBDIRECTORY):
        if (directory / MANIFEST_FILENAME).is_file():
            return directory.resolve()
    if resolved.is_local and not (resolved.directory / "config.json").is_file():
        raise ModelNotFoundError(f"model={name!r} is neither a checkpoint nor an exported model")
    hint = _format_export_hint(name, resolved.is_local)
    raise NotExportedError(f"model={name!r} has not been exported to ONNX. {hint}")


def _format_export_hint(model: str, is_local: bool) -> str:
    command = f"netra-ocr export {shlex.quote(model)}"
    if is_local:
        return f"Run `{command}`"
    return f"Run `{command} -o exported` and then use the model `exported`"
