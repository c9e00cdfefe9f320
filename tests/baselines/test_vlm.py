"""Each preset, on a tiny randomly initialized model of its architecture."""

from dataclasses import replace

import pytest
import torch
import transformers
from rendering import encode_image, render_line
from safetensors.torch import load_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from netra_ocr.baselines import load_baseline, vlm
from netra_ocr.baselines.lora import _build_training_example, train_adapter
from netra_ocr.data import LabeledSample
from netra_ocr.document import PageSource

pytestmark = pytest.mark.slow

SPECIAL_TOKENS = [
    "<eos>",
    "<image>",
    "<|image_pad|>",
    "<|video_pad|>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|im_end|>",
    "<end_of_utterance>",
    "<fake_token_around_image>",
    "<global-img>",
]
TINY_SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT_CONFIG = {
    **TINY_SIZES,
    "vocab_size": 300,
    "num_key_value_heads": 2,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": 0,
}


def build_tokenizer():
    tokens = [*SPECIAL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(SPECIAL_TOKENS)
    return transformers.TokenizersBackend(tokenizer_object=backend, eos_token="<eos>", pad_token="<eos>")


def build_qwen(monkeypatch):
    # The video processor needs torchvision and is never used, so None must pass the processor's type check.
    monkeypatch.setattr(transformers.Qwen2_5_VLProcessor, "check_argument_for_proper_class", lambda *_: None)
    chat_template = "<|vision_start|><|image_pad|><|vision_end|>{{ messages[0].content[1].text }}<|im_end|>"
    image_processor = transformers.Qwen2VLImageProcessorPil()
    processor = transformers.Qwen2_5_VLProcessor(image_processor, build_tokenizer(), None, chat_template)
    rope_parameters = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 1e4}
    config = transformers.Qwen2_5_VLConfig(
        text_config={**TEXT_CONFIG, "rope_parameters": rope_parameters},
        vision_config={"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32},
        image_token_id=2,
        video_token_id=3,
        vision_start_token_id=4,
        vision_end_token_id=5,
    )
    return config, processor


def build_deepseek(monkeypatch):
    sam_config = {
        "hidden_size": 8,
        "output_channels": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "global_attn_indexes": [],
        "downsample_channels": [8, 32],
    }
    text_config = {
        **TEXT_CONFIG,
        "n_routed_experts": 2,
        "num_experts_per_tok": 1,
        "moe_intermediate_size": 8,
        "mlp_layer_types": ["sparse"],
    }
    vision_config = {"sam_config": sam_config, "encoder_config": TEXT_CONFIG}
    config = transformers.DeepseekOcr2Config(text_config=text_config, vision_config=vision_config, image_token_id=1)
    processor = transformers.DeepseekOcr2Processor(transformers.DeepseekOcr2ImageProcessorPil(), build_tokenizer())
    return config, processor


def build_smolvlm(monkeypatch):
    image_processor = transformers.Idefics3ImageProcessorPil(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 64}
    )
    chat_template = "<image>{{ messages[0].content[1].text }}"
    processor = transformers.Idefics3Processor(image_processor, build_tokenizer(), 4, chat_template)
    vision_config = {**TINY_SIZES, "image_size": 64, "patch_size": 16}
    config = transformers.Idefics3Config(
        text_config=TEXT_CONFIG, vision_config=vision_config, image_token_id=1, pad_token_id=0
    )
    return config, processor


BUILDER_BY_PRESET = {"qwen2.5-vl-3b": build_qwen, "deepseek-ocr": build_deepseek, "smolvlm": build_smolvlm}


@pytest.mark.parametrize("preset_name", BUILDER_BY_PRESET)
def test_vlm_preset_trains_and_loads_adapter(preset_name, tmp_path, monkeypatch):
    config, processor = BUILDER_BY_PRESET[preset_name](monkeypatch)
    base_directory = tmp_path / "base"
    adapter_directory = tmp_path / "adapter"
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(base_directory)
    preset = replace(vlm.PRESETS[preset_name], repo_id=str(base_directory))
    monkeypatch.setitem(vlm.PRESETS, preset_name, preset)
    monkeypatch.setattr(transformers.AutoProcessor, "from_pretrained", lambda *_, **__: processor)
    monkeypatch.setattr(vlm, "_MAX_LINE_TOKENS", 4)

    sample = LabeledSample("a", encode_image(render_line("ក 7")), "ក 7")
    train_adapter(preset_name, [sample], adapter_directory, max_steps=3, batch_size=1)
    assert all("vision" not in key for key in load_file(adapter_directory / "adapter_model.safetensors"))

    base_engine = load_baseline(f"vlm:{preset_name}", is_page_level=False)
    tuned_engine = load_baseline(f"vlm:{adapter_directory}", is_page_level=False)
    example = _build_training_example(base_engine, sample)
    response_ids = example["labels"][example["labels"] >= 0]
    assert processor.tokenizer.decode(response_ids) == "ក 7" + (preset.eos_token or "<eos>")
    with torch.no_grad():
        assert tuned_engine.model(**example).loss < base_engine.model(**example).loss
    (text,) = tuned_engine.read([PageSource(sample.image, 0)])
    assert len(text) <= 4
