"""The Transformers processor, which converts images to pixel values and text to labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from transformers import BatchFeature, ProcessorMixin

from .bundled_names import resolve_bundled_name
from .decoding_backend import InferenceBackend
from .decoding_vocabulary import DecodingVocabulary
from .exceptions import InvalidArgumentError
from .image_io import ImageSource
from .line_decoder import LineDecoder
from .ngram_model import NgramModel

__all__ = ["NetraProcessor"]

_IGNORE_INDEX = -100


class NetraProcessor(ProcessorMixin):
    """Prepares the inputs and labels of `NetraForTextRecognition`.

    Args:
        image_processor: A `NetraImageProcessor`.
        tokenizer: A `NetraTokenizer`.
    """

    image_processor: Any
    tokenizer: Any

    def __init__(self, image_processor: Any, tokenizer: Any) -> None:
        super().__init__(image_processor, tokenizer)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the processor from a directory, a Hub id or a bundled checkpoint, such as `"netra/ocr-1"`."""
        return super().from_pretrained(resolve_bundled_name(pretrained_model_name_or_path), *args, **kwargs)

    def __call__(
        self,
        images: ImageSource | Sequence[ImageSource] | None = None,
        text: str | Sequence[str] | None = None,
        return_tensors: str | None = None,
        padding: bool | str = True,
        truncation: bool | str | None = None,
        max_length: int | None = None,
    ) -> BatchFeature:
        """Convert line images, their texts, or both to a padded batch.

        Args:
            images: One line image or a list of them.
            text: One text or a list of them. It is not normalized.
            return_tensors: `"pt"` for PyTorch tensors. The default is NumPy arrays.
            padding: `True` or `"longest"`, or `"max_length"` to pad the labels to `max_length`.
            truncation: Whether to truncate the labels to `max_length`, as in the tokenizer. Images are never truncated.
            max_length: A number of tokens, which includes the EOS token.

        Returns:
            `pixel_values` and `chunk_mask` for `images`, and `labels`, padded with -100, for `text`.

        Raises:
            ImageError: If an image cannot be loaded or exceeds a size limit.
            InvalidArgumentError: If `images` and `text` are both None or differ in length, or `padding` is unsupported.
        """
        if images is None and text is None:
            raise InvalidArgumentError("Either images or text is required, got images=None, text=None")
        padded_length = max_length if padding == "max_length" else None
        if padding not in {True, "longest"} and padded_length is None:
            raise InvalidArgumentError(
                f"padding={padding!r} is not supported with max_length={max_length!r}: "
                "a batch is always padded, to its longest line or to max_length"
            )
        features = {} if images is None else dict(self.image_processor(images))
        if text is not None:
            texts = [text] if isinstance(text, str) else list(text)
            encoding = self.tokenizer(texts, padding=padding, truncation=truncation, max_length=max_length)
            features["labels"] = self._build_labels(encoding["input_ids"])
            if images is not None and len(features["chunk_mask"]) != len(texts):
                raise InvalidArgumentError(
                    "images and text must have the same length, "
                    f"got {len(features['chunk_mask'])} images but {len(texts)} texts"
                )
        return BatchFeature(features, tensor_type=return_tensors)

    def _build_labels(self, sequences: list[list[int]]) -> NDArray[np.int64]:
        labels = np.full((len(sequences), max(map(len, sequences))), _IGNORE_INDEX, np.int64)
        for index, token_ids in enumerate(sequences):
            labels[index, : len(token_ids)] = token_ids
        labels[labels == self.tokenizer.pad_token_id] = _IGNORE_INDEX
        return labels

    def create_line_decoder(self, backend: InferenceBackend, model: Any) -> LineDecoder:
        """Create a `LineDecoder` that runs on `backend`.

        Args:
            backend: Runs the model.
            model: The `NetraForTextRecognition` that supplies the config, the token units and the n-gram table.
        """
        config = model.config
        token_units = model.decoder.spellings.tolist()
        vocabulary = DecodingVocabulary(
            tokens=self.tokenizer.convert_ids_to_tokens(range(len(token_units))),
            token_units=token_units,
            num_marks=config.ctc_num_marks,
            bos_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            ngrams=NgramModel(model.ngrams.cpu().numpy()) if config.ngram_slots else None,
        )
        return LineDecoder(backend, vocabulary, self.image_processor.chunker, config.max_chunks)
