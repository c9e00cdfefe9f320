"""The moving average of the weights."""

import pytest
import torch

from netra_ocr.training.weight_averaging import WeightAveragingCallback

pytestmark = pytest.mark.slow


def test_weight_averaging_callback_loads_average_when_training_ends():
    model = torch.nn.BatchNorm1d(1).requires_grad_(False)
    callback = WeightAveragingCallback(model, decay=0.99)
    for step in range(200):
        for tensor in (model.weight, model.running_mean):
            tensor.fill_(5 + (-1) ** step)
        callback.on_step_end(None, None, None)
    assert model.weight.item() == 4

    callback.on_train_end(None, None, None)

    assert [model.weight.item(), model.running_mean.item()] == pytest.approx([5, 5], abs=0.05)
