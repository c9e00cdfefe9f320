"""The `text-recognition` pipeline."""

from functools import cached_property
from typing import Any

from transformers import Pipeline

from .inference_netra import TorchBackend

__all__ = ["TextRecognitionPipeline"]


class TextRecognitionPipeline(Pipeline):
    """Reads line images. Each gives `{"text", "confidence", "clusters": [{"text", "x0", "x1", "confidence"}]}`.

    It takes `decoder`, `beam_width` and `allowed`. `num_beams=3` and `blockwise=True` mean what they do in
    `generate()`. The default is joint CTC and attention decoding.
    """

    _load_processor: Any = True
    _load_tokenizer: Any = True
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    model: Any
    processor: Any

    @cached_property
    def _reader(self) -> Any:
        return self.processor.create_line_decoder(TorchBackend(self.model), self.model)

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        inputs = list(inputs) if isinstance(inputs, tuple) else inputs
        return [] if isinstance(inputs, list) and not inputs else super().__call__(inputs, **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        options |= options.pop("generate_kwargs", {})
        if "num_beams" in options:
            options["beam_width"] = options.pop("num_beams")
        if options.pop("blockwise", False) and options.setdefault("decoder", "blockwise") != "blockwise":
            raise ValueError(f"blockwise=True contradicts decoder={options['decoder']!r}")
        if unknown := options.keys() - {"decoder", "beam_width", "allowed"}:
            raise ValueError(f"The text-recognition pipeline cannot honour {', '.join(sorted(unknown))}")
        return {}, options, {}

    def preprocess(self, input_: Any, **_: Any) -> dict[str, Any]:
        return {"line": self._reader.chunker.preprocess(input_)}

    def _forward(self, input_tensors: dict[str, Any], **options: Any) -> Any:
        # Transformers hands over a list when it batches, and takes the list that comes back apart again.
        lines = input_tensors["line"]
        if isinstance(lines, list):
            return {"result": self._reader.recognize(lines, **options)}
        return {"result": self._reader.recognize([lines], **options)[0]}

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return model_outputs["result"].to_dict()
