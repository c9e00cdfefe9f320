"""The Transformers tokenizer. All of its behavior is in `tokenizer.json`, which `vocabulary.py` builds."""

import os
import sys
from typing import Any

from transformers import TokenizersBackend

__all__ = ["NetraTokenizer"]


def resolve_bundled_name(name_or_path: Any) -> Any:
    """Return the bundled checkpoint's directory for `"netra/NAME"`, unless that is a directory itself.

    Remote code cannot import `netra_ocr`, and without that package every name is returned unchanged.
    """
    package = sys.modules.get("netra_ocr")
    is_bundled_name = isinstance(name_or_path, str) and name_or_path.startswith("netra/")
    if package is None or not is_bundled_name or os.path.isdir(name_or_path):
        return name_or_path
    return str(package.checkpoint_path(name_or_path))


class NetraTokenizer(TokenizersBackend):
    """A cluster-level tokenizer.

    A Khmer cluster in the vocabulary is one token, and any other falls back to its units. Text is not normalized.
    """

    # No `__init__`: if there is one, `from_pretrained` rebuilds the backend without its clusters.
    model_input_names = ["input_ids"]

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the tokenizer from a directory, a Hub id or a bundled checkpoint, such as `"netra/ocr-1"`."""
        return super().from_pretrained(resolve_bundled_name(pretrained_model_name_or_path), *args, **kwargs)
