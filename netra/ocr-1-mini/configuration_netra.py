"""The configuration of the text recognition model. The defaults give the 19.2M-parameter model."""

import sys
from typing import Any, Literal

from transformers import PreTrainedConfig

from .pretrained_netra import resolve_bundled_name
from .validation_netra import (
    BOOLEAN,
    NON_NEGATIVE_INTEGER,
    NON_NEGATIVE_NUMBER,
    POSITIVE_INTEGER,
    POSITIVE_NUMBER,
    PROBABILITY,
    create_choice_rule,
    create_integer_rule,
    create_list_rule,
)

__all__ = ["LORA_TARGET_MODULES", "PRESETS", "NetraConfig"]

PRESETS: dict[str, dict[str, Any]] = {
    "ocr-1": {},
    "ocr-1-mini": {
        "conv_channels": (16, 32, 48, 64, 96, 96, 96),
        "hidden_size": 192,
        "num_attention_heads": 4,
        "intermediate_size": 576,
        "encoder_layers": 1,
    },
}

# This excludes the LSTM, which peft does not support, and the blockwise head, which is not part of the model's loss.
LORA_TARGET_MODULES = r"(encoder|decoder)\..*\.(query|key_value|output|up|down|patch|convolution)"
_CONVOLUTION_COUNT = 7
# With its padding, a smaller input does not cover the kernel of the first convolution.
_MIN_IMAGE_SIZE = 2
_TOKEN_ID_FIELDS = ("unk_token_id", "pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id")
_FIELD_RULES = {
    "image_height": create_integer_rule(_MIN_IMAGE_SIZE),
    "chunk_width": create_integer_rule(_MIN_IMAGE_SIZE),
    "max_chunks": POSITIVE_INTEGER,
    "conv_channels": create_list_rule(POSITIVE_INTEGER, _CONVOLUTION_COUNT, _CONVOLUTION_COUNT),
    "image_encoder": create_choice_rule("se", "vgg", "resnet"),
    "use_bilstm": BOOLEAN,
    "se_reduction": POSITIVE_INTEGER,
    "hidden_size": POSITIVE_INTEGER,
    "num_attention_heads": POSITIVE_INTEGER,
    "intermediate_size": POSITIVE_INTEGER,
    "encoder_layers": NON_NEGATIVE_INTEGER,
    "decoder_layers": POSITIVE_INTEGER,
    "vocab_size": POSITIVE_INTEGER,
    "ctc_vocab_size": POSITIVE_INTEGER,
    "ctc_num_marks": NON_NEGATIVE_INTEGER,
    "max_token_units": POSITIVE_INTEGER,
    "block_size": POSITIVE_INTEGER,
    "ngram_slots": NON_NEGATIVE_INTEGER,
    "ctc_loss_weight": NON_NEGATIVE_NUMBER,
    "token_dropout": PROBABILITY,
    "count_noise": PROBABILITY,
    "initializer_range": POSITIVE_NUMBER,
    "use_cache": BOOLEAN,
    "is_encoder_decoder": BOOLEAN,
    "tie_word_embeddings": BOOLEAN,
    **dict.fromkeys(_TOKEN_ID_FIELDS, NON_NEGATIVE_INTEGER),
}


def _register_lora_target_modules(model_type: str) -> None:
    """Set the default `target_modules` of `LoraConfig`, without importing peft, which is optional and slow."""
    peft_constants = sys.modules.get("peft.utils.constants")
    if peft_constants is not None:
        peft_constants.TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING.setdefault(model_type, LORA_TARGET_MODULES)


