"""The line samplers of fine-tuning: the user's augmented samples, and the bundled replay samples."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from netra_ocr.data import LabeledSample
from netra_ocr.processing.image_io import load_image
from netra_ocr.synthesis.augmentation import apply_jitter, degrade, extract_text_mask
from netra_ocr.synthesis.generator import Sample
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["REPLAY_ARCHIVE", "ReplaySampler", "UserDataSampler"]

# Clean lines in many fonts, as NAME.png and NAME.txt. scripts/maintenance/render_replay_lines.py generates it.
REPLAY_ARCHIVE = Path(__file__).parent.parent / "assets" / "replay_lines.zip"
_REPLAY_SEVERITY = 0.8
_REPLAY_SCENE_PROBABILITY = 0.05

# Samples with new characters are oversampled if they are rarer than one in this many.
_SAMPLES_PER_NEW_CHARACTER_SAMPLE = 5
_FULL_AUGMENTATION_PROBABILITY = 0.15
_FULL_AUGMENTATION_SEVERITY = 0.4
_JITTER_SEVERITY = 0.25


class UserDataSampler:
    """Samples the user's lines with augmentation.

    Most keep their own foreground and background, which are the domain to adapt to, and are only jittered. The
    others go through the full synthetic augmentation.

    Args:
        samples: The training split.
        new_characters: The characters that the base model lacks. Samples with them make up at least a fifth of the
            output, however rare they are.
    """

    def __init__(self, samples: Sequence[LabeledSample], new_characters: Iterable[str] = ()) -> None:
        self._samples = samples
        new_character_set = set(new_characters)
        new_character_samples = [sample for sample in samples if not new_character_set.isdisjoint(sample.text)]
        are_rare = len(new_character_samples) < len(samples) / _SAMPLES_PER_NEW_CHARACTER_SAMPLE
        self._oversampled = new_character_samples if are_rare else []

    def sample(self, rng: RandomGenerator, severity: float, max_clusters: int | None) -> Sample:
        if self._oversampled and rng.bernoulli(1 / _SAMPLES_PER_NEW_CHARACTER_SAMPLE):
            sample = rng.choice(self._oversampled)
        else:
            sample = rng.choice(self._samples)
        image = load_image(sample.image)
        if rng.bernoulli(_FULL_AUGMENTATION_PROBABILITY):
            augmented = degrade(rng, extract_text_mask(image), _FULL_AUGMENTATION_SEVERITY)
        else:
            augmented = apply_jitter(rng, image, _JITTER_SEVERITY)
        return Sample(augmented, sample.text, "labelled")


class ReplaySampler:
    """Samples the bundled replay lines with augmentation.

    Their text is mostly random clusters, so they are inputs for self-distillation and not supervised training data.
    """

    def __init__(self) -> None:
        with zipfile.ZipFile(io.BytesIO(REPLAY_ARCHIVE.read_bytes())) as archive:
            stems = [name.removesuffix(".png") for name in archive.namelist() if name.endswith(".png")]
            self._samples = [(archive.read(f"{stem}.png"), archive.read(f"{stem}.txt").decode()) for stem in stems]

    def sample(self, rng: RandomGenerator, severity: float, max_clusters: int | None) -> Sample:
        image_bytes, text = rng.choice(self._samples)
        text_mask = extract_text_mask(load_image(image_bytes))
        return Sample(degrade(rng, text_mask, _REPLAY_SEVERITY, _REPLAY_SCENE_PROBABILITY), text, "replay")
