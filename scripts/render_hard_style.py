"""Render 500 lines of outlined letters in one font, a style that is rare in training, to evaluate fine-tuning."""

import argparse
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.fonts import Font
from netra_ocr.synthesis.generator import Sample
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.symbols import replace_unsupported_symbols
from netra_ocr.synthesis.text_sampling import sample_text

LINE_COUNT = 500
MAX_CLUSTERS = 30
BACKGROUND_LEVEL = 235
OUTLINE_LEVEL = 30
OUTLINE_WIDTH = 2
MARGIN = 4


def sample_renderable_text(rng: RandomGenerator, corpus: Corpus, font: Font) -> str:
    """Sample Khmer texts until `font` has a glyph for every character of one."""
    while True:
        text = sample_text(rng, corpus, "khmer", MAX_CLUSTERS)
        if font.characters.issuperset(text.replace(" ", "")):
            return text


def render_outlined_text(text: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Render the outline of `text`, filled with the background color."""
    left, top, right, bottom = map(round, font.getbbox(text, stroke_width=OUTLINE_WIDTH + MARGIN))
    image = Image.new("L", (right - left, bottom - top), BACKGROUND_LEVEL)
    draw = ImageDraw.Draw(image)
    draw.text((-left, -top), text, BACKGROUND_LEVEL, font, stroke_width=OUTLINE_WIDTH, stroke_fill=OUTLINE_LEVEL)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--font", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()

    corpus = Corpus(args.corpus)
    font = Font(args.font)
    rng = RandomGenerator("hollow")
    args.output.mkdir(parents=True)
    for index in range(LINE_COUNT):
        text = sample_renderable_text(rng, corpus, font)
        image = render_outlined_text(text, font.load_size(rng.randint(34, 44)))
        Sample(image, replace_unsupported_symbols(text), "khmer").save(args.output / f"{index:03}.png")


if __name__ == "__main__":
    main()
