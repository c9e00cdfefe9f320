"""Runs Python code in a subprocess in which some packages cannot be imported."""

import os
import subprocess
import sys

# A checkpoint's remote code must work with only Transformers, PyTorch and Pillow.
_PACKAGES_BLOCKED_FOR_REMOTE_CODE = ["netra_ocr", "pheasa", "pillow_heif", "cv2", "onnxruntime"]


def run_python(code, working_directory, blocked_packages, **environment):
    """Run `code`, assert that it succeeds, and return its standard output."""
    prelude = f"import sys; sys.modules.update(dict.fromkeys({blocked_packages!r}))\n"
    process = subprocess.run(
        [sys.executable, "-c", prelude + code],
        cwd=working_directory,
        env=os.environ | environment,
        capture_output=True,
        input=b"",
    )
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


def recognize_with_remote_code(checkpoint_directory, image_path, cache_directory):
    """Load every Auto class and the pipeline with `trust_remote_code=True`, without this package.

    Returns:
        Two lines: the text from `generate()`, and the text from the pipeline.
    """
    code = f"""
from transformers import AutoImageProcessor, AutoModel, AutoProcessor, AutoTokenizer, pipeline
checkpoint = {checkpoint_directory.name!r}
image = {str(image_path)!r}
AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
AutoImageProcessor.from_pretrained(checkpoint, trust_remote_code=True)
model = AutoModel.from_pretrained(checkpoint, trust_remote_code=True)
processor = AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
token_ids = model.generate(**processor(images=[image], return_tensors="pt"), blockwise=True)
print(processor.batch_decode(token_ids, skip_special_tokens=True)[0])
print(pipeline("netra-text-recognition", model=checkpoint, trust_remote_code=True)(image)["text"])
"""
    return run_python(
        code,
        checkpoint_directory.parent,
        _PACKAGES_BLOCKED_FOR_REMOTE_CODE,
        HF_HOME=str(cache_directory),
        HF_HUB_OFFLINE="1",
    )
