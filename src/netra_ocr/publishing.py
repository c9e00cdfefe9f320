"""Upload a checkpoint or the Space to the Hugging Face Hub."""

import logging
import tempfile
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from netra_ocr import checkpoint_path
from netra_ocr.errors import ExternalError, InvalidArgumentError, ModelError, ModelNotFoundError
from netra_ocr.model_type import ModelType, read_model_type
from netra_ocr.recognition.manifest import MANIFEST_FILENAME, ONNX_SUBDIRECTORY, Manifest
from netra_ocr.remote_code import REMOTE_CODE_PACKAGES, collect_remote_code, get_package_directory

__all__ = ["publish_checkpoint", "publish_space"]

logger = logging.getLogger(__name__)

# An allowlist, so that data, reports and notes in the checkpoint's directory are never uploaded.
_REQUIRED_FILENAMES = ("README.md", "config.json", "model.safetensors")
_OPTIONAL_FILENAMES = (
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
)
_SPACE_FILENAMES = ("README.md", "app.py", "requirements.txt")
_SPACE_MODELS = ("ocr-1-mini", "page-1", "layout-1")

# Local files, by their paths in the repository.
_RepoFiles = dict[str, Path]


def publish_checkpoint(checkpoint_directory: Path, repo_id: str, public: bool) -> str:
    """Upload a checkpoint with its model card, remote code and ONNX export. The directory is not modified.

    The remote code comes from the installed package. The checkpoint's own copy may be from an earlier release, which
    has other modules.

    Args:
        checkpoint_directory: A text recognition, text detection or layout checkpoint.
        repo_id: The repository, such as `"your-name/your-model"`.
        public: Whether to create the repository as public. An existing repository keeps its visibility.

    Returns:
        The repository's URL.

    Raises:
        ModelError: If a required file is missing, or the checkpoint is not a Netra OCR model.
        InvalidArgumentError: If there is no Hub token.
        ExternalError: If the Hub rejects the upload.
    """
    missing_filenames = [name for name in _REQUIRED_FILENAMES if not (checkpoint_directory / name).is_file()]
    if missing_filenames:
        raise ModelNotFoundError(f"checkpoint={str(checkpoint_directory)!r} is missing {', '.join(missing_filenames)}")
    model_type = read_model_type(checkpoint_directory)
    _require_token()

    files: _RepoFiles = {}
    for filename in (*_REQUIRED_FILENAMES, *_OPTIONAL_FILENAMES):
        path = checkpoint_directory / filename
        if path.is_file():
            files[filename] = path
    if model_type == ModelType.RECOGNIZER:
        files.update(collect_remote_code())
    with tempfile.TemporaryDirectory() as temp_directory:
        for path in _get_onnx_files(checkpoint_directory, Path(temp_directory)):
            files[f"{ONNX_SUBDIRECTORY}/{path.name}"] = path
        return _upload_files(files, repo_id, "model", public)


def publish_space(space_directory: Path, repo_id: str, public: bool) -> str:
    """Upload the Space with a copy of this package, which it cannot install from a package index.

    Args:
        space_directory: The checkout's `space/`.
        repo_id: The repository, such as `"your-name/your-space"`.
        public: Whether to create the repository as public. An existing repository keeps its visibility.

    Returns:
        The repository's URL.

    Raises:
        InvalidArgumentError: If there is no Hub token.
        ExternalError: If the Hub rejects the upload.
    """
    _require_token()
    files = {filename: space_directory / filename for filename in _SPACE_FILENAMES}
    # An installed package contains every bundled checkpoint, and the Space needs only some.
    for repo_path, path in _list_files(Path(__file__).parent, "netra_ocr").items():
        if not repo_path.startswith("netra_ocr/checkpoint/"):
            files[repo_path] = path
    # In an editable installation, these packages are outside the directory of `netra_ocr`.
    for package in REMOTE_CODE_PACKAGES:
        files.update(_list_files(get_package_directory(package), f"netra_ocr/{package}"))
    files["netra_ocr/checkpoint/__init__.py"] = get_package_directory("checkpoint") / "__init__.py"
    for name in _SPACE_MODELS:
        files.update(_list_files(checkpoint_path(name), f"netra_ocr/checkpoint/{name}"))
    return _upload_files(files, repo_id, "space", public)


def _list_files(directory: Path, repo_directory: str) -> _RepoFiles:
    """List `directory` recursively, without hidden files and bytecode."""
    files = {}
    for path in directory.rglob("[!.]*"):
        if path.is_file() and path.suffix != ".pyc":
            files[f"{repo_directory}/{path.relative_to(directory).as_posix()}"] = path
    return files


def _get_onnx_files(checkpoint_directory: Path, temp_directory: Path) -> list[Path]:
    """Return the checkpoint's export if its manifest matches the weights, and otherwise export to `temp_directory`."""
    onnx_directory = checkpoint_directory / ONNX_SUBDIRECTORY
    try:
        manifest = Manifest.load(onnx_directory)
    except (OSError, ModelError):
        from netra_ocr.onnx_export import export_model

        export_model(checkpoint_directory, temp_directory)
        return list(temp_directory.iterdir())
    return [onnx_directory / filename for filename in (MANIFEST_FILENAME, *manifest.files)]


def _require_token() -> None:
    if not get_token():
        raise InvalidArgumentError("No Hugging Face token was found. Run `hf auth login`, or set HF_TOKEN")


def _upload_files(files: _RepoFiles, repo_id: str, repo_type: str, public: bool) -> str:
    """Create the repository if it does not exist, upload `files` in one commit, and return its URL."""
    api = HfApi()
    operations = [CommitOperationAdd(repo_path, path) for repo_path, path in sorted(files.items())]
    space_sdk = "gradio" if repo_type == "space" else None
    try:
        repo_url = api.create_repo(repo_id, repo_type=repo_type, space_sdk=space_sdk, private=not public, exist_ok=True)
        api.create_commit(repo_url.repo_id, operations, repo_type=repo_type, commit_message="Upload from Netra OCR")
        is_private = api.repo_info(repo_url.repo_id, repo_type=repo_type).private
    except HfHubHTTPError as error:
        status_code = error.response.status_code
        advice = _get_advice(status_code, repo_type)
        raise ExternalError(
            f"Upload to repo_id={repo_id!r} failed with HTTP {status_code}. {advice} ({error})"
        ) from error
    logger.info("Uploaded %d files. The repository is %s", len(operations), "private" if is_private else "public")
    return str(repo_url)


def _get_advice(status_code: int, repo_type: str) -> str:
    if status_code != HTTPStatus.PAYMENT_REQUIRED:
        return "Check that the token has write access"
    if repo_type == "space":
        return (
            "A Gradio Space needs a paid plan: PRO for a personal account, or Team or Enterprise for an organization. "
            "To host Netra OCR yourself, run `netra-ocr app` or `netra-ocr serve`"
        )
    return "Check the account's plan and billing"
