"""Blockwise parallel decoding in `generate()`."""

import random

import pytest
import torch
from model_inputs import IMAGES, TEXTS, generate_texts
from transformers import AutoModel, TextStreamer

from netra_ocr.modeling_netra import generation_netra
from netra_ocr.modeling_netra.modeling_netra import NetraEncoderOutput

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def encoder_outputs(model, processor):
    with torch.no_grad():
        return model.encoder(**processor(images=IMAGES, return_tensors="pt"))


def select_rows(encoder_outputs, row_indices):
    return NetraEncoderOutput(**{name: tensor[row_indices] for name, tensor in encoder_outputs.items()})


def sample_generation_options(rng, greedy_ids):
    """Return a random combination of the options that blockwise decoding supports."""
    options = rng.choice([{"max_length": rng.randint(5, 40)}, {"max_new_tokens": rng.randint(1, 40)}])
    if rng.random() < 0.3:
        options["decoder_input_ids"] = greedy_ids[:, :3].clone()
        options["decoder_input_ids"][0, 2] = rng.randrange(4, 200)
    if rng.random() < 0.3:
        options["eos_token_id"] = [3, rng.choice(greedy_ids[0, 1:].tolist())]
    if rng.random() < 0.3:
        options["pad_token_id"] = 0
    return options


@pytest.mark.parametrize("seed", range(40))
def test_blockwise_equals_greedy_for_any_ctc_draft_batch_and_options(model, encoder_outputs, monkeypatch, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    monkeypatch.setattr(generation_netra, "_MAX_DRAFT_LENGTH", rng.choice([3, 128, 128]))
    outputs = select_rows(encoder_outputs, rng.choices(range(len(IMAGES)), k=rng.randint(1, 4)))
    # Only the draft depends on the logits here. A corrupted frame inserts, deletes or substitutes a unit.
    is_corrupted = torch.rand(*outputs.cluster_counts.shape, 1) < rng.choice([0, 0.02, 0.1, 1])
    outputs.ctc_logits = torch.where(is_corrupted, torch.randn_like(outputs.ctc_logits), outputs.ctc_logits)
    options = sample_generation_options(rng, model.generate(encoder_outputs=outputs, max_new_tokens=3))

    expected = model.generate(encoder_outputs=outputs, **options)
    output = model.generate(encoder_outputs=outputs, **options, blockwise=True, return_dict_in_generate=True)

    assert torch.equal(output.sequences, expected)
    prompt_length = options["decoder_input_ids"].shape[1] if "decoder_input_ids" in options else 1
    assert output.accepted.sum(dim=1).max() == expected.shape[1] - prompt_length


def test_blockwise_needs_one_pass_when_ctc_text_is_correct(model, processor):
    output = model.generate(
        **processor(images=IMAGES, return_tensors="pt"), blockwise=True, return_dict_in_generate=True
    )
    assert processor.batch_decode(output.sequences, skip_special_tokens=True) == TEXTS
    assert output.accepted.count_nonzero(dim=1).median() == 1


@pytest.mark.parametrize("replacement", [[], [9], [9, 9, 9]], ids=["deletion", "substitution", "insertion"])
def test_blockwise_resumes_ctc_draft_after_mismatch(model, encoder_outputs, monkeypatch, replacement):
    outputs = select_rows(encoder_outputs, [3])
    token_ids = model.generate(encoder_outputs=outputs)[0, 1:-1].tolist()
    ctc_draft = token_ids[:5] + replacement + token_ids[6:]
    monkeypatch.setattr(generation_netra, "decode_ctc_drafts", lambda *_: [ctc_draft])
    output = model.generate(encoder_outputs=outputs, blockwise=True, return_dict_in_generate=True)
    assert output.accepted.tolist() == [[6, len(token_ids) - 5]]


def test_blockwise_returns_tensors_that_can_be_modified(model, encoder_outputs):
    output = model.generate(encoder_outputs=encoder_outputs, blockwise=True, return_dict_in_generate=True)
    assert not any(tensor.is_inference() for tensor in output.values())


@pytest.mark.parametrize("noise_scale", [0, 0.05, 5])
@pytest.mark.parametrize("max_length", [2, 7, 60])
def test_blockwise_equals_greedy_for_any_head_and_max_length(mini_checkpoint, processor, noise_scale, max_length):
    model = AutoModel.from_pretrained(mini_checkpoint)
    torch.manual_seed(0)
    for weight in model.blockwise_head.parameters():
        weight.data += noise_scale * torch.randn_like(weight)
    inputs = processor(images=IMAGES, return_tensors="pt")
    greedy_ids = model.generate(**inputs, max_length=max_length)
    assert torch.equal(model.generate(**inputs, max_length=max_length, blockwise=True), greedy_ids)


@pytest.mark.parametrize(
    ("options", "expected_name"),
    [
        ({"num_beams": 3}, "num_beams=3"),
        ({"do_sample": True}, "do_sample=True"),
        ({"use_cache": False}, "use_cache=False"),
        ({"suppress_tokens": [9]}, "SuppressTokens"),
        ({"repetition_penalty": 1.2}, "RepetitionPenalty"),
        ({"max_time": 5.0}, "MaxTime"),
        ({"output_scores": True, "return_dict_in_generate": True}, "output_scores=True"),
        ({"streamer": TextStreamer(None)}, "streamer="),
    ],
)
def test_blockwise_raises_when_option_is_unsupported(model, processor, options, expected_name):
    with pytest.raises(ValueError, match=f"blockwise=True does not support .*{expected_name}"):
        generate_texts(model, processor, IMAGES[1], blockwise=True, **options)
