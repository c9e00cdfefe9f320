"""Generate labeled line images: sample a text, render it and degrade it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from netra_ocr.data import load_samples
from netra_ocr.data.validation import get_max_unit_count
from netra_ocr.errors import DatasetError
from netra_ocr.processing.chunking import Chunker, PreprocessedLine
from netra_ocr.processing.image_io import IMAGE_SUFFIXES, load_image
from netra_ocr.synthesis.augmentation import apply_jitter, extract_text_mask
from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.augmentation.styles import BASE_STYLE, StyleOptions, apply_style, generate_blank_image
from netra_ocr.synthesis.composite_lines import (
    RenderedLine,
    render_checkbox_line,
    render_contents_entry,
    render_foreign_line,
    render_ornament,
    render_superscript_line,
)
from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.fonts import FontLibrary
from netra_ocr.synthesis.foreign_scripts import ForeignFontLibrary
from netra_ocr.synthesis.mixture import SCAN_TEXT_TYPE, DataMixture
from netra_ocr.synthesis.rendering import MAX_RENDER_ATTEMPTS, render_text
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator
from netra_ocr.synthesis.symbols import replace_unsupported_symbols
from netra_ocr.synthesis.text_sampling import DEFAULT_MAX_CLUSTERS, sample_text
from netra_ocr.tokenization.clusters import split_units

__all__ = ["DataMixture", "LineGenerator", "Sample", "SynthesisSources"]

# The probability of a monospaced font, by text type.
_MONOSPACED_PROBABILITIES = {"passport": 0.85, "fillers": 0.85, "receipt": 0.45, "lookalikes": 0.4, "capitals": 0.2}
# Text types that are too long to generate when `max_clusters` is given.
_LONG_TEXT_TYPES = {"long", "wide", "passport", "capitals", "receipt", "superscript", "contents", "checkboxes"}
_MAX_BACKGROUND_SIZE = (1024, 1024)
# A scan is already degraded, so its severity has these multipliers: if it is only jittered, and otherwise.
_SCAN_JITTER_SEVERITY = 0.45
_SCAN_SEVERITY = 0.55


@dataclass(frozen=True)
class SynthesisSources:
    """The input paths of the synthesis pipeline.

    Args:
        corpus: A directory of UTF-8 `.txt` files.
        fonts: A directory of `.ttf` and `.otf` files.
        backgrounds: A directory of photographs without text, for scene text.
        labeled: Datasets of clean labeled lines to mix in, which are degraded like rendered text.
        scans: Datasets of labeled lines from real scans or photos to mix in, which are degraded less.
        french_words: A UTF-8 file with one French word per line, for the text type `french`.
        foreign_fonts: A directory of Chinese and Thai fonts. Without it, the text type `foreign` is not generated.
    """

    corpus: Path
    fonts: Path
    backgrounds: Path | None = None
    labeled: Sequence[Path | str] = ()
    scans: Sequence[Path | str] = ()
    french_words: Path | None = None
    foreign_fonts: Path | None = None


@dataclass(frozen=True)
class Sample:
    """A line image, its label and its text type."""

    image: Image.Image
    text: str
    text_type: str

    def fits_label(self, line: PreprocessedLine, chunker: Chunker) -> bool:
        """Return whether `line`, the preprocessed image, is wide enough for the label. Glare can make it lose text."""
        return len(split_units(self.text)) <= get_max_unit_count(line, chunker)

    def save(self, path: Path) -> None:
        """Write the image to `path`, and the label to a `.txt` file with the same stem."""
        self.image.save(path)
        path.with_suffix(".txt").write_text(self.text + "\n", "utf-8")


class LineGenerator:
    """Generates labeled line images. The same sources and `RandomGenerator` state always give the same sample.

    Args:
        sources: The paths of the corpus, fonts, backgrounds and labeled lines.
        mixture: The sampling weights.

    Raises:
        DatasetError: A source cannot be loaded or is empty.
        ExternalError: FriBiDi is not installed.
    """

    def __init__(self, sources: SynthesisSources, mixture: DataMixture | None = None) -> None:
        self.mixture = mixture or DataMixture()
        self.fonts = FontLibrary(sources.fonts, self.mixture.font_weights)
        self.corpus = Corpus(sources.corpus, self.mixture.corpus_weights, sources.french_words)
        self.labeled_samples = [sample for source in sources.labeled for sample in load_samples(source)]
        self.scan_samples = [sample for source in sources.scans for sample in load_samples(source)]
        self.backgrounds = _load_backgrounds(sources.backgrounds) if sources.backgrounds else []
        self._handwriting_fonts = self.fonts.filter_by_name(self.mixture.handwriting_fonts)
        self._foreign_fonts = ForeignFontLibrary(sources.foreign_fonts) if sources.foreign_fonts else None
        self._text_type_weights = dict(self.mixture.kinds)
        if self._foreign_fonts is None:
            self._text_type_weights.pop("foreign", None)
            if not any(self._text_type_weights.values()):
                raise DatasetError("The text type 'foreign' requires --foreign-fonts, got foreign_fonts=None")

    def with_final_styles(self) -> Self:
        """Return a generator that shares the sources of this one, and in which `mixture.final_styles` apply."""
        generator = copy.copy(self)
        generator.mixture = replace(self.mixture, styles={**self.mixture.styles, **self.mixture.final_styles})
        return generator

    def sample(self, rng: RandomGenerator, severity: float = 1.0, max_clusters: int | None = None) -> Sample:
        """Generate one line.

        Args:
            rng: The random number generator.
            severity: A multiplier in `[0, 1]` of the probability of each degradation.
            max_clusters: The approximate maximum length of the text. If given, labeled lines and scans are not used.

        Returns:
            The image with its label.

        Raises:
            DatasetError: The corpus yields no well-formed text, or the fonts can render none.
        """
        if self.scan_samples and max_clusters is None and rng.bernoulli(self.mixture.scan_share):
            return self._sample_scan(rng, severity)
        if self.labeled_samples and max_clusters is None and rng.bernoulli(self.mixture.labelled_share):
            labeled_sample = rng.choice(self.labeled_samples)
            labeled_mask = extract_text_mask(load_image(labeled_sample.image))
            style = self.mixture.sample_style(rng, "labelled", severity)
            return Sample(self.degrade(rng, labeled_mask, severity, style), labeled_sample.text, "labelled")

        text_type = rng.weighted_choice(self._text_type_weights)
        if max_clusters is not None and text_type in _LONG_TEXT_TYPES:
            text_type = "word"
        style = self.mixture.sample_style(rng, text_type, severity)
        severity *= self.mixture.severities.get(text_type, 1.0)
        if text_type == "blank":
            return Sample(generate_blank_image(rng, self._get_style_options(severity)), "", text_type)
        # Handwriting fonts lack most symbols.
        fonts = self._handwriting_fonts if style == "handwriting" and text_type != "symbols" else self.fonts
        for _ in range(MAX_RENDER_ATTEMPTS):
            line = self._render_line(rng, text_type, fonts, max_clusters or DEFAULT_MAX_CLUSTERS)
            if line is not None:
                image = self.degrade(rng, line.mask, severity, style)
                return Sample(image, replace_unsupported_symbols(line.text), text_type)
        raise DatasetError(f"The fonts lack glyphs for all {MAX_RENDER_ATTEMPTS} sampled texts of type {text_type!r}")

    def degrade(
        self, rng: RandomGenerator, text_mask: FloatImage, severity: float, style: str = BASE_STYLE
    ) -> Image.Image:
        """Convert a clean text mask to a degraded grayscale image."""
        return apply_style(rng, text_mask, style, self._get_style_options(severity))

    def _get_style_options(self, severity: float) -> StyleOptions:
        return StyleOptions(severity, self.mixture.scene_share, self.backgrounds)

    def _sample_scan(self, rng: RandomGenerator, severity: float) -> Sample:
        scan = rng.choice(self.scan_samples)
        image = load_image(scan.image)
        if rng.bernoulli(0.5):
            image = apply_jitter(rng, image, _SCAN_JITTER_SEVERITY * severity)
        else:
            style = self.mixture.sample_style(rng, SCAN_TEXT_TYPE, severity)
            image = self.degrade(rng, extract_text_mask(image), _SCAN_SEVERITY * severity, style)
        return Sample(image, scan.text, SCAN_TEXT_TYPE)

    def _render_line(
        self, rng: RandomGenerator, text_type: str, fonts: FontLibrary, max_clusters: int
    ) -> RenderedLine | None:
        """Sample a text and render it. Return `None` if the sampled fonts lack one of its glyphs."""
        match text_type:
            case "superscript":
                return render_superscript_line(rng, self.corpus, fonts)
            case "contents":
                return render_contents_entry(rng, self.corpus, fonts)
            case "checkboxes":
                return render_checkbox_line(rng, self.corpus, fonts)
            case "foreign" if self._foreign_fonts is not None:
                return render_foreign_line(rng, self.corpus, fonts, self._foreign_fonts)
            case "ornament":
                return render_ornament(rng)
        text = sample_text(rng, self.corpus, text_type, max_clusters)
        if text_type == "symbols":
            # Otherwise the symbols that few fonts have would hardly ever be rendered.
            fonts = fonts.filter_by_glyphs(text)
        monospaced = text_type in _MONOSPACED_PROBABILITIES and rng.bernoulli(_MONOSPACED_PROBABILITIES[text_type])
        text_mask = render_text(rng, text, fonts, monospaced)
        return None if text_mask is None else RenderedLine(text_mask, text)


def _load_backgrounds(directory: Path) -> list[UInt8Image]:
    backgrounds = []
    for path in sorted(directory.rglob("*")):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            image = load_image(path)
            image.thumbnail(_MAX_BACKGROUND_SIZE)
            backgrounds.append(np.asarray(image))
    if not backgrounds:
        raise DatasetError(f"backgrounds={str(directory)!r} has no image file")
    return backgrounds
