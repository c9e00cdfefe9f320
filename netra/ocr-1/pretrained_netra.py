"""What `from_pretrained` and `save_pretrained` add: bundled names, the remote pipeline and a default model card."""

import os
import sys
from pathlib import Path
from typing import Any

__all__ = ["REMOTE_PIPELINE_TASK", "resolve_bundled_name", "write_default_model_card"]

# Not "text-recognition": a task in `custom_pipelines` needs `trust_remote_code=True` even if it is registered locally.
REMOTE_PIPELINE_TASK = "netra-text-recognition"

_DEFAULT_MODEL_CARD = f"""\
---
library_name: transformers
tags: [ocr, khmer, netra-ocr, text-recognition]
---

# Netra OCR text recognition model

It recognizes one line of text. With Transformers, PyTorch and Pillow, pass this checkpoint's directory or Hub id:

```python
from transformers import pipeline

recognizer = pipeline("{REMOTE_PIPELINE_TASK}", model="DIRECTORY_OR_HUB_ID", trust_remote_code=True)
print(recognizer("line.png")["text"])
```

This is the default model card. It does not describe the training data, the license or the accuracy of these weights.
"""


def write_default_model_card(checkpoint_directory: Path) -> None:
    """Write `README.md`, unless it exists."""
    path = checkpoint_directory / "README.md"
    if not path.exists():
        path.write_text(_DEFAULT_MODEL_CARD, "utf-8")


def resolve_bundled_name(name_or_path: Any) -> Any:
    """Return the bundled checkpoint's directory for `"netra/NAME"`, unless that is a directory itself.

    Remote code cannot import `netra_ocr`, and without that package every name is returned unchanged.
    """
    package = sys.modules.get("netra_ocr")
    is_bundled_name = isinstance(name_or_path, str) and name_or_path.startswith("netra/")
    if package is None or not is_bundled_name or os.path.isdir(name_or_path):
        return name_or_path
    return str(package.checkpoint_path(name_or_path))
