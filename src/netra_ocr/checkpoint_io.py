"""Build a text recognition model for a vocabulary, and save it in the layout of a Hub repository."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig, PreTrainedModel

from netra_ocr.errors import ModelNotFoundError
from netra_ocr.modeling_netra.configuration_netra import NetraConfig
from netra_ocr.modeling_netra.modeling_netra import NetraForTextRecognition
from netra_ocr.processing.image_processing_netra import NetraImageProcessor
from netra_ocr.processing.processing_netra import NetraProcessor
from netra_ocr.remote_code import write_remote_code
from netra_ocr.tokenization.tokenization_netra import NetraTokenizer
from netra_ocr.tokenization.vocabulary import Vocabulary

__all__ = ["build_model", "build_processor", "load_vocabulary", "save_checkpoint", "save_weights"]

# More tokens than a line of `max_chunks` chunks can hold, so that `generate()` never truncates a line.
_MAX_GENERATION_LENGTH = 2048


def build_model(config: NetraConfig, vocabulary: Vocabulary) -> NetraForTextRecognition:
    """Return an untrained model for `vocabulary`. The vocabulary's sizes are set on `config`, in place."""
    token_units = torch.tensor(vocabulary.get_token_units())
    config.vocab_size = token_units.shape[0]
    config.max_token_units = token_units.shape[1]
    config.ctc_vocab_size = len(vocabulary.units)
    config.ctc_num_marks = vocabulary.num_marks
    model = NetraForTextRecognition(config)
    model.decoder.spellings.copy_(token_units)
    model.generation_config = GenerationConfig(
        max_length=_MAX_GENERATION_LENGTH,
        decoder_start_token_id=config.decoder_start_token_id,
        bos_token_id=config.bos_token_id,
        eos_token_id=config.eos_token_id,
        pad_token_id=config.pad_token_id,
    )
    return model


def build_processor(config: NetraConfig, vocabulary: Vocabulary) -> NetraProcessor:
    """Return the processor for a model that has this `config` and `vocabulary`."""
    image_processor = NetraImageProcessor(config.image_height, config.chunk_width)
    return NetraProcessor(image_processor, vocabulary.build_tokenizer())


def load_vocabulary(directory: Path) -> Vocabulary:
    """Load the vocabulary of a checkpoint, or of the output of `netra-ocr vocab`.

    Raises:
        ModelNotFoundError: If `directory` has no `tokenizer.json`.
    """
    if not (directory / "tokenizer.json").is_file():
        raise ModelNotFoundError(
            f"directory={str(directory)!r} has no tokenizer.json; expected a text recognition model or a vocabulary"
        )
    return Vocabulary.from_tokenizer(NetraTokenizer.from_pretrained(directory))


def save_checkpoint(model: NetraForTextRecognition, vocabulary: Vocabulary, output_directory: Path) -> None:
    """Write the weights, the processor, the remote code, and a default model card if there is none."""
    processor = build_processor(model.config, vocabulary)
    processor.image_processor.save_pretrained(output_directory)
    processor.save_pretrained(output_directory)
    write_remote_code(output_directory)
    save_weights(model, output_directory, use_cache=True)


def save_weights(model: PreTrainedModel, output_directory: Path, **config_overrides: Any) -> None:
    """Write the weights in float16, to be loaded as float32, and `config.json` with `config_overrides` applied."""
    state_dict = {
        name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in model.state_dict().items()
    }
    model.save_pretrained(output_directory, state_dict=state_dict)
    config_path = output_directory / "config.json"
    config = json.loads(config_path.read_text("utf-8"))
    config.update(config_overrides)
    config["dtype"] = "float32"
    config_path.write_text(json.dumps(config, indent=2, sort_keys=True) + "\n", "utf-8")