class NetraConfig(PreTrainedConfig):
    """Configuration of `NetraForTextRecognition`. A field is validated whenever it is assigned.

    Args:
        image_height: The height of a line image after resizing, in pixels.
        chunk_width: The width of a chunk, in pixels.
        max_chunks: The maximum number of chunks in a line.
        conv_channels: The output channels of the seven convolutions.
        image_encoder: `"se"` has column-wise squeeze-and-excitation. `"vgg"` has none, and `"resnet"` has residual
            connections instead.
        use_bilstm: Whether a bidirectional LSTM mixes the frames of a line across chunks.
        se_reduction: The channel reduction ratio of a squeeze-and-excitation block.
        hidden_size: The width of the encoder and the decoder. It must be a multiple of `num_attention_heads`, and
            even if `use_bilstm` is set.
        num_attention_heads: The number of heads in each attention layer.
        intermediate_size: The inner width of the feed-forward blocks.
        encoder_layers: The number of Transformer layers in the chunk encoder.
        decoder_layers: The number of Transformer layers in the decoder.
        vocab_size: The number of tokens.
        ctc_vocab_size: The number of CTC classes: the blank, `ctc_num_marks` marks, then units that begin a cluster.
        ctc_num_marks: The number of CTC classes that continue a cluster.
        max_token_units: The maximum number of CTC units in one token.
        block_size: The number of draft tokens that the blockwise head proposes.
        ngram_slots: The size of the hash table of the n-gram language model, or 0 if there is none. Joint decoding
            uses it. It is estimated from counts, not trained.
        ctc_loss_weight: The weight of the CTC loss relative to the decoder's cross-entropy.
        token_dropout: In training, the probability of masking a decoder input, which makes it rely on the image.
        count_noise: In training, the probability of adding noise to a frame's cluster count, which teaches the
            decoder to recover from a miscount.
        initializer_range: The standard deviation of the initial weights.

    Raises:
        ValueError: If a field has the wrong type, is out of range, or conflicts with another field.
    """

    model_type = "netra"
    attribute_map = {"num_hidden_layers": "decoder_layers"}
    keys_to_ignore_at_inference = ["cache", "ctc_logits"]

    image_height: int = 48
    chunk_width: int = 100
    max_chunks: int = 128
    conv_channels: list[int] | tuple[int, ...] = (64, 128, 256, 256, 512, 512, 512)
    image_encoder: Literal["se", "vgg", "resnet"] = "se"
    use_bilstm: bool = True
    se_reduction: int = 16
    hidden_size: int = 384
    num_attention_heads: int = 8
    intermediate_size: int = 1152
    encoder_layers: int = 2
    decoder_layers: int = 2
    vocab_size: int = 2101
    ctc_vocab_size: int = 267
    ctc_num_marks: int = 70
    max_token_units: int = 5
    block_size: int = 4
    ngram_slots: int = 0
    ctc_loss_weight: float = 1.0
    token_dropout: float = 0.05
    count_noise: float = 0.004
    initializer_range: float = 0.03
    use_cache: bool = True
    is_encoder_decoder: bool = True
    tie_word_embeddings: bool = False
    unk_token_id: int = 0
    pad_token_id: int = 1
    bos_token_id: int = 2
    eos_token_id: int = 3
    decoder_start_token_id: int = 2

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.validate_consistency()

    def __setattr__(self, name: str, value: Any) -> None:
        # This replaces `huggingface_hub`'s `@strict`, whose errors are not `ValueError`s.
        rule = _FIELD_RULES.get(self.attribute_map.get(name, name))
        if rule is not None:
            rule.validate(name, value)
        super().__setattr__(name, value)

    def validate_consistency(self) -> None:
        """Check the constraints between fields. The model repeats this check, because fields change one at a time.

        Raises:
            ValueError: If two fields conflict.
        """
        if self.hidden_size % self.num_attention_heads != 0:
            raise ValueError(
                f"hidden_size must be a multiple of num_attention_heads={self.num_attention_heads}, "
                f"got {self.hidden_size}"
            )
        if self.use_bilstm and self.hidden_size % 2 != 0:
            raise ValueError(f"hidden_size must be even when use_bilstm=True, got {self.hidden_size}")
        if self.ctc_num_marks >= self.ctc_vocab_size:
            raise ValueError(
                f"ctc_num_marks must be less than ctc_vocab_size={self.ctc_vocab_size}, got {self.ctc_num_marks}"
            )
        for name in _TOKEN_ID_FIELDS:
            token_id = getattr(self, name)
            if token_id >= self.vocab_size:
                raise ValueError(f"{name} must be less than vocab_size={self.vocab_size}, got {token_id}")

    def get_text_config(self, decoder: bool | None = None, encoder: bool | None = None) -> "NetraConfig":
        """Return this configuration, since only the decoder handles text. The inherited method makes a deep copy,
        three times in each call of `generate()`."""
        return self

    def to_dict(self) -> dict[str, Any]:
        # peft has no hook for custom models, but calls this just before it looks up the default `target_modules`.
        _register_lora_target_modules(self.model_type)
        return super().to_dict()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the configuration from a directory, a Hub id or a bundled checkpoint, such as `"netra/ocr-1"`."""
        return super().from_pretrained(resolve_bundled_name(pretrained_model_name_or_path), *args, **kwargs)

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> "NetraConfig":
        """Create the configuration of a bundled model.

        Args:
            name: `"ocr-1"` or `"ocr-1-mini"`.
            **overrides: Fields that replace the preset's.

        Returns:
            A new configuration.

        Raises:
            ValueError: If there is no such preset, or an override is invalid.
        """
        if name not in PRESETS:
            raise ValueError(f"Unknown preset {name!r}; expected one of {', '.join(PRESETS)}")
        return cls(**(PRESETS[name] | overrides))
