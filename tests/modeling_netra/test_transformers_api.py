"""The conventions of Transformers and peft that a user expects of any model."""

import copy
import socket

import pytest
import torch
from isolated_python import recognize_with_remote_code, run_python
from model_inputs import IMAGES, TEXTS, generate_texts
from peft import LoraConfig, PeftModel, get_peft_model
from rendering import ROOT
from torch.nn import functional
from transformers import AutoModel, Seq2SeqTrainer, Seq2SeqTrainingArguments, pipeline

import netra_ocr
from netra_ocr.errors import ModelNotFoundError
from netra_ocr.modeling_netra import NetraConfig, NetraForTextRecognition
from netra_ocr.processing.image_processing_netra import NetraImageProcessor
from netra_ocr.processing.processing_netra import NetraProcessor
from netra_ocr.remote_code import collect_remote_code
from netra_ocr.tokenization.tokenization_netra import NetraTokenizer
from netra_ocr.training.collator import LineCollator

pytestmark = pytest.mark.slow

SHORT_IMAGES = [IMAGES[1], IMAGES[4], IMAGES[3]]
SHORT_TEXTS = [TEXTS[1], TEXTS[4], TEXTS[3]]
OUTPUT_FLAGS = {"output_attentions": True, "output_hidden_states": True}


@pytest.fixture(scope="module")
def batch(processor):
    return processor(SHORT_IMAGES, SHORT_TEXTS, return_tensors="pt")


@pytest.fixture
def model_copy(model):
    return copy.deepcopy(model)


def build_trainer(model, processor, output_directory, **arguments):
    # The labels do not match the images, so the CTC loss is large.
    rows = [{"image": image, "text": text} for image, text in zip(SHORT_IMAGES[:2], ["12", "ab"], strict=True)]
    args = Seq2SeqTrainingArguments(
        output_directory, max_steps=1, remove_unused_columns=False, use_cpu=True, save_strategy="no", **arguments
    )
    return Seq2SeqTrainer(model, args, LineCollator(processor), rows, rows, processing_class=processor)


def test_forward_returns_attentions_and_hidden_states(model, batch):
    default_output = model(**batch)
    output = model(**batch, **OUTPUT_FLAGS)
    assert list(default_output) == ["loss", "logits", "ctc_logits"]
    torch.testing.assert_close(output.logits, default_output.logits, atol=1e-3, rtol=1e-4)

    config = model.config
    batch_size, token_count = batch["labels"].shape
    frame_count = output.ctc_logits.shape[1]
    heads = config.num_attention_heads
    expected_shapes = {
        "encoder_hidden_states": (config.encoder_layers + 2) * [(batch_size, frame_count, config.hidden_size)],
        "decoder_hidden_states": (config.decoder_layers + 1) * [(batch_size, token_count, config.hidden_size)],
        "encoder_attentions": config.encoder_layers * [(batch_size, heads, frame_count, frame_count)],
        "decoder_attentions": config.decoder_layers * [(batch_size, heads, token_count, token_count)],
        "cross_attentions": config.decoder_layers * [(batch_size, heads, token_count, frame_count)],
    }
    assert {name: [tensor.shape for tensor in output[name]] for name in expected_shapes} == expected_shapes
    assert torch.equal(model.decoder.compute_logits(output.decoder_hidden_states[-1]), output.logits)

    frame_mask = batch["chunk_mask"].repeat_interleave(25, dim=1).float()
    assert not frame_mask.all()
    torch.testing.assert_close(output.encoder_attentions[0].sum(dim=-1).mean(dim=1), frame_mask)
    assert not output.encoder_attentions[0][:, :, :25, 25:].any()
    assert not output.decoder_attentions[0].triu(diagonal=1).any()
    assert not (output.cross_attentions[0] * (1 - frame_mask[:, None, None])).any()


def test_forward_reads_output_flags_from_config(mini_checkpoint, batch):
    model = AutoModel.from_pretrained(mini_checkpoint, attn_implementation="eager", **OUTPUT_FLAGS)
    assert {"encoder_attentions", "cross_attentions", "decoder_hidden_states"} <= set(model(**batch))
    assert "cross_attentions" not in model(**batch, output_attentions=False)


@pytest.mark.parametrize("num_beams", [1, 3])
def test_generate_returns_attentions_and_hidden_states(model, processor, num_beams):
    inputs = processor(SHORT_IMAGES[:2], return_tensors="pt")
    output = model.generate(**inputs, **OUTPUT_FLAGS, num_beams=num_beams, return_dict_in_generate=True)
    assert torch.equal(output.sequences, model.generate(**inputs, num_beams=num_beams))
    assert len(output.encoder_attentions) == model.config.encoder_layers
    assert len(output.encoder_hidden_states) == model.config.encoder_layers + 2
    assert len(output.cross_attentions) == len(output.decoder_hidden_states) >= output.sequences.shape[1] - 1
    for step, attentions in enumerate(output.decoder_attentions):
        assert attentions[-1].shape == (2 * num_beams, model.config.num_attention_heads, 1, step + 1)


