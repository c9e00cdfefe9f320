"""Every size of the network. The defaults are the 19.2M-parameter model."""

from typing import Any, Literal

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

__all__ = ["PRESETS", "NetraConfig"]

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


@strict
class NetraConfig(PreTrainedConfig):
    """Configuration of `NetraForTextRecognition`.

    Args:
        conv_channels: Output channels of the seven convolutions.
        image_encoder: `"se"` is ours. `"vgg"` has no squeeze-and-excitation, and `"resnet"` has shortcuts in its place.
        use_bilstm: Whether the columns of a line see each other across chunks.
        se_reduction: How much narrower a squeeze-and-excitation block is inside than outside.
        max_chunks: The longest line, in chunks.
        ctc_vocab_size: CTC classes: the blank, `ctc_num_marks` marks, and then units that begin a cluster.
        max_token_units: The most CTC units in one token.
        block_size: Tokens that the blockwise head proposes.
        ngram_slots: The size of the table of n-grams that joint decoding consults. It is counted, not trained.
        ctc_loss_weight: Weight of the CTC loss beside the decoder's cross-entropy.
        token_dropout: In training, the share of decoder inputs that are hidden, so that it relies on the image.
        count_noise: In training, the chance per column of a miscount, so that the decoder learns to recover from one.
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

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> "NetraConfig":
        """The configuration of `"ocr-1"` or `"ocr-1-mini"`."""
        if name not in PRESETS:
            raise ValueError(f"Unknown preset {name!r}; choose from {', '.join(PRESETS)}")
        return cls(**{**PRESETS[name], **overrides})
