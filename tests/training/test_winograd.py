import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import conv2d

from netra_ocr.modeling_netra import NetraConfig
from netra_ocr.modeling_netra.modeling_netra import NetraChunkEncoder
from netra_ocr.training.winograd import convolve, use_winograd

pytestmark = pytest.mark.slow


@given(height=st.integers(1, 13), width=st.integers(1, 26), stride=st.integers(1, 2))
def test_convolve_matches_conv2d_output_and_gradients(height, width, stride):
    torch.manual_seed(0)
    features = torch.randn(2, 3, height, width, requires_grad=True)
    weight = torch.randn(4, 3, 3, 3, requires_grad=True)
    actual = convolve(features, weight, stride)
    expected = conv2d(features, weight, stride=(stride, 1), padding=1)
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=0)

    output_gradient = torch.randn_like(expected)
    actual_gradients = torch.autograd.grad(actual, (features, weight), output_gradient)
    expected_gradients = torch.autograd.grad(expected, (features, weight), output_gradient)
    torch.testing.assert_close(actual_gradients, expected_gradients, atol=1e-2, rtol=0)


def test_use_winograd_preserves_encoder_output_and_state_dict():
    torch.manual_seed(0)
    encoder = NetraChunkEncoder(NetraConfig(hidden_size=16, encoder_layers=0))
    winograd_encoder = copy.deepcopy(encoder)
    use_winograd(winograd_encoder)
    chunks = torch.randn(2, 1, 48, 100)
    assert 0 < (winograd_encoder(chunks) - encoder(chunks)).abs().max() < 1e-3
    assert winograd_encoder.state_dict().keys() == encoder.state_dict().keys()