def test_pipeline_accepts_model_and_processor_objects(model, processor, tmp_path):
    recognizer = pipeline("text-recognition", model=model, processor=processor)
    assert [result["text"] for result in recognizer(SHORT_IMAGES, batch_size=2)] == SHORT_TEXTS
    recognizer.save_pretrained(tmp_path)
    assert pipeline("text-recognition", model=tmp_path)(SHORT_IMAGES[0])["text"] == SHORT_TEXTS[0]


def test_trainer_keeps_ctc_loss_when_label_smoothing_is_set(model_copy, processor, tmp_path):
    trainer = build_trainer(model_copy.train(), processor, tmp_path, label_smoothing_factor=0.1)
    inputs = trainer.data_collator(trainer.train_dataset)
    parameters = [model_copy.encoder.ctc_head.weight, model_copy.encoder.norm.weight, model_copy.decoder.norm.weight]

    torch.manual_seed(0)
    output = model_copy(**inputs)
    logits = output.logits.flatten(0, 1)
    labels = inputs["labels"].flatten()
    ctc_loss = output.loss - functional.cross_entropy(logits, labels)
    expected_loss = functional.cross_entropy(logits, labels, label_smoothing=0.1) + ctc_loss
    assert ctc_loss > 1

    torch.manual_seed(0)
    loss = trainer.compute_loss(model_copy, dict(inputs))
    torch.testing.assert_close(loss, expected_loss, atol=0, rtol=1e-3)
    expected_gradients = torch.autograd.grad(expected_loss, parameters)
    torch.testing.assert_close(torch.autograd.grad(loss, parameters), expected_gradients, atol=1e-3, rtol=1e-3)


def test_trainer_trains_and_predicts_with_smoothing_and_checkpointing(model, model_copy, processor, tmp_path):
    arguments = {"label_smoothing_factor": 0.1, "activation_checkpointing": True, "predict_with_generate": True}
    trainer = build_trainer(model_copy, processor, tmp_path, **arguments)
    trainer.train()
    assert not torch.equal(model_copy.encoder.ctc_head.weight, model.encoder.ctc_head.weight)
    prediction = trainer.predict(trainer.eval_dataset, max_length=12)
    assert len(prediction.predictions) == 2
    assert prediction.metrics["test_loss"] > 0


def test_processor_truncates_and_pads_labels_to_max_length(processor):
    a, b, c, eos = processor.tokenizer("abc")["input_ids"]
    texts = ["abcdef", "a"]
    assert processor(text=texts, truncation=True, max_length=4)["labels"].tolist() == [
        [a, b, c, eos],
        [a, eos, -100, -100],
    ]
    assert processor(text="a", padding="max_length", max_length=3)["labels"].tolist() == [[a, eos, -100]]
    assert processor(text=texts, truncation=True)["labels"].shape == (2, 7)
    assert processor(text=texts, truncation=False)["labels"].shape == (2, 7)
    with pytest.raises(ValueError, match="padding='max_length' is not supported with max_length=None"):
        processor(text=texts, padding="max_length")


@pytest.mark.parametrize("pad_to_multiple_of", [None, 64])
def test_resize_token_embeddings_adds_trainable_tokens(model, model_copy, processor, tmp_path, pad_to_multiple_of):
    processor = copy.deepcopy(processor)
    new_token_id = len(processor.tokenizer)
    assert processor.tokenizer.add_tokens(["☃"]) == 1
    model_copy.resize_token_embeddings(len(processor.tokenizer), pad_to_multiple_of)
    model_copy.save_pretrained(tmp_path)
    resized_model = AutoModel.from_pretrained(tmp_path)
    assert torch.equal(resized_model.decoder.spellings[:new_token_id], model.decoder.spellings)
    assert generate_texts(resized_model, processor, SHORT_IMAGES, blockwise=True) == SHORT_TEXTS
    recognizer = pipeline("text-recognition", model=resized_model, processor=processor)
    for decoder in ("joint", "greedy"):
        assert recognizer(SHORT_IMAGES[0], decoder=decoder)["text"] == SHORT_TEXTS[0]

    resized_model(**processor(SHORT_IMAGES[1], "2☃20", return_tensors="pt")).loss.backward()
    assert resized_model.get_input_embeddings().weight.grad[new_token_id].any()
    assert resized_model.get_output_embeddings().bias.grad[new_token_id] < 0


