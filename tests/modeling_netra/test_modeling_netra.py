"""The Transformers model, with the bundled weights."""

import pytest
import torch
from model_inputs import GENERATION_OPTIONS, IMAGES, LONG_TEXTS, OVERLONG_TEXT, TEXTS, generate_texts
from PIL import Image
from rendering import ENGLISH, KHMER, render_line
from transformers import AutoConfig, AutoModel, AutoProcessor

import netra_ocr
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.modeling_netra import NetraConfig, NetraForTextRecognition
from netra_ocr.modeling_netra.modeling_netra import NetraColumnSqueezeExcitation

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["ocr-1", "ocr-1-mini"])
def test_bundled_model_is_accurate_and_has_trained_blockwise_head(name):
    checkpoint_directory = netra_ocr.checkpoint_path(name)
    model = AutoModel.from_pretrained(checkpoint_directory)
    processor = AutoProcessor.from_pretrained(checkpoint_directory)
    texts = KHMER + ENGLISH
    inputs = processor(images=[render_line(text, size=28) for text in texts], return_tensors="pt")

    greedy_ids = model.generate(**inputs)
    blockwise_output = model.generate(**inputs, blockwise=True, return_dict_in_generate=True)

    assert compute_cer(processor.batch_decode(greedy_ids, skip_special_tokens=True), texts) < 1
    assert torch.equal(blockwise_output.sequences, greedy_ids)
    assert blockwise_output.tokens_per_pass.mean() > 2.7
    generated_counts = (greedy_ids != model.config.pad_token_id).sum(dim=1) - 1
    assert torch.equal(blockwise_output.accepted.sum(dim=1), generated_counts)
    assert model.dtype == torch.float32


def test_full_size_model_has_19_2_million_parameters():
    bundled_config = AutoConfig.from_pretrained(netra_ocr.checkpoint_path("ocr-1"))
    with torch.device("meta"):
        bundled_count = NetraForTextRecognition(bundled_config).num_parameters()
        preset_count = NetraForTextRecognition(NetraConfig.from_preset("ocr-1")).num_parameters()
    assert bundled_count == preset_count
    assert bundled_count == pytest.approx(19.2e6, rel=0.03)


@pytest.mark.parametrize("options", GENERATION_OPTIONS, ids=str)
def test_generate_infers_padding_when_chunk_mask_is_omitted(model, processor, options):
    inputs = processor(images=[*IMAGES, Image.new("L", (200, 40), 255)], return_tensors="pt")
    expected = model.generate(**inputs, **options)
    assert torch.equal(model.generate(inputs["pixel_values"], **options), expected)


@pytest.mark.parametrize("options", GENERATION_OPTIONS, ids=str)
def test_generate_matches_single_lines_when_batched_with_long_line(model, processor, options):
    long_image = render_line(" ".join(KHMER[2:9]))
    assert long_image.width > 3000
    single_texts = [generate_texts(model, processor, image, **options)[0] for image in IMAGES]
    batched_texts = generate_texts(model, processor, [*IMAGES, long_image], **options)
    assert batched_texts[:-1] == single_texts == TEXTS


@pytest.mark.parametrize("options", [{}, {"num_beams": 3}], ids=str)
def test_generate_gives_same_text_when_cache_is_disabled(model, processor, options):
    expected = generate_texts(model, processor, IMAGES, **options)
    assert generate_texts(model, processor, IMAGES, use_cache=False, **options) == expected


@pytest.mark.parametrize("name", ["khmer-2-7", "khmer-4-10", "english"])
def test_generate_recognizes_200_characters(model, processor, name):
    text = LONG_TEXTS[name]
    assert len(text) >= 200
    assert compute_cer(generate_texts(model, processor, render_line(text)), [text]) < 2


def test_generate_raises_when_line_exceeds_max_chunks(model, processor):
    with pytest.raises(ValueError, match="exceeds max_chunks=128"):
        generate_texts(model, processor, render_line(OVERLONG_TEXT))


def test_save_pretrained_preserves_weights_and_text(model, processor, tmp_path):
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    loaded_model = AutoModel.from_pretrained(tmp_path)
    loaded_weights = loaded_model.state_dict()
    assert all(torch.equal(weight, loaded_weights[name]) for name, weight in model.state_dict().items())
    assert generate_texts(loaded_model, AutoProcessor.from_pretrained(tmp_path), IMAGES) == TEXTS


def test_forward_loss_is_low_only_when_labels_match_images(model, processor):
    matched_loss = model(**processor(IMAGES, TEXTS, return_tensors="pt")).loss
    mismatched_loss = model(**processor(IMAGES, TEXTS[::-1], return_tensors="pt")).loss
    assert matched_loss < 0.2
    assert mismatched_loss > 2


def test_processor_raises_when_image_and_text_counts_differ(processor):
    with pytest.raises(ValueError, match="5 images.* 1 texts"):
        processor(IMAGES, ["ក"])


def test_squeeze_excitation_gates_each_column_independently():
    layer = NetraColumnSqueezeExcitation(32, 16)
    features = torch.rand(1, 32, 6, 25)
    assert torch.allclose(layer(features)[..., :10], layer(features[..., :10]), atol=1e-6)
