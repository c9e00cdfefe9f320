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

from .drafting_netra import decode_ctc_drafts, resume_ctc_draft

__all__ = ["BlockwiseOutput", "generate_blockwise"]

_UNSUPPORTED_FLAGS = ("do_sample", "output_scores", "output_logits", "output_attentions", "output_hidden_states")
# Bounds the cost of a rejected draft, which would otherwise make a long line with many mismatches quadratic.
_MAX_DRAFT_LENGTH = 128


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
    """The tokens of one row of the batch, and the draft that the next forward pass verifies."""

    def __init__(self, token_ids: list[int], ctc_draft: list[int], eos_token_ids: set[int], max_length: int) -> None:
        self.token_ids = token_ids
        self.is_finished = False
        self.accepted_counts: list[int] = []
        self._ctc_draft = ctc_draft
        self._eos_token_ids = eos_token_ids
        self._max_length = max_length
        # The CTC draft has no start token.
        self.draft = self._truncate_draft(ctc_draft[len(token_ids) - 1 :])

    def extend(self, token_ids: list[int]) -> None:
        """Append the result of one forward pass, up to the first EOS token or the maximum length."""
        previous_length = len(self.token_ids)
        for token_id in token_ids:
            if self.is_finished:
                break
            self.token_ids.append(token_id)
            self.is_finished = token_id in self._eos_token_ids or len(self.token_ids) >= self._max_length
        self.accepted_counts.append(len(self.token_ids) - previous_length)

    def update_draft(self, head_draft: list[int]) -> None:
        """Set `draft`, given the blockwise head's draft of the tokens after `token_ids`."""
        self.draft = self._truncate_draft(resume_ctc_draft(self._ctc_draft, len(self.token_ids) - 1, head_draft))

    def _truncate_draft(self, draft: list[int]) -> list[int]:
        # A pass adds one token more than it accepts.
        remaining_count = max(self._max_length - len(self.token_ids) - 1, 0)
        return draft[: min(remaining_count, _MAX_DRAFT_LENGTH)]


class _BatchDecoder:
    """The decoder and the blockwise head, with their caches for the unfinished rows of a batch."""

    def __init__(self, model: Any, encoder_outputs: Any) -> None:
        self._model = model
        self._encoder_outputs = encoder_outputs
        self._cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        cluster_counts = encoder_outputs.cluster_counts
        self._attention_mask = cluster_counts.new_zeros(len(cluster_counts), 0, dtype=torch.long)
        self._head_key_values: tuple[Tensor, ...] | None = None

    def verify_drafts(self, input_ids: Tensor, drafts: list[list[int]]) -> tuple[list[list[int]], Tensor]:
        """Run the decoder on `input_ids`, which are not in the cache yet, and on `drafts`.

        Returns:
            For each row, the longest prefix of its draft that matches the decoder's predictions, followed by the next
            prediction; and the hidden states from which those last tokens were predicted, `[batch, hidden_size]`.
        """
        # Padding is verified like any draft token, so it needs no mask.
        draft_tokens = input_ids.new_tensor(_pad_rows(drafts, self._model.config.pad_token_id))
        draft_length = draft_tokens.shape[1]
        input_ids = torch.cat([input_ids, draft_tokens], dim=1)
        attention_mask = functional.pad(self._attention_mask, (0, input_ids.shape[1]), value=1)
        hidden_states = self._model.decode(input_ids, self._encoder_outputs, attention_mask, self._cache)
        hidden_states = hidden_states[:, -1 - draft_length :]
        predicted_tokens = self._model.decoder.compute_logits(hidden_states).argmax(dim=-1)
        match_counts = (predicted_tokens[:, :-1] == draft_tokens).cumprod(dim=1).sum(dim=1)

        # Rejected draft tokens are masked, and leave the cache where every row has rejected them.
        draft_start = attention_mask.shape[1] - draft_length
        attention_mask[:, draft_start:] = torch.arange(draft_length, device=input_ids.device) < match_counts[:, None]
        counts = match_counts.tolist()
        self._attention_mask = attention_mask[:, : draft_start + max(counts)]
        self._cache.crop(max(counts) - draft_length)

        accepted_tokens = [row[: count + 1] for row, count in zip(predicted_tokens.tolist(), counts, strict=True)]
        return accepted_tokens, hidden_states[range(len(counts)), counts]

    def propose_drafts(self, hidden_states: Tensor, last_tokens: Tensor) -> list[list[int]]:
        """Return the blockwise head's drafts after `last_tokens`, `[batch, 1]`, which `hidden_states` predicted."""
        head = self._model.blockwise_head
        decoder = self._model.decoder
        if self._head_key_values is None:
            self._head_key_values = head.cross_attention.project_key_values(self._encoder_outputs.last_hidden_state)
        draft_states = head(
            hidden_states.unsqueeze(1),
            decoder.embed_tokens(last_tokens),
            self._attention_mask.sum(dim=1, keepdim=True),
            self._encoder_outputs.cluster_counts,
            self._head_key_values,
        )
        return decoder.compute_logits(draft_states[:, 0]).argmax(dim=-1).tolist()

    def select_rows(self, row_indices: list[int]) -> None:
        """Drop all other rows of the batch."""
        indices = self._attention_mask.new_tensor(row_indices)
        self._attention_mask = self._attention_mask[indices]
        self._cache.batch_select_indices(indices)
        self._encoder_outputs = type(self._encoder_outputs)(
            last_hidden_state=self._encoder_outputs.last_hidden_state[indices],
            cluster_counts=self._encoder_outputs.cluster_counts[indices],
        )
        if self._head_key_values is not None:
            self._head_key_values = tuple(tensor[indices] for tensor in self._head_key_values)


