import pytest
import torch

from netra_ocr.training.distillation import compute_distillation_loss

pytestmark = pytest.mark.slow


def create_random_output():
    return {"logits": torch.randn(2, 2, 7, requires_grad=True), "ctc_logits": torch.randn(2, 6, 4, requires_grad=True)}


def test_compute_distillation_loss_updates_only_student_and_ignores_padding():
    torch.manual_seed(0)
    batch = {"labels": torch.tensor([[5, 3], [3, -100]]), "chunk_mask": torch.tensor([[1, 1], [1, 0]])}
    student_output = create_random_output()
    teacher_output = create_random_output()
    assert compute_distillation_loss(student_output, student_output, batch) == 0

    loss = compute_distillation_loss(student_output, teacher_output, batch)
    loss.backward()

    assert loss > 0
    assert student_output["logits"].grad.any(dim=-1).tolist() == [[True, True], [True, False]]
    assert student_output["ctc_logits"].grad.any(dim=-1).tolist() == [[True] * 6, [True] * 3 + [False] * 3]
    assert teacher_output["logits"].grad is None
    assert teacher_output["ctc_logits"].grad is None