def run_training_step(model, batch):
    """Return the gradients, the buffers, and the number of bytes that autograd saved."""
    saved_sizes = []

    def record_size(tensor):
        saved_sizes.append(tensor.nbytes)
        return tensor

    torch.manual_seed(0)
    with torch.autograd.graph.saved_tensors_hooks(record_size, lambda tensor: tensor):
        loss = model.train()(**batch).loss
    loss.backward()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    return gradients, dict(model.named_buffers()), sum(saved_sizes)


@pytest.mark.parametrize("image_encoder", ["se", "resnet"])
@pytest.mark.parametrize("use_reentrant", [False, True])
def test_gradient_checkpointing_preserves_gradients_and_statistics(model, batch, image_encoder, use_reentrant):
    reference_model = NetraForTextRecognition(
        NetraConfig.from_preset("ocr-1-mini", image_encoder=image_encoder, ctc_vocab_size=model.config.ctc_vocab_size)
    )
    reference_model.decoder.spellings.copy_(model.decoder.spellings)
    checkpointed_model = copy.deepcopy(reference_model)
    checkpointed_model.activation_checkpointing_enable({"use_reentrant": use_reentrant})
    expected_gradients, expected_buffers, reference_size = run_training_step(reference_model, batch)
    gradients, buffers, saved_size = run_training_step(checkpointed_model, batch)
    torch.testing.assert_close(gradients, expected_gradients)
    torch.testing.assert_close(buffers, expected_buffers)
    assert buffers["encoder.chunks.convolutions.0.norm.num_batches_tracked"] == 1
    assert saved_size < 0.7 * reference_size


@pytest.mark.parametrize("task_type", [None, "SEQ_2_SEQ_LM"])
def test_peft_adapter_holds_all_changes_when_target_modules_is_omitted(model, processor, batch, tmp_path, task_type):
    peft_model = get_peft_model(copy.deepcopy(model), LoraConfig(task_type=task_type))
    build_trainer(peft_model, processor, tmp_path, learning_rate=1e-2, activation_checkpointing=True).train()
    peft_model.save_pretrained(tmp_path)
    loaded_model = PeftModel.from_pretrained(copy.deepcopy(model), tmp_path)
    trained_logits = peft_model.eval()(**batch).logits
    assert not torch.allclose(trained_logits, model(**batch).logits, atol=1e-2)
    torch.testing.assert_close(loaded_model(**batch).logits, trained_logits)
    torch.testing.assert_close(peft_model.unload().state_dict(), model.state_dict(), atol=0, rtol=0)


def test_save_pretrained_writes_complete_remote_code(model_copy, processor, tmp_path):
    checkpoint_directory = tmp_path / "saved"
    del model_copy.config.custom_pipelines
    model_copy.save_pretrained(checkpoint_directory)
    processor.save_pretrained(checkpoint_directory)
    assert {path.name for path in checkpoint_directory.glob("*.py")} == set(collect_remote_code())
    assert "netra-text-recognition" in (checkpoint_directory / "README.md").read_text("utf-8")
    output = recognize_with_remote_code(checkpoint_directory, ROOT / "examples/khmer.png", tmp_path / "cache")
    assert output == 2 * (ROOT / "examples/khmer.txt").read_text("utf-8")

    code = """
from transformers import AutoModel, AutoProcessor
AutoModel.from_pretrained("saved", trust_remote_code=True).save_pretrained("copy")
AutoProcessor.from_pretrained("saved", trust_remote_code=True).save_pretrained("copy")
"""
    run_python(code, tmp_path, ["netra_ocr"], HF_HOME=str(tmp_path / "second-cache"), HF_HUB_OFFLINE="1")
    assert {path.name for path in (tmp_path / "copy").glob("*.py")} == set(collect_remote_code())


def test_save_pretrained_keeps_existing_model_card(model, tmp_path):
    (tmp_path / "README.md").write_text("My model")
    model.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "My model"


@pytest.mark.parametrize("name", ["ocr-1", "ocr-1-mini"])
def test_model_card_names_no_removed_task(name):
    assert "image-to-text" not in (netra_ocr.checkpoint_path(name) / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "loader_class", [NetraConfig, NetraForTextRecognition, NetraProcessor, NetraImageProcessor, NetraTokenizer]
)
def test_from_pretrained_finds_bundled_checkpoint_without_network(loader_class, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for owner, function_name in [(socket, "getaddrinfo"), (socket.socket, "connect")]:
        monkeypatch.setattr(owner, function_name, lambda *_, **__: pytest.fail("from_pretrained used the network"))
    assert isinstance(loader_class.from_pretrained("netra/ocr-1"), loader_class)
    with pytest.raises(ModelNotFoundError, match="'netra/ocr-9' is not a bundled checkpoint"):
        loader_class.from_pretrained("netra/ocr-9")


def test_from_pretrained_prefers_local_directory_to_bundled_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NetraConfig(block_size=7).save_pretrained("netra/ocr-1")
    assert NetraConfig.from_pretrained("netra/ocr-1").block_size == 7
