"""The Transformers processor: images become pixels, and text becomes labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import BatchFeature, ProcessorMixin

from .decoding_backend import InferenceBackend
from .decoding_vocabulary import DecodingVocabulary
from .image_io import ImageSource
from .line_decoder import LineDecoder
from .ngram_model import NgramModel

__all__ = ["NetraProcessor"]

_IGNORED = -100


class NetraProcessor(ProcessorMixin):
    """Holds a `NetraImageProcessor` and a `NetraTokenizer`."""

    image_processor: Any
    tokenizer: Any

    def __init__(self, image_processor: Any, tokenizer: Any) -> None:
        super().__init__(image_processor, tokenizer)

    def __call__(
        self,
        images: ImageSource | Sequence[ImageSource] | None = None,
        text: str | Sequence[str] | None = None,
        return_tensors: str | None = None,
        padding: bool | str = True,
    ) -> BatchFeature:
        """`pixel_values` and `chunk_mask` for `images`; `labels`, padded with -100, for `text`."""
        if images is None and text is None:
            raise ValueError("Pass images, text or both")
        if padding not in {True, "longest"}:
            raise ValueError(f"padding={padding!r} is not supported: a batch is always padded to its longest line")
        features = {} if images is None else dict(self.image_processor(images))
        if text is not None:
            features["labels"] = self._labels([text] if isinstance(text, str) else list(text))
            if images is not None and len(features["labels"]) != len(features["chunk_mask"]):
                raise ValueError(f"Got {len(features['chunk_mask'])} images but {len(features['labels'])} texts")
        return BatchFeature(features, tensor_type=return_tensors)

    def _labels(self, texts: list[str]) -> Any:
        rows = self.tokenizer(texts)["input_ids"]
        labels = np.full((len(rows), max(map(len, rows))), _IGNORED, np.int64)
        for index, row in enumerate(rows):
            labels[index, : len(row)] = row
        return labels

    def create_line_decoder(self, network: InferenceBackend, model: Any) -> LineDecoder:
        """The NumPy search over `network`, with the tables of `model`, a `NetraForTextRecognition`."""
        config, spellings = model.config, model.decoder.spellings.tolist()
        tokens = self.tokenizer.convert_ids_to_tokens(range(len(spellings)))
        ngrams = NgramModel(model.ngrams.cpu().numpy()) if config.ngram_slots else None
        ends = config.decoder_start_token_id, config.eos_token_id
        lexicon = DecodingVocabulary(tokens, spellings, config.ctc_num_marks, *ends, ngrams)
        return LineDecoder(network, lexicon, self.image_processor.chunker, config.max_chunks)
