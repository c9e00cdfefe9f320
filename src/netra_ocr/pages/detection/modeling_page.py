"""The text detection model: a small U-Net that segments text lines, ruling lines and figures.

Training and export use this module. Inference uses the ONNX export. The names of submodules are keys in
`model.safetensors`, so they must not change.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from netra_ocr.errors import ConfigError
from netra_ocr.modeling_netra.validation_netra import (
    NON_NEGATIVE_INTEGER,
    POSITIVE_INTEGER,
    POSITIVE_NUMBER,
    create_list_rule,
)
from netra_ocr.pages.detection.channels import Channel

__all__ = ["PageConfig", "PageModel"]

# A fifth stage would have a stride of 64, and inputs are only padded to a multiple of `SIZE_DIVISOR`.
_MAX_STAGE_COUNT = 4
_FIELD_RULES = {
    "stem_channels": POSITIVE_INTEGER,
    "channels": create_list_rule(POSITIVE_INTEGER, 1, _MAX_STAGE_COUNT),
    "depths": create_list_rule(NON_NEGATIVE_INTEGER, 1, _MAX_STAGE_COUNT),
    "initializer_range": POSITIVE_NUMBER,
}

# Normalization maps a light background to about 0, and black to 1.75.
_PIXEL_DIVISOR = -128
_PIXEL_OFFSET = 1.75
_HEAD_UPSCALE_FACTOR = 2

# In the order of `Channel`. The masks are sparse, so their losses are weighted up to match the regression loss, which
# is a mean over text pixels only.
_MASK_LOSS_WEIGHTS = (14.0, 10.0, 10.0, 2.5, 2.0)
_REGRESSION_LOSS_WEIGHT = 1.5
_SMOOTH_L1_BETA = 0.05
# Added to the number of text pixels, so that the mean is stable in a batch with little or no text.
_TEXT_AREA_SMOOTHING = 1000


class PageConfig(PreTrainedConfig):
    """Configuration of `PageModel`. A field is validated whenever it is assigned.

    Args:
        stem_channels: The output channels of the first convolution, which has a stride of 2.
        channels: The channels of the encoder stages, which have strides of 4, 8, 16 and 32.
        depths: The number of convolutions in each stage, after the one that downsamples.
        initializer_range: The standard deviation of the initial weights.

    Raises:
        ConfigError: If a field has the wrong type, is out of range, or conflicts with another field.
    """

    model_type = "netra_page"

    stem_channels: int = 16
    channels: list[int] | tuple[int, ...] = (32, 48, 80, 128)
    depths: list[int] | tuple[int, ...] = (1, 1, 2, 3)
    initializer_range: float = 0.04

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.validate_consistency()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIELD_RULES:
            _FIELD_RULES[name].validate(name, value, ConfigError)
        super().__setattr__(name, value)

    def validate_consistency(self) -> None:
        """Raise `ConfigError` if two fields conflict. The model repeats this check, because fields can change."""
        if len(self.depths) != len(self.channels):
            raise ConfigError(f"depths must have as many items as channels={self.channels!r}, got {self.depths!r}")


@dataclass
class PageOutput(ModelOutput):
    """The output of `PageModel`.

    Args:
        loss: The weighted sum of the mask and regression losses, if `labels` were given.
        maps: `[batch, len(Channel), height / 2, width / 2]`.
    """

    loss: Tensor | None = None
    maps: Tensor | None = None


def _build_convolution_block(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Sequential:
    padding = (kernel_size - 1) // 2
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


def _build_encoder_stage(in_channels: int, out_channels: int, depth: int) -> nn.Sequential:
    stage = nn.Sequential(_build_convolution_block(in_channels, out_channels, stride=2))
    for _ in range(depth):
        stage.append(_build_convolution_block(out_channels, out_channels))
    return stage


class PageModel(PreTrainedModel):
    """A U-Net with additive skip connections, which predicts the maps that `Channel` lists."""

    config: PageConfig
    main_input_name = "pixel_values"
    # The loss is a mean, so Trainer has to average it over the accumulated batches.
    accepts_loss_kwargs = False

    def __init__(self, config: PageConfig) -> None:
        super().__init__(config)
        config.validate_consistency()
        self.stem = _build_convolution_block(3, config.stem_channels, kernel_size=4, stride=2)

        encoder_channels = itertools.pairwise([config.stem_channels, *config.channels])
        self.down = nn.ModuleList(
            _build_encoder_stage(in_channels, out_channels, depth)
            for (in_channels, out_channels), depth in zip(encoder_channels, config.depths, strict=True)
        )

        decoder_channels = list(itertools.pairwise(reversed(config.channels)))
        self.narrow = nn.ModuleList(
            _build_convolution_block(in_channels, out_channels, kernel_size=1)
            for in_channels, out_channels in decoder_channels
        )
        self.up = nn.ModuleList(_build_convolution_block(channels, channels) for _, channels in decoder_channels)
        # A sub-pixel convolution goes from stride 4 to stride 2, which is cheaper than another decoder stage.
        self.map_head = nn.Conv2d(config.channels[0], _HEAD_UPSCALE_FACTOR**2 * len(Channel), 1)
        self.post_init()

    def forward(self, pixel_values: Tensor, labels: Tensor | None = None) -> PageOutput:
        """Predict the maps for a batch of images.

        Args:
            pixel_values: RGB values from 0 to 255, `[batch, height, width, 3]`.
            labels: The target maps, with the shape of the output.
        """
        normalized_pixels = pixel_values.to(self.dtype) / _PIXEL_DIVISOR + _PIXEL_OFFSET
        features = self.stem(normalized_pixels.permute(0, 3, 1, 2))
        skip_features = []
        for stage in self.down:
            features = stage(features)
            skip_features.append(features)

        # The output of the deepest stage is the decoder's input, and not a skip connection.
        skip_features.pop()
        for projection, block in zip(self.narrow, self.up, strict=True):
            upsampled_features = functional.interpolate(projection(features), scale_factor=2.0)
            features = block(upsampled_features + skip_features.pop())
        maps = functional.pixel_shuffle(self.map_head(features), _HEAD_UPSCALE_FACTOR)

        loss = None
        if labels is not None:
            loss = _compute_loss(maps.float().contiguous(), labels)
        return PageOutput(loss, maps)


def _compute_loss(maps: Tensor, labels: Tensor) -> Tensor:
    """Return binary cross-entropy on the masks plus smooth L1 on the ascent and descent inside the text kernels."""
    mask_logits, predicted_extents = maps.split(Channel.ASCENT, dim=1)
    target_masks, target_extents = labels.split(Channel.ASCENT, dim=1)

    pixel_losses = functional.binary_cross_entropy_with_logits(mask_logits, target_masks, reduction="none")
    mask_losses = pixel_losses.mean(dim=(0, 2, 3))

    text_kernel = labels[:, Channel.TEXT_KERNEL, None]
    extent_losses = functional.smooth_l1_loss(predicted_extents, target_extents, reduction="none", beta=_SMOOTH_L1_BETA)
    total_extent_loss = (extent_losses * text_kernel).sum()

    mask_loss = (mask_losses * torch.tensor(_MASK_LOSS_WEIGHTS, device=maps.device)).sum()
    regression_loss = _REGRESSION_LOSS_WEIGHT * total_extent_loss / (text_kernel.sum() + _TEXT_AREA_SMOOTHING)
    return mask_loss + regression_loss
