"""Model name resolution: a name is a local directory, a bundled checkpoint or a Hugging Face Hub id, in that order."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from netra_ocr import checkpoint_path, get_bundled_name
from netra_ocr.errors import ModelNotFoundError

__all__ = ["ResolvedModel", "is_hub_id", "resolve_checkpoint", "resolve_model"]

_HUB_ID_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# A checkpoint's remote code is never downloaded.
_CHECKPOINT_PATTERNS = ("*.json", "*.safetensors")


@dataclass(frozen=True)
class ResolvedModel:
    """The location of a model's files.

    Attributes:
        directory: The directory that contains them.
        is_local: Whether the user named the directory, as opposed to a bundled model or a Hub id.
    """

    directory: Path
    is_local: bool


def is_hub_id(name: str) -> bool:
    """Return whether `name` may be looked up on the Hub.

    A name whose parent directory exists is a mistyped path. The Hub namespace `netra/` does not belong to this project.
    """
    if not _HUB_ID_PATTERN.fullmatch(name):
        return False
    return not Path(name).parent.exists() and not name.startswith("netra/")


def resolve_model(model: str | os.PathLike[str], download_patterns: tuple[str, ...]) -> ResolvedModel:
    """Find the directory of a model, without checking its content.

    Args:
        model: A local directory, a bundled model's name or a Hub id. Only a `str` can be a Hub id.
        download_patterns: Glob patterns of the files to download for a Hub id, once per process.

    Raises:
        ModelNotFoundError: If `model` is none of the three, or the download fails.
    """
    name = os.fspath(model)
    directory = Path(name).expanduser()
    if directory.is_dir():
        return ResolvedModel(directory, is_local=True)
    if get_bundled_name(name) is not None:
        return ResolvedModel(checkpoint_path(name), is_local=False)
    if isinstance(model, str) and is_hub_id(name):
        return ResolvedModel(_download_snapshot(name, download_patterns), is_local=False)
    raise ModelNotFoundError(f"model={name!r} is not a local directory, a bundled model or a Hub id")


def resolve_checkpoint(name: str) -> Path:
    """Return the checkpoint directory for a local path, a bundled model's name or a Hub id.

    Raises:
        ModelNotFoundError: If `name` cannot be resolved, or its directory has no `config.json`.
    """
    directory = resolve_model(name, _CHECKPOINT_PATTERNS).directory
    if not (directory / "config.json").is_file():
        raise ModelNotFoundError(f"model={name!r} is not a checkpoint: it has no config.json")
    return directory


@cache
def _download_snapshot(repo_id: str, patterns: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repo_id, allow_patterns=list(patterns)))
    except (OSError, ValueError) as error:
        raise ModelNotFoundError(
            f"model={repo_id!r} is not a local directory, and the Hub download failed: {error}"
        ) from error
