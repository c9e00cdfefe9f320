"""Validate labeled samples against a model's vocabulary and input limits."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pheasa

from netra_ocr.data.samples import LabeledSample, ValidationIssue
from netra_ocr.errors import ImageError
from netra_ocr.processing.chunking import Chunker, PreprocessedLine
from netra_ocr.processing.image_io import describe_source
from netra_ocr.tokenization.clusters import split_units
from netra_ocr.utils.parallel import parallel_map

__all__ = ["DatasetValidator", "ValidatedSample", "get_max_unit_count"]

# Even "illii" is wider than this per unit, at the model's input height. CTC needs 4 pixels per unit.
_MIN_PIXELS_PER_UNIT = 5
_MAX_SAMPLES_IN_FLIGHT = 32
# Mojibake: signs that a label was saved or decoded in another encoding than UTF-8.
_MOJIBAKE = re.compile(
    # One U+FFFD is the label of an unsupported symbol or script. A failed decoding leaves them in runs, or in words.
    r"\ufffd[\ufffdA-Za-z]|[A-Za-z]\ufffd"
    r"|\?{3,}.*\?{3,}"  # two runs of question marks
    r"|^[?\s]{3,}$"  # only question marks
    r"|(á[žŸ].*){2}"  # Khmer UTF-8 decoded as Windows-1252
)


@dataclass(frozen=True)
class ValidatedSample:
    """A sample and its issues.

    Args:
        sample: The sample that was validated.
        image_hash: The hash of the preprocessed pixels, which is the same for one image in two file formats. It is
            empty if the image cannot be loaded.
        issues: The sample's errors and warnings.
    """

    sample: LabeledSample
    image_hash: str
    issues: list[ValidationIssue]

    @property
    def is_valid(self) -> bool:
        """Whether the sample has no errors. It may have warnings."""
        return not any(issue.is_error for issue in self.issues)


@dataclass(frozen=True)
class DatasetValidator:
    """Finds the issues of samples, for one model.

    Args:
        tokens: The model's vocabulary.
        chunker: The model's image preprocessing.
        max_chunks: The number of chunks in the longest line that the model accepts.
    """

    tokens: Collection[str]
    chunker: Chunker
    max_chunks: int

    def validate(self, samples: Sequence[LabeledSample]) -> list[ValidatedSample]:
        """Validate each sample, and then check for duplicate images. The result is in the order of `samples`."""
        validated_samples = list(parallel_map(self._validate_sample, samples, _MAX_SAMPLES_IN_FLIGHT))
        first_sample_by_hash: dict[str, LabeledSample] = {}
        for item in validated_samples:
            if item.image_hash:
                first_sample = first_sample_by_hash.setdefault(item.image_hash, item.sample)
                item.issues.extend(_validate_duplicate(item.sample, first_sample))
        return validated_samples

    def _validate_sample(self, sample: LabeledSample) -> ValidatedSample:
        issues = list(self._validate_label(sample))
        try:
            line = self.chunker.preprocess(sample.image)
        except ImageError as error:
            cause = str(error).removeprefix(f"{describe_source(sample.image)}: ")
            image_issue = ValidationIssue(sample.location, f"the image cannot be loaded: {cause}")
            return ValidatedSample(sample, "", [image_issue, *issues])
        issues.extend(self._validate_length(sample, line))
        image_hash = hashlib.sha256(line.chunks.tobytes()).hexdigest()
        return ValidatedSample(sample, image_hash, issues)

    def _validate_label(self, sample: LabeledSample) -> Iterator[ValidationIssue]:
        if not sample.text:
            yield ValidationIssue(sample.location, "the label is empty")
        if len(sample.raw_text.strip().splitlines()) > 1:
            yield ValidationIssue(sample.location, "the label has more than one line")
        yield from self._validate_characters(sample)
        yield from _validate_khmer(sample)

    def _validate_characters(self, sample: LabeledSample) -> Iterator[ValidationIssue]:
        unknown = sorted({character for character in sample.text if character not in self.tokens})
        nonprinting = [character for character in unknown if unicodedata.category(character).startswith("C")]
        if _MOJIBAKE.search(sample.text):
            message = f"the label {sample.text!r} was corrupted by saving it in another encoding than UTF-8"
            yield ValidationIssue(sample.location, message)
        elif nonprinting:
            message = f"the label has non-printing characters: {_format_code_points(nonprinting)}"
            yield ValidationIssue(sample.location, message)
        elif unknown:
            message = f"unknown characters, which fine-tuning adds to the vocabulary: {_format_code_points(unknown)}"
            yield ValidationIssue(sample.location, message, is_error=False)

    def _validate_length(self, sample: LabeledSample, line: PreprocessedLine) -> Iterator[ValidationIssue]:
        if len(line.chunks) > self.max_chunks:
            message = f"the line has {len(line.chunks)} chunks, more than the model's max_chunks={self.max_chunks}"
            yield ValidationIssue(sample.location, message)
            return
        unit_count = len(split_units(sample.text))
        max_unit_count = get_max_unit_count(line, self.chunker)
        if unit_count > max_unit_count:
            message = (
                f"the label is too long for its image: {unit_count} characters, where at most {max_unit_count} fit"
            )
            yield ValidationIssue(sample.location, message)


def get_max_unit_count(line: PreprocessedLine, chunker: Chunker) -> int:
    """Return the number of CTC units in the longest label that `line` is wide enough to show."""
    return int(line.pixels.shape[1] + chunker.overlap) // _MIN_PIXELS_PER_UNIT


def _validate_khmer(sample: LabeledSample) -> Iterator[ValidationIssue]:
    visible_text = sample.raw_text.replace("\u200b", "").replace("\ufeff", "")
    if pheasa.validate(sample.text):
        message = f"malformed Khmer in {sample.text}: a sign is repeated, or has no base letter"
        yield ValidationIssue(sample.location, message, is_error=False)
    elif sample.text.split() != visible_text.split():
        yield ValidationIssue(sample.location, "non-canonical Khmer, which is normalized on loading", is_error=False)


def _validate_duplicate(sample: LabeledSample, first_sample: LabeledSample) -> Iterator[ValidationIssue]:
    """Compare `sample` with the first sample that has the same image, which may be `sample` itself."""
    split = sample.split or "train"
    first_split = first_sample.split or "train"
    if split != first_split:
        message = f"the same image as {first_sample.location}, so it is in both {first_split} and {split}"
        yield ValidationIssue(sample.location, message)
    elif sample.text != first_sample.text:
        message = f"the same image as {first_sample.location}, but a different label"
        yield ValidationIssue(sample.location, message, is_error=False)


def _format_code_points(characters: Sequence[str]) -> str:
    descriptions = []
    for character in characters:
        glyph = character if character.isprintable() else ""
        descriptions.append(f"{glyph} U+{ord(character):04X}".strip())
    return ", ".join(descriptions)
