"""Batched blockwise parallel decoding (Stern et al. 2018), as a custom generation function for `generate()`."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import (
    DynamicCache,
    EncoderDecoderCache,
    EosTokenCriteria,
    GenerationConfig,
    LogitsProcessorList,
    MaxLengthCriteria,
    StoppingCriteriaList,
)
from transformers.generation import GenerationMode
from transformers.utils import ModelOutput

__all__ = ["BlockwiseOutput", "generate_blockwise"]

_UNSUPPORTED_FLAGS = ("do_sample", "output_scores", "output_logits", "output_attentions", "output_hidden_states")


@dataclass
class BlockwiseOutput(ModelOutput):
    """The output of `generate(blockwise=True, return_dict_in_generate=True)`.

    Args:
        sequences: `[batch, length]`, the same tokens as greedy decoding gives.
        accepted: `[batch, passes]`, the number of tokens that each forward pass added to each row. It is 0 once the
            row has finished.
        tokens_per_pass: `[batch]`, each row's mean of `accepted` over the passes before it finished.
    """

    sequences: Tensor
    accepted: Tensor | None = None
    tokens_per_pass: Tensor | None = None


class _Sequence:
    """The tokens of one row of the batch."""

    def __init__(self, token_ids: list[int], eos_token_ids: set[int], max_length: int) -> None:
        self.token_ids = token_ids
        self.is_finished = False
        self.accepted_counts: list[int] = []
        self._eos_token_ids = eos_token_ids
        self._max_length = max_length

    def extend(self, token_ids: list[int]) -> None:
        """Append the result of one forward pass, up to the first EOS token or the maximum length."""
        previous_length = len(self.token_ids)
        for token_id in token_ids:
            if self.is_finished:
                break
            self.token_ids.append(token_id)
            self.is_finished = token_id in self._eos_token_ids or len(self.token_ids) >= self._max_length
        self.accepted_counts.append(len(self.token_ids) - previous_length)


def generate_blockwise(
    model: Any,
    input_ids: Tensor,
    logits_processor: LogitsProcessorList,
    stopping_criteria: StoppingCriteriaList,
    generation_config: GenerationConfig,
    **model_kwargs: Any,
) -> Tensor | BlockwiseOutput:
    """Generate the tokens of greedy decoding, verifying several draft tokens in each forward pass.

    The input of a pass is a row's last token and the blockwise head's draft tokens. The row accepts the longest prefix
    of the draft that matches the decoder's own predictions, and the decoder's next prediction. Rejected draft tokens
    stay in the cache, masked.
    """
    _validate_generation_options(generation_config, logits_processor, stopping_criteria, model_kwargs)
    encoder_outputs = model_kwargs["encoder_outputs"]
    head_key_values = model.blockwise_head.cross_attention.project_key_values(encoder_outputs.last_hidden_state)
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    eos_token_ids = _get_eos_token_ids(stopping_criteria)
    sequences = [_Sequence(row, eos_token_ids, generation_config.max_length) for row in input_ids.tolist()]
    row_indices = torch.arange(len(input_ids), device=input_ids.device)
    attention_mask = torch.ones_like(input_ids)
    draft_tokens = input_ids[:, :0]

    while True:
        # 1. Verify: predict the token after the last accepted token, and after each draft token.
        draft_length = draft_tokens.shape[1]
        hidden_states = model.decode(input_ids, encoder_outputs, attention_mask, cache)[:, -1 - draft_length :]
        predicted_tokens = model.decoder.compute_logits(hidden_states).argmax(dim=-1)
        match_counts = (predicted_tokens[:, :-1] == draft_tokens).cumprod(dim=1).sum(dim=1)

        # 2. Accept the matching draft tokens and the prediction that follows them.
        for sequence, token_ids, count in zip(sequences, predicted_tokens.tolist(), match_counts.tolist(), strict=True):
            sequence.extend(token_ids[: count + 1])
        if all(sequence.is_finished for sequence in sequences):
            break
        if draft_length > 0:
            draft_indices = torch.arange(draft_length, device=attention_mask.device)
            attention_mask[:, -draft_length:] = draft_indices < match_counts[:, None]

        # 3. Draft the next block.
        last_tokens = predicted_tokens[row_indices, match_counts].unsqueeze(1)
        last_states = hidden_states[row_indices, match_counts].unsqueeze(1)
        positions = attention_mask.sum(dim=1, keepdim=True)
        token_embeddings = model.decoder.embed_tokens(last_tokens)
        draft_states = model.blockwise_head(
            last_states, token_embeddings, positions, encoder_outputs.cluster_counts, head_key_values
        )
        draft_tokens = model.decoder.compute_logits(draft_states[:, 0]).argmax(dim=-1)
        input_ids = torch.cat([last_tokens, draft_tokens], dim=1)
        attention_mask = functional.pad(attention_mask, (0, input_ids.shape[1]), value=1)

    output_ids = input_ids.new_tensor(_pad_sequences(sequences, generation_config.pad_token_id))
    if not generation_config.return_dict_in_generate:
        return output_ids
    accepted_counts = input_ids.new_tensor([sequence.accepted_counts for sequence in sequences])
    pass_counts = accepted_counts.count_nonzero(dim=1)
    return BlockwiseOutput(output_ids, accepted_counts, accepted_counts.sum(dim=1) / pass_counts)


def _get_eos_token_ids(stopping_criteria: StoppingCriteriaList) -> set[int]:
    eos_token_ids: set[int] = set()
    for criterion in stopping_criteria:
        if isinstance(criterion, EosTokenCriteria):
            eos_token_ids.update(int(token_id) for token_id in criterion.eos_token_id)
    return eos_token_ids


def _pad_sequences(sequences: list[_Sequence], pad_token_id: int) -> list[list[int]]:
    max_length = max(len(sequence.token_ids) for sequence in sequences)
    return [sequence.token_ids + [pad_token_id] * (max_length - len(sequence.token_ids)) for sequence in sequences]


def _validate_generation_options(
    config: GenerationConfig,
    logits_processor: LogitsProcessorList,
    stopping_criteria: StoppingCriteriaList,
    model_kwargs: dict[str, Any],
) -> None:
    """Raise `ValueError` for any option that asks for more than plain greedy decoding with a dynamic cache."""
    unsupported = [f"{name}={getattr(config, name)!r}" for name in _UNSUPPORTED_FLAGS if getattr(config, name)]
    if config.num_beams is not None and config.num_beams > 1:
        unsupported.append(f"num_beams={config.num_beams}")
    generation_mode = config.get_generation_mode()
    if generation_mode != GenerationMode.GREEDY_SEARCH:
        unsupported.append(f"the generation mode {generation_mode.value!r}")
    if not config.use_cache:
        unsupported.append(f"use_cache={config.use_cache!r}")
    if config.cache_implementation not in {None, "dynamic"}:
        unsupported.append(f"cache_implementation={config.cache_implementation!r}")
    if model_kwargs.get("decoder_attention_mask") is not None:
        unsupported.append("decoder_attention_mask")
    unsupported.extend(type(processor).__name__ for processor in logits_processor)
    for criterion in stopping_criteria:
        if not isinstance(criterion, MaxLengthCriteria | EosTokenCriteria):
            unsupported.append(type(criterion).__name__)
    if unsupported:
        raise ValueError(f"blockwise=True does not support {', '.join(unsupported)}")
