"""The `InferenceBackend` for ONNX Runtime.

The strings that name functions, inputs and outputs here are stored in users' exports.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netra_ocr.errors import ModelError
from netra_ocr.onnx_runtime import InferenceSession, create_cpu_session, create_session
from netra_ocr.processing.chunking import Chunker, Pixels
from netra_ocr.processing.decoding_backend import FloatArray, TokenIds
from netra_ocr.processing.decoding_vocabulary import DecodingVocabulary
from netra_ocr.processing.line_decoder import LineDecoder
from netra_ocr.processing.ngram_model import NgramModel
from netra_ocr.recognition.manifest import NGRAMS_FILENAME, Manifest

__all__ = ["OnnxBackend", "create_onnx_line_decoder"]

# Arrays by their ONNX input or output names.
_Arrays = dict[str, Any]


class _LoadedSession(NamedTuple):
    session: InferenceSession
    input_names: list[str]
    output_names: list[str]


class OnnxBackend:
    """Runs an exported text recognition model.

    Each line is encoded separately, which on a CPU is as fast as a batch and makes its text independent of the other
    lines. Only the encoder runs on a GPU, because the decoder's forward passes are too small to benefit.
    """

    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.cache_shape = manifest.past_shape
        self._paths = {function_name: directory / filename for function_name, filename in manifest.graphs.items()}
        self._sessions: dict[str, _LoadedSession] = {}
        self._load_lock = threading.Lock()

    def encode(self, lines: Sequence[Pixels]) -> list["OnnxEncodedLine"]:
        return [OnnxEncodedLine(self, self.run("encode", {"chunks": chunks})) for chunks in lines]

    def run(self, function_name: str, feeds: _Arrays) -> _Arrays:
        """Run one of the manifest's `graphs`. Entries of `feeds` that are not among its inputs are ignored."""
        session, input_names, output_names = self._sessions.get(function_name) or self._load_session(function_name)
        outputs = session.run(output_names, {name: feeds[name] for name in input_names})
        return dict(zip(output_names, outputs, strict=True))

    def _load_session(self, function_name: str) -> _LoadedSession:
        """Sessions are loaded lazily, because most lines never need the attention decoder."""
        with self._load_lock:
            if function_name not in self._sessions:
                session = self._create_session(function_name)
                input_names = [node.name for node in session.get_inputs()]
                output_names = [node.name for node in session.get_outputs()]
                self._sessions[function_name] = _LoadedSession(session, input_names, output_names)
        return self._sessions[function_name]

    def _create_session(self, function_name: str) -> InferenceSession:
        try:
            if function_name == "encode":
                return create_session(self._paths["encode"], self._paths["gpu_encode"])
            return create_cpu_session(self._paths[function_name])
        except Exception as error:  # ONNX Runtime's exceptions have no other common base class.
            raise ModelError(f"{self._paths[function_name]}: cannot be loaded; export again ({error})") from error


class OnnxEncodedLine:
    """The `EncodedLine` of an `OnnxBackend`."""

    def __init__(self, backend: OnnxBackend, encoder_outputs: _Arrays) -> None:
        self.ctc_probabilities: FloatArray = encoder_outputs["ctc_probabilities"]
        self._backend = backend
        self._encoder_outputs = encoder_outputs
        self._key_values_by_function: dict[str, _Arrays] = {}

    def decode(self, input_ids: TokenIds, cache: FloatArray | None) -> tuple[FloatArray, FloatArray, FloatArray]:
        if cache is None:
            tensor_count, num_heads, head_dim = self._backend.cache_shape
            cache = np.zeros((len(input_ids), tensor_count, num_heads, 0, head_dim), np.float32)
        feeds = {"ids": input_ids.astype(np.int64, copy=False), "past": cache}
        outputs = self._backend.run("decode", self._get_encoder_key_values("decoder_image") | feeds)
        return outputs["scores"], outputs["longer_past"], outputs["decoded"]

    def propose(self, hidden_state: FloatArray, token_id: TokenIds, position: TokenIds) -> TokenIds:
        feeds = {"state": hidden_state, "token": token_id, "position": position}
        outputs = self._backend.run("propose", self._get_encoder_key_values("head_image") | feeds)
        draft_tokens: TokenIds = outputs["guesses"]
        return draft_tokens

    def _get_encoder_key_values(self, function_name: str) -> _Arrays:
        """Return the encoder's outputs with the cross-attention keys and values that `function_name` projects."""
        if function_name not in self._key_values_by_function:
            key_values = self._backend.run(function_name, self._encoder_outputs)
            self._key_values_by_function[function_name] = self._encoder_outputs | key_values
        return self._key_values_by_function[function_name]


def _load_ngrams(path: Path) -> NgramModel:
    try:
        return NgramModel(np.load(path))
    except (ValueError, EOFError) as error:
        raise ModelError(f"{path}: cannot be loaded; export again ({error})") from error


def create_onnx_line_decoder(directory: Path, manifest: Manifest) -> LineDecoder:
    """Create an uncached `LineDecoder` for the files in `directory` that `manifest` names."""
    vocabulary = DecodingVocabulary(
        tokens=manifest.tokens,
        token_units=manifest.spellings,
        num_marks=manifest.num_marks,
        bos_token_id=manifest.start,
        eos_token_id=manifest.end,
        ngrams=_load_ngrams(directory / NGRAMS_FILENAME) if manifest.has_ngrams else None,
    )
    return LineDecoder(OnnxBackend(directory, manifest), vocabulary, Chunker(**manifest.chunker), manifest.max_chunks)
