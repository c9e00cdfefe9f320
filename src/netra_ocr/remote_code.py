"""The remote code of a text recognition checkpoint: the source files that `trust_remote_code=True` loads.

This module locates the files without importing them, so it needs neither PyTorch nor Transformers.
"""

import re
from importlib.util import find_spec
from pathlib import Path

__all__ = ["REMOTE_CODE_PACKAGES", "collect_remote_code", "get_package_directory", "write_remote_code"]

# The modules that a checkpoint's `auto_map` and `custom_pipelines` name.
_ENTRY_MODULES_BY_PACKAGE = {
    "modeling_netra": ("configuration_netra", "modeling_netra", "pipeline_netra"),
    "processing": ("image_processing_netra", "processing_netra"),
    "tokenization": ("tokenization_netra",),
}
REMOTE_CODE_PACKAGES = tuple(_ENTRY_MODULES_BY_PACKAGE)
# The form of import that Transformers follows when it loads remote code.
_RELATIVE_IMPORT = re.compile(r"^\s*from\s+\.(\w+)\s+import", re.MULTILINE)


def get_package_directory(name: str) -> Path:
    """Return the directory of the subpackage `netra_ocr.<name>`, without importing it."""
    spec = find_spec(f"netra_ocr.{name}")
    if spec is None or spec.origin is None:
        raise ImportError(f"netra_ocr.{name} is not installed; run `pip install .` in the checkout")
    return Path(spec.origin).parent


def collect_remote_code() -> dict[str, Path]:
    """Return the installed entry modules and all that they import, by their file names in a checkpoint."""
    source_paths: dict[str, Path] = {}
    for package, entry_modules in _ENTRY_MODULES_BY_PACKAGE.items():
        package_directory = get_package_directory(package)
        pending_modules = list(entry_modules)
        while pending_modules:
            path = package_directory / f"{pending_modules.pop()}.py"
            if path.name not in source_paths:
                source_paths[path.name] = path
                pending_modules.extend(_RELATIVE_IMPORT.findall(path.read_text("utf-8")))
            elif source_paths[path.name] != path:
                raise ImportError(f"{path} and {source_paths[path.name]} would have the same name in a checkpoint")
    return dict(sorted(source_paths.items()))


def write_remote_code(checkpoint_directory: Path, *, remove_other_modules: bool = False) -> list[Path]:
    """Copy the installed remote code into a checkpoint. Files that are up to date are not rewritten.

    Args:
        checkpoint_directory: An existing directory.
        remove_other_modules: Whether to delete every other `.py` file there, such as those of an earlier release.

    Returns:
        The paths that were written or deleted.
    """
    source_paths = collect_remote_code()
    changed_paths = []
    for filename, source_path in source_paths.items():
        path = checkpoint_directory / filename
        source = source_path.read_bytes()
        if not path.is_file() or path.read_bytes() != source:
            path.write_bytes(source)
            changed_paths.append(path)
    if remove_other_modules:
        for path in sorted(checkpoint_directory.glob("*.py")):
            if path.name not in source_paths:
                path.unlink()
                changed_paths.append(path)
    return changed_paths
