"""Pseudo-labeling of real lines, keeping those on which a recognizer's two heads agree."""

from dataclasses import dataclass

import torch
from PIL import Image

from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.modeling_netra.inference_netra import TorchBackend
from netra_ocr.processing.processing_netra import NetraProcessor
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.synthesis.text_sampling import is_well_formed
from netra_ocr.tokenization.clusters import REPLACEMENT_CHARACTER
from netra_ocr.training.line_losses import compute_line_losses, get_model_inputs

__all__ = ["Relabeler"]

# In characters. The heads also agree on a speck or a fragment, so their agreement on a shorter text is no evidence.
_MIN_LABEL_LENGTH = 6


@dataclass(frozen=True)
class _LossLimits:
    """The largest negative log-likelihoods of a whole label that each head accepts, in nats."""

    ctc: float
    decoder: float


# Under the decoder, a new label has a probability above 1/2, so greedy decoding gives the same text.
_NEW_LABEL_LIMITS = _LossLimits(ctc=2.0, decoder=0.69)
# An existing label is independent evidence, so it only needs to be plausible.
_EXISTING_LABEL_LIMITS = _LossLimits(ctc=4.0, decoder=2.0)


class Relabeler:
    """Labels line images with `model`, which is in evaluation mode."""

    def __init__(self, model: NetraForTextRecognition, processor: NetraProcessor) -> None:
        self._model = model
        self._processor = processor
        line_decoder = processor.create_line_decoder(TorchBackend(model), model)
        self._recognizer = Recognizer(line_decoder, "ctc", return_positions=False)

    def relabel(self, image: Image.Image, existing_label: str = "") -> str | None:
        """Return the CTC head's text if both heads accept it, or else `existing_label` if they do, or else `None`."""
        if len(self._recognizer.preprocess(image).chunks) > self._model.config.max_chunks:
            return None
        text = self._recognizer.recognize(image).text
        if self._is_accepted(image, text, _NEW_LABEL_LIMITS):
            return text
        if self._is_accepted(image, existing_label, _EXISTING_LABEL_LIMITS):
            return existing_label
        return None

    @torch.no_grad()
    def _is_accepted(self, image: Image.Image, label: str, limits: _LossLimits) -> bool:
        if len(label) < _MIN_LABEL_LENGTH or REPLACEMENT_CHARACTER in label or not is_well_formed(label):
            return False
        batch = dict(self._processor([image], [label], return_tensors="pt").to(self._model.device))
        output = self._model(**get_model_inputs(self._model, batch))
        losses = compute_line_losses(self._model, output, batch)
        return bool(losses.ctc < limits.ctc and losses.decoder < limits.decoder)
