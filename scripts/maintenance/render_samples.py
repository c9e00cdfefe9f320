"""Render the example lines, and the lines and page crops that `netra-ocr export` uses for calibration and checks."""

import argparse
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from netra_ocr.synthesis.generator import DataMixture, LineGenerator, Sample, SynthesisSources
from netra_ocr.synthesis.pages.augmentation import sample_augmented_crop
from netra_ocr.synthesis.pages.generator import PageGenerator
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import RandomGenerator

REPOSITORY_ROOT = Path(__file__).parents[2]
SAMPLE_TEXT_PATH = Path(__file__).parent / "sample_text.txt"
CALIBRATION_DIRECTORY = REPOSITORY_ROOT / "src" / "netra_ocr" / "assets" / "calibration"
EXAMPLE_DIRECTORY = REPOSITORY_ROOT / "examples"

FIELD_TEXT_TYPES = ["word", "date", "money", "id", "passport", "character"]
FONT_WEIGHTS = {"KhmerOSbattambang*": 20.0, "KhmerOSsiemreap*": 20.0, "Konkhmer*": 0.0}
CALIBRATION_SEVERITY = 0.3
RENDERINGS_PER_SENTENCE = 2
FIELD_COUNT = 16
PAGE_CROP_COUNT = 16
PAGE_CROP_SIZE = 320
JPEG_QUALITY = 70


def create_generator(font_directory: Path) -> LineGenerator:
    """Create a generator of fields, whose corpus is the sample text."""
    mixture = DataMixture(kinds=dict.fromkeys(FIELD_TEXT_TYPES, 1.0), font_weights=FONT_WEIGHTS)
    with tempfile.TemporaryDirectory() as corpus_directory:
        shutil.copy(SAMPLE_TEXT_PATH, corpus_directory)
        return LineGenerator(SynthesisSources(Path(corpus_directory), font_directory), mixture)


def render_sentence(generator: LineGenerator, text: str, seed: str, severity: float) -> Sample:
    """Render and degrade `text`, sampling fonts until they have all of its glyphs."""
    rng = RandomGenerator(seed)
    while True:
        text_mask = render_text(rng, text, generator.fonts)
        if text_mask is not None:
            return Sample(generator.degrade(rng, text_mask, severity), text, "sentence")


def write_calibration_lines(generator: LineGenerator, sentences: list[str]) -> None:
    output_directory = CALIBRATION_DIRECTORY / "lines"
    for index, text in enumerate(sentences * RENDERINGS_PER_SENTENCE):
        sample = render_sentence(generator, text, f"line/{index}", CALIBRATION_SEVERITY)
        sample.save(output_directory / f"sentence-{index:02}.png")
    for index in range(FIELD_COUNT):
        sample = generator.sample(RandomGenerator(f"field/{index}"), CALIBRATION_SEVERITY)
        sample.save(output_directory / f"field-{index:02}.png")


def write_calibration_pages(generator: LineGenerator) -> None:
    strip_cache = TextStripCache(generator)
    for index in range(PAGE_CROP_COUNT):
        rng = RandomGenerator(f"view/{index}")
        page = PageGenerator(rng, strip_cache, []).generate()
        image, _ = sample_augmented_crop(rng, page, PAGE_CROP_SIZE)
        Image.fromarray(image).save(CALIBRATION_DIRECTORY / "pages" / f"{index:02}.jpg", quality=JPEG_QUALITY)


def write_examples(generator: LineGenerator, sentences: list[str]) -> None:
    text_by_name = {
        "khmer": sentences[2],
        "price": sentences[1],
        "mixed": sentences[9],
        "english": sentences[16],
        "word": "កម្ពុជា",
        "long": " ".join(sentences[3:7]),
    }
    for name, text in text_by_name.items():
        sample = render_sentence(generator, text, f"example/{name}", severity=0.0)
        sample.save(EXAMPLE_DIRECTORY / f"{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fonts", type=Path, required=True)
    args = parser.parse_args()

    generator = create_generator(args.fonts)
    sentences = SAMPLE_TEXT_PATH.read_text("utf-8").splitlines()
    write_calibration_lines(generator, sentences)
    write_calibration_pages(generator)
    write_examples(generator, sentences)


if __name__ == "__main__":
    main()
