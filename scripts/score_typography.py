"""Print the accuracy of font sizes, Muol and bold words on pages that are rendered, degraded and recognized."""

import argparse
import io
import random
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from netra_ocr.document import TextLine
from netra_ocr.ocr_engine import KhmerOCRPipeline

# The regular and bold file of each family, relative to --fonts. Without a bold file, outlines are widened, as in Word.
KHMER_FAMILIES = [
    ("khmer/KhmerOSsiemreap.ttf", None),
    ("khmer/KhmerOSbattambang.ttf", None),
    ("khmer/KhmerOS.ttf", None),
    ("khmer/Content-Regular.ttf", "khmer/Content-Bold.ttf"),
    ("khmer/Kantumruy-Regular.ttf", "khmer/Kantumruy-Bold.ttf"),
    ("khmer/KantumruyPro-Italic.ttf", "khmer/KantumruyPro-BoldItalic.ttf"),
    ("khmer/Hanuman-Regular.ttf", "khmer/Hanuman-Bold.ttf"),
    ("khmer/NotoSansKhmer-Regular.ttf", "khmer/NotoSansKhmer-Bold.ttf"),
]
LATIN_FAMILIES = [
    ("latin/LiberationSerif-Regular.ttf", "latin/LiberationSerif-Bold.ttf"),
    ("latin/LiberationSans-Regular.ttf", "latin/LiberationSans-Bold.ttf"),
    ("latin/Carlito-Regular.ttf", "latin/Carlito-Bold.ttf"),
]
MUOL_FONTS = ["khmer/KhmerOSmuollight.ttf", "khmer/KhmerOSmuol.ttf", "khmer/Moul-Regular.ttf"]
# 11 points at 100, 150, 200 and 300 dpi.
BODY_SIZES = [15, 23, 31, 46]
LINE_COUNT = 16
# In ems of the body text.
LINE_LENGTH = 26
LINE_PITCH = 2.6
MARGIN = 3
SYNTHETIC_BOLD_EMS = 0.017
BILEVEL_PROBABILITY = 0.3
BILEVEL_THRESHOLD = 170
MIN_BILEVEL_SIZE = 23


@dataclass(frozen=True)
class PrintedLine:
    baseline: float
    size: int
    muol: bool
    bold_ranges: list[tuple[float, float]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory with km_news*.txt and en_news*.txt")
    parser.add_argument("--fonts", type=Path, required=True, help="a directory with the fonts that this script lists")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    return parser.parse_args()


def render_page(
    fonts: Path, family: tuple[str, str | None], body_size: int, words: list[str], rng: random.Random
) -> tuple[bytes, list[PrintedLine]]:
    """Return a blurred JPEG with regular, bold, partly bold and Muol lines, and the truth about each."""
    regular_file, bold_file = family
    image = Image.new("L", (body_size * (LINE_LENGTH + 2 * MARGIN), round(body_size * LINE_PITCH * (LINE_COUNT + 2))))
    draw = ImageDraw.Draw(image)
    lines = []
    word_index = rng.randrange(len(words) // 2)
    for line_index in range(LINE_COUNT):
        style = rng.choices(["regular", "mixed", "bold", "muol"], [5, 2, 1, 2 if family in KHMER_FAMILIES else 0])[0]
        size = round(body_size * rng.choice([1, 1, 1, 0.85] if style in {"regular", "mixed"} else [1, 1.15, 1.3]))
        line = PrintedLine(body_size * LINE_PITCH * (line_index + 1.5), size, style == "muol", [])
        line_file = rng.choice(MUOL_FONTS) if line.muol else regular_file
        x = float(MARGIN * body_size)
        while x < body_size * LINE_LENGTH * 0.75:
            word_index += 1
            is_bold = style == "bold" or (style == "mixed" and rng.random() < 0.35)
            font = ImageFont.truetype(fonts / (bold_file if is_bold and bold_file else line_file), size)
            stroke_width = SYNTHETIC_BOLD_EMS * size if is_bold and not bold_file else 0
            draw.text((x, line.baseline), words[word_index], 255, font, "ls", stroke_width=stroke_width)
            width = font.getlength(words[word_index])
            if is_bold:
                line.bold_ranges.append((x, x + width))
            x += width + 0.35 * size
        lines.append(line)
    file = io.BytesIO()
    blurred = image.point(lambda value: 240 - value * 0.85).filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.8)))
    if body_size >= MIN_BILEVEL_SIZE and rng.random() < BILEVEL_PROBABILITY:
        blurred = blurred.point(lambda value: 255 * (value > BILEVEL_THRESHOLD))
    blurred.save(file, "JPEG", quality=rng.randint(60, 90))
    return file.getvalue(), lines


def count_outcomes(line: TextLine, printed: PrintedLine, counts: Counter[tuple[str, bool, bool]]) -> None:
    """Count by attribute, truth and prediction. Bold is weighted by characters, since Khmer words are phrases."""
    counts["Muol lines", printed.muol, line.muol] += 1
    if not printed.muol:
        for word in line.words:
            center = (word.bbox[0] + word.bbox[2]) / 2
            is_bold = any(x0 <= center <= x1 for x0, x1 in printed.bold_ranges)
            counts["bold characters", is_bold, word.bold] += len(word.text)


def main() -> None:
    args = parse_arguments()
    rng = random.Random(args.seed)
    pipeline = KhmerOCRPipeline()
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for family in KHMER_FAMILIES + LATIN_FAMILIES:
        corpus_file = min(args.corpus.glob("km_news*.txt" if family in KHMER_FAMILIES else "en_news*.txt"))
        words = [word for word in corpus_file.read_text("utf-8").split() if len(word) < 20]
        size_ratios = []
        for body_size in BODY_SIZES:
            image, printed_lines = render_page(args.fonts, family, body_size, words, rng)
            for block in pipeline.process_document(image).blocks:
                for line in block.lines:
                    center = (line.bbox[1] + line.bbox[3]) / 2
                    printed = min(printed_lines, key=lambda printed: abs(printed.baseline - center))
                    count_outcomes(line, printed, counts)
                    if not printed.muol:
                        size_ratios.append(line.font_size / printed.size)
        median_ratio = statistics.median(size_ratios)
        within_fraction = statistics.fmean(abs(ratio - 1) <= 0.1 for ratio in size_ratios)
        print(f"{Path(family[0]).stem}: median size ratio {median_ratio:.2f}, within 10%: {within_fraction:.0%}")
    for name in ("Muol lines", "bold characters"):
        true_count = counts[name, True, True]
        precision = true_count / (true_count + counts[name, False, True])
        recall = true_count / (true_count + counts[name, True, False])
        print(f"{name}: precision {precision:.1%}, recall {recall:.1%} of {true_count + counts[name, True, False]}")


if __name__ == "__main__":
    main()
