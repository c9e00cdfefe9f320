"""The data collator for a plain `Trainer` or `Seq2SeqTrainer`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from netra_ocr.errors import DatasetError
from netra_ocr.processing.processing_netra import NetraProcessor
from netra_ocr.tokenization.normalization import normalize

__all__ = ["LineCollator"]


@dataclass(frozen=True)
class LineCollator:
    """Collates dataset rows with the columns `image` and `text`. Trainer needs `remove_unused_columns=False`.

    Args:
        processor: The processor of the model that is trained.
    """

    processor: NetraProcessor

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Build one batch. Labels are normalized before they are tokenized.

        Args:
            rows: Each has a `text` and an `image`, which is anything that the processor accepts, or an undecoded
                `datasets.Image` value.

        Returns:
            The tensors `pixel_values`, `chunk_mask` and `labels`, and the labels again as `target_ids`, because
            Trainer withholds `labels` from the model if `label_smoothing_factor` is set.

        Raises:
            DatasetError: A `text` has a character that is not in the vocabulary.
        """
        images = [_get_image_source(row["image"]) for row in rows]
        texts = [normalize(row["text"]) for row in rows]
        batch = dict(self.processor(images, texts, return_tensors="pt"))
        for text, labels in zip(texts, batch["labels"], strict=True):
            if self.processor.tokenizer.unk_token_id in labels:
                raise DatasetError(
                    f"text={text!r} has characters that are not in the vocabulary: "
                    f"{self._format_unknown_characters(text)}. `netra-ocr finetune` adds new characters"
                )
        batch["target_ids"] = batch["labels"].clone()
        return batch

    def _format_unknown_characters(self, text: str) -> str:
        tokenizer = self.processor.tokenizer
        code_points = [
            f"U+{ord(character):04X}"
            for character in dict.fromkeys(text)
            if tokenizer.unk_token_id in tokenizer(character)["input_ids"]
        ]
        return ", ".join(code_points)


def _get_image_source(image: Any) -> Any:
    if isinstance(image, dict):
        return image["bytes"] or image["path"]
    return image
