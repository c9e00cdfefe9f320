"""The results of a fine-tuning run, formatted for the terminal and as a model card."""

from collections.abc import Sequence
from dataclasses import dataclass

__all__ = ["FineTuningReport", "SplitScores"]

_MODEL_CARD_TEMPLATE = """---
language: [km, en]
library_name: transformers
tags: [ocr, khmer, netra-ocr]
---

# A fine-tuned Netra OCR model

This model recognizes single lines of printed Khmer and English. It was {method} on {sample_count:,} lines for
{step_count:,} steps. {summary}

| split | lines | CER before | CER after |
|---|---|---|---|
{rows}

CER excludes spaces and is measured with joint decoding. The validation split selected the checkpoint, so its CER is
slightly optimistic. The general split consists of synthetic lines that are bundled with Netra OCR.

Load the model with `trust_remote_code=True`, or after `import netra_ocr.modeling_netra`. Netra OCR's own code and
weights are under the MIT license.
"""


@dataclass(frozen=True)
class SplitScores:
    """The CER of one split in percent, before and after fine-tuning."""

    name: str
    sample_count: int
    cer_before: float
    cer_after: float


@dataclass(frozen=True)
class FineTuningReport:
    """The results of a fine-tuning run.

    Args:
        sample_count: The number of training samples.
        step_count: The number of training steps.
        best_step: The step of the selected checkpoint, or 0 if the base weights were kept.
        lora: Whether LoRA was used.
        new_characters: The characters that were added to the vocabulary.
        scores: One entry for each non-empty evaluation split.
    """

    sample_count: int
    step_count: int
    best_step: int
    lora: bool
    new_characters: Sequence[str]
    scores: Sequence[SplitScores]

    def __str__(self) -> str:
        rows = [
            f"{split.name:10}{split.sample_count:7} lines  "
            f"CER {split.cer_before:6.2f}% before, {split.cer_after:6.2f}% after"
            for split in self.scores
        ]
        return "\n".join([*rows, self._format_summary()])

    def render_model_card(self) -> str:
        """Return the model card. It contains no file name and no label, since it may be published."""
        rows = [
            f"| {split.name} | {split.sample_count} | {split.cer_before:.2f}% | {split.cer_after:.2f}% |"
            for split in self.scores
        ]
        return _MODEL_CARD_TEMPLATE.format(
            method="fine-tuned with LoRA" if self.lora else "fine-tuned",
            sample_count=self.sample_count,
            step_count=self.step_count,
            summary=self._format_summary(),
            rows="\n".join(rows),
        )

    def _format_summary(self) -> str:
        if self.best_step > 0:
            summary = f"The best checkpoint, from step {self.best_step:,}, was kept."
        else:
            summary = "Validation CER did not improve at any checkpoint; the base weights were kept."
        if self.new_characters:
            summary += f" New characters: {' '.join(self.new_characters)}"
        return summary
