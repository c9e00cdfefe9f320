"""Knowledge distillation of both output heads: the CTC head and the attention decoder."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from netra_ocr.modeling_netra.modeling_netra import NetraForTextRecognition, NetraOutput
from netra_ocr.training.line_dataset import Batch

__all__ = ["STUDENT_LOSS_WEIGHT", "OnlineDistillationModel", "compute_distillation_loss"]

_TEMPERATURE = 2.0
# The weight of the student's supervised loss. The distillation loss has weight 1.
STUDENT_LOSS_WEIGHT = 0.5


class OnlineDistillationModel(nn.Module):
    """Online distillation (Anil et al. 2018): a teacher and a student that train on the same batches.

    The teacher's training forward pass also provides the soft targets. No gradient flows from student to teacher.
    """

    def __init__(self, teacher: NetraForTextRecognition, student: NetraForTextRecognition) -> None:
        super().__init__()
        self.teacher = teacher
        self.student = student

    def forward(self, **inputs: Any) -> tuple[NetraOutput, NetraOutput]:
        """Return the outputs of the teacher and of the student."""
        student_output = self.student(**inputs)
        return self.teacher(**inputs), student_output


def compute_distillation_loss(
    student_output: NetraOutput, teacher_output: NetraOutput, batch: Batch, line_weights: Tensor | float = 1.0
) -> Tensor:
    """Return the KL divergence of both heads from the teacher's, per label token. Padding is excluded."""
    token_mask = batch["labels"] >= 0
    chunk_mask = batch["chunk_mask"]
    frame_losses = _compute_kl_divergence(student_output["ctc_logits"], teacher_output["ctc_logits"])
    chunk_losses = frame_losses.view(*chunk_mask.shape, -1).sum(dim=-1)
    token_losses = _compute_kl_divergence(student_output["logits"], teacher_output["logits"])
    line_losses = (chunk_losses * chunk_mask).sum(dim=1) + (token_losses * token_mask).sum(dim=1)
    return (line_weights * line_losses).sum() / token_mask.sum()


def _compute_kl_divergence(student_logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Return the temperature-scaled KL divergence at each position."""
    student_log_probs = (student_logits.float() / _TEMPERATURE).log_softmax(dim=-1)
    teacher_log_probs = (teacher_logits.detach().float() / _TEMPERATURE).log_softmax(dim=-1)
    divergence = functional.kl_div(student_log_probs, teacher_log_probs, reduction="none", log_target=True)
    return _TEMPERATURE * divergence.sum(dim=-1)
