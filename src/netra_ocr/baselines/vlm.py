"""Vision-language models from Transformers, prompted to transcribe an image."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from netra_ocr.document import PageSource
from netra_ocr.errors import ExternalError, ModelError
from netra_ocr.pages.loading import load_page

__all__ = ["BASE_MODEL_FILENAME", "PRESETS", "Preset", "VisionLanguageModel"]

# The file in an adapter's directory that names its base model.
BASE_MODEL_FILENAME = "baseline.json"
_PROMPT = "Transcribe the text in this image exactly. Answer with the text alone."
# These models use up to three tokens per Khmer character.
_MAX_LINE_TOKENS = 640
_MAX_PAGE_TOKENS = 8192


@dataclass(frozen=True)
class Preset:
    """How to load and prompt one model.

    Args:
        repo_id: A Hub id or a directory.
        prompt: The complete prompt, for a model that has no chat template.
        line_processor_kwargs: Processor arguments for text lines, which keep it from splitting them into tiles.
        eos_token: The token that ends a response, if it is not the tokenizer's `eos_token`.
    """

    repo_id: str
    prompt: str | None = None
    line_processor_kwargs: dict[str, Any] = field(default_factory=dict)
    eos_token: str | None = None


PRESETS = {
    "qwen2.5-vl-3b": Preset("Qwen/Qwen2.5-VL-3B-Instruct", eos_token="<|im_end|>"),
    # Transformers supports only the second version of DeepSeek-OCR.
    "deepseek-ocr": Preset("deepseek-community/DeepSeek-OCR-2", prompt="<image>\nFree OCR."),
    "smolvlm": Preset(
        "HuggingFaceTB/SmolVLM-256M-Instruct",
        line_processor_kwargs={"do_image_splitting": False},
        eos_token="<end_of_utterance>",
    ),
}


@dataclass
class VisionLanguageModel:
    """An `Engine` that generates the transcription of one image at a time, with greedy decoding."""

    model: Any
    processor: Any
    preset: Preset
    is_page_level: bool = False

    @classmethod
    def load(cls, name: str, is_page_level: bool = False) -> "VisionLanguageModel":
        """Load a preset, the Hub id or directory of a model with a chat template, or the directory of an adapter."""
        base_model_path = Path(name, BASE_MODEL_FILENAME)
        if base_model_path.is_file():
            engine = cls.load(json.loads(base_model_path.read_bytes())["base"], is_page_level)
            engine.model = _merge_adapter(engine.model, name)
            return engine

        preset = PRESETS.get(name, Preset(name))
        try:
            processor = AutoProcessor.from_pretrained(preset.repo_id, trust_remote_code=False)
        except ImportError as error:
            raise ExternalError(f"model={name!r} needs a package that is not installed: {error}") from error
        has_cuda = torch.cuda.is_available()
        dtype = torch.bfloat16 if has_cuda else torch.float32
        model = AutoModelForImageTextToText.from_pretrained(preset.repo_id, dtype=dtype, trust_remote_code=False)
        return cls(model.to("cuda" if has_cuda else "cpu"), processor, preset, is_page_level)

    @property
    def eos_token_id(self) -> int:
        """The id of the token that ends a response."""
        tokenizer = self.processor.tokenizer
        return int(tokenizer.convert_tokens_to_ids(self.preset.eos_token or tokenizer.eos_token))

    def build_inputs(self, page_source: PageSource) -> Any:
        """Return the model inputs for one image and the prompt, up to the start of the response."""
        messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _PROMPT}]}]
        prompt = self.preset.prompt or self.processor.apply_chat_template(messages, add_generation_prompt=True)
        pixels, _ = load_page(page_source)
        processor_kwargs = {} if self.is_page_level else self.preset.line_processor_kwargs
        return self.processor(images=[Image.fromarray(pixels)], text=[prompt], return_tensors="pt", **processor_kwargs)

    def read(self, images: Sequence[PageSource]) -> list[str]:
        """Return the text of each image."""
        self.model.eval()
        return [self._transcribe(page_source) for page_source in images]

    def _transcribe(self, page_source: PageSource) -> str:
        inputs = self.build_inputs(page_source).to(self.model.device, self.model.dtype)
        sequences = self.model.generate(
            **inputs,
            do_sample=False,
            # Some models default to a repetition penalty, which would corrupt numbers.
            repetition_penalty=1.0,
            eos_token_id=self.eos_token_id,
            max_new_tokens=_MAX_PAGE_TOKENS if self.is_page_level else _MAX_LINE_TOKENS,
        )
        prompt_length = inputs["input_ids"].shape[1]
        return self.processor.tokenizer.decode(sequences[0, prompt_length:], skip_special_tokens=True).strip()


def _merge_adapter(model: Any, adapter_directory: str) -> Any:
    """Return `model` with a LoRA adapter merged into its weights.

    `PeftModel.from_pretrained` is not used: it renames DeepSeek's keys, and then skips the weights that it cannot find.
    """
    from peft import LoraConfig, get_peft_model
    from safetensors.torch import load_file

    peft_model = get_peft_model(model, LoraConfig.from_pretrained(adapter_directory))
    saved_weights = load_file(Path(adapter_directory, "adapter_model.safetensors"))
    state_dict = {key.removesuffix("weight") + "default.weight": value for key, value in saved_weights.items()}
    unexpected_keys = peft_model.load_state_dict(state_dict, strict=False).unexpected_keys
    if unexpected_keys:
        raise ModelError(
            f"adapter={adapter_directory!r} does not match its base model, which has no weight {unexpected_keys[0]!r}"
        )
    return peft_model.merge_and_unload()
