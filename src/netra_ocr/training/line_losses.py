"""The recognizer's losses for each line of a batch, from which replay, loss weighting and relabeling follow."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from netra_ocr.modeling_netra.modeling_netra import IGNORE_INDEX, NetraForTextRecognition, NetraOutput
from netra_ocr.training.line_dataset import Batch

__all__ = ["LineLosses", "compute_line_losses", "get_model_inputs"]

# A line is mostly illegible, or mislabeled, if its CTC loss exceeds one nat per unit by this many nats.
_ILLEGIBILITY_MARGIN = 4.0


@dataclass(frozen=True)
class LineLosses:
    """Negative log-likelihoods in nats and label lengths, each of shape `[batch]`."""

    ctc: Tensor
    decoder: Tensor
    unit_counts: Tensor
    token_counts: Tensor

    @property
    def is_legible(self) -> Tensor:
        return self.ctc.detach() < self.unit_counts + _ILLEGIBILITY_MARGIN

    def reduce(self, line_weights: Tensor, ctc_loss_weight: float) -> Tensor:
        """Return the batch's loss. If all `line_weights` are 1, it equals the loss that the model itself computes."""
        decoder_loss = (line_weights * self.decoder).sum() / self.token_counts.sum()
        ctc_loss = (line_weights * self.ctc).sum() / self.unit_counts.sum().clamp(min=len(self.ctc))
        return decoder_loss + ctc_loss_weight * ctc_loss


def get_model_inputs(model: NetraForTextRecognition, batch: Batch) -> Batch:
    """Return the inputs with which `model` computes the logits of the labels of `batch`, and no loss."""
    return {
        "pixel_values": batch["pixel_values"],
        "chunk_mask": batch["chunk_mask"],
        "decoder_input_ids": model.prepare_decoder_input_ids_from_labels(batch["labels"]),
    }


def compute_line_losses(model: NetraForTextRecognition, output: NetraOutput, batch: Batch) -> LineLosses:
    """Return the losses of the labels of `batch`, given the logits in `output`, which `model` computed."""
    labels = batch["labels"]
    is_token = labels != IGNORE_INDEX
    token_losses = functional.cross_entropy(output["logits"].float().flatten(0, 1), labels.flatten(), reduction="none")

    padded_units = model.decoder.spellings[torch.where(is_token, labels, model.config.pad_token_id)].flatten(1).long()
    is_unit = padded_units > 0
    unit_counts = is_unit.sum(dim=1)
    log_probs = output["ctc_logits"].float().log_softmax(dim=-1).transpose(0, 1)
    chunk_mask = batch["chunk_mask"]
    frame_counts = chunk_mask.sum(dim=1) * (len(log_probs) // chunk_mask.shape[1])
    ctc_losses = functional.ctc_loss(
        log_probs, padded_units[is_unit], frame_counts, unit_counts, reduction="none", zero_infinity=True
    )
    return LineLosses(ctc_losses, token_losses.view_as(labels).sum(dim=1), unit_counts, is_token.sum(dim=1))