def generate_blockwise(
    model: Any,
    input_ids: Tensor,
    logits_processor: LogitsProcessorList,
    stopping_criteria: StoppingCriteriaList,
    generation_config: GenerationConfig,
    **model_kwargs: Any,
) -> Tensor | BlockwiseOutput:
    """Generate the tokens of greedy decoding, verifying a draft of many tokens in each forward pass.

    The first draft is the CTC head's text. After a mismatch, the blockwise head proposes the next tokens, which show
    where to resume that draft.
    """
    _validate_generation_options(generation_config, logits_processor, stopping_criteria, model_kwargs)
    encoder_outputs = model_kwargs["encoder_outputs"]
    eos_token_ids = _get_eos_token_ids(stopping_criteria)
    ctc_drafts = decode_ctc_drafts(
        encoder_outputs.ctc_logits, encoder_outputs.frame_mask, model.decoder.spellings, model.config.ctc_num_marks
    )
    sequences = [
        _Sequence(token_ids, [*ctc_draft, model.config.eos_token_id], eos_token_ids, generation_config.max_length)
        for token_ids, ctc_draft in zip(input_ids.tolist(), ctc_drafts, strict=True)
    ]
    _complete_sequences(_BatchDecoder(model, encoder_outputs), sequences, input_ids)
    return _build_output(sequences, generation_config, input_ids.device)


def _complete_sequences(decoder: _BatchDecoder, sequences: list[_Sequence], input_ids: Tensor) -> None:
    """Extend `sequences`, whose tokens so far are `input_ids`, until all have finished."""
    while True:
        # 1. Verify the drafts, and accept the tokens that greedy decoding would choose.
        accepted_tokens, hidden_states = decoder.verify_drafts(input_ids, [sequence.draft for sequence in sequences])
        for sequence, token_ids in zip(sequences, accepted_tokens, strict=True):
            sequence.extend(token_ids)

        # 2. Drop the finished rows.
        row_indices = [index for index, sequence in enumerate(sequences) if not sequence.is_finished]
        if not row_indices:
            return
        if len(row_indices) < len(sequences):
            sequences = [sequences[index] for index in row_indices]
            hidden_states = hidden_states[row_indices]
            decoder.select_rows(row_indices)

        # 3. Draft the rest of each line.
        input_ids = input_ids.new_tensor([sequence.token_ids[-1:] for sequence in sequences])
        for sequence, head_draft in zip(sequences, decoder.propose_drafts(hidden_states, input_ids), strict=True):
            sequence.update_draft(head_draft)


@torch.inference_mode(False)
def _build_output(
    sequences: list[_Sequence], config: GenerationConfig, device: torch.device
) -> Tensor | BlockwiseOutput:
    """The tensors are created outside inference mode, so that the caller can modify them and train on them."""
    token_ids = _pad_rows([sequence.token_ids for sequence in sequences], config.pad_token_id)
    output_ids = torch.tensor(token_ids, device=device)
    if not config.return_dict_in_generate:
        return output_ids
    accepted_counts = output_ids.new_tensor(_pad_rows([sequence.accepted_counts for sequence in sequences], 0))
    pass_counts = accepted_counts.count_nonzero(dim=1)
    return BlockwiseOutput(output_ids, accepted_counts, accepted_counts.sum(dim=1) / pass_counts)


def _get_eos_token_ids(stopping_criteria: StoppingCriteriaList) -> set[int]:
    eos_token_ids: set[int] = set()
    for criterion in stopping_criteria:
        if isinstance(criterion, EosTokenCriteria):
            eos_token_ids.update(int(token_id) for token_id in criterion.eos_token_id)
    return eos_token_ids


def _pad_rows(rows: list[list[int]], padding_value: int) -> list[list[int]]:
    max_length = max(map(len, rows))
    return [row + [padding_value] * (max_length - len(row)) for row in rows]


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
