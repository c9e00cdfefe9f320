"""The `text-recognition` pipeline."""

from functools import cached_property
from typing import Any

from transformers import Pipeline

from .inference_netra import TorchBackend

__all__ = ["TextRecognitionPipeline"]

_DECODING_OPTIONS = ("decoder", "beam_width", "allowed")


class TextRecognitionPipeline(Pipeline):
    """Recognizes line images. The default is joint CTC and attention decoding, and long lines are split."""

    _load_processor: Any = True
    _load_tokenizer: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    model: Any
    processor: Any

    @cached_property
    def _line_decoder(self) -> Any:
        return self.processor.create_line_decoder(TorchBackend(self.model), self.model)

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Recognize one line image or several.

        Args:
            inputs: An image, or a list or tuple of images.
            **kwargs: `decoder`, `beam_width`, `allowed` and `batch_size`. As in `generate()`, `num_beams` selects beam
                search and `blockwise=True` selects blockwise decoding.

        Returns:
            `{"text", "confidence", "clusters": [{"text", "x0", "x1", "confidence"}]}` for one image, and a list of
            these for several.

        Raises:
            ValueError: If an option is unsupported or conflicts with another, or an image cannot be loaded.
        """
        if isinstance(inputs, tuple):
            inputs = list(inputs)
        if isinstance(inputs, list) and not inputs:
            return []
        return super().__call__(inputs, **kwargs)

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        """Save a complete checkpoint. The inherited method omits the processor."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory, **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        generate_kwargs = options.pop("generate_kwargs", {})
        options.update(generate_kwargs)
        if "num_beams" in options:
            options["beam_width"] = options.pop("num_beams")
        if options.pop("blockwise", False):
            decoder = options.setdefault("decoder", "blockwise")
            if decoder != "blockwise":
                raise ValueError(f"blockwise=True conflicts with decoder={decoder!r}")
        unsupported = [f"{name}={options[name]!r}" for name in sorted(options) if name not in _DECODING_OPTIONS]
        if unsupported:
            raise ValueError(f"The text-recognition pipeline does not support {', '.join(unsupported)}")
        return {}, options, {}

    def preprocess(self, input_: Any, **_: Any) -> dict[str, Any]:
        return {"line": self._line_decoder.chunker.preprocess(input_)}

    def _forward(self, input_tensors: dict[str, Any], **options: Any) -> Any:
        # When batching, Transformers collates the lines into a list, and unbatches the list of results.
        lines = input_tensors["line"]
        if isinstance(lines, list):
            return {"result": self._line_decoder.recognize(lines, **options)}
        return {"result": self._line_decoder.recognize([lines], **options)[0]}

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return model_outputs["result"].to_dict()
