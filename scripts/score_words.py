"""Score word boxes on rendered pages, or word confidences on labeled lines."""

import argparse
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from netra_ocr.data import load_samples
from netra_ocr.document import LOW_CONFIDENCE_THRESHOLD, Box, Word
from netra_ocr.evaluation.word_metrics import bin_confidences, compute_calibration_error, find_correct_words
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.recognition.calibration import split_words
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.synthesis.corpus import Corpus, has_khmer
from netra_ocr.synthesis.fonts import Font, FontLibrary
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.text_sampling import sample_text
from netra_ocr.training.recipe import load_recipe

MIN_IOU = 0.7
PAGE_SIZE = (1240, 1000)
MARGIN = 150
LINES_PER_PARAGRAPH = 4
FONT_SIZES = (20, 36)
# In ems.
KHMER_LINE_PITCHES = (1.6, 2.1)
ENGLISH_LINE_PITCHES = (1.2, 1.6)
UNDERLINE_OFFSET = 0.15
# A pixel with this coverage, of 255, is ink.
MIN_INK_COVERAGE = 128
# The numbers of words in a line that begin each group of the confidence report.
LINE_LENGTHS = (1, 2, 5, 10)
BATCH_SIZE = 32

# The x and y in the rendered page of each pixel of the warped one.
Coordinates = tuple[NDArray[np.float32], NDArray[np.float32]]


def rotate_grid(xs: NDArray[np.float32], ys: NDArray[np.float32], degrees: float) -> Coordinates:
    width, height = PAGE_SIZE
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    rotated_xs, rotated_ys = cv2.split(cv2.transform(cv2.merge([xs, ys]), matrix))
    return rotated_xs, rotated_ys


WARPS: dict[str, Callable[[NDArray[np.float32], NDArray[np.float32]], Coordinates]] = {
    "skewed 2 degrees": lambda xs, ys: rotate_grid(xs, ys, 2),
    "skewed 12 degrees": lambda xs, ys: rotate_grid(xs, ys, -12),
    "sideways": lambda xs, ys: (np.rot90(xs).copy(), np.rot90(ys).copy()),
    "upside down": lambda xs, ys: (np.rot90(xs, 2).copy(), np.rot90(ys, 2).copy()),
    "curved": lambda xs, ys: (xs, ys + 100 * (xs / PAGE_SIZE[0] - 0.5) ** 2),
}
CONDITIONS = ["clean", *WARPS, "underlined", "light on dark", "noisy JPEG"]


@dataclass
class RenderedPage:
    """A page, and the text and ink box of each of its words."""

    image: Image.Image
    words: list[Word]


def sample_words(rng: RandomGenerator, corpus: Corpus, font: Font, text_type: str, size: int) -> list[str]:
    """Return words that `font` can render, and that fill most of a line."""
    words: list[str] = []
    for _ in range(20):
        for word in sample_text(rng, corpus, text_type, 70).split():
            if font.load_size(size).getlength(" ".join([*words, word])) > PAGE_SIZE[0] - 2 * MARGIN:
                if words:
                    return words
            elif font.characters.issuperset(word):
                words.append(word)
    return words


def render_page(rng: RandomGenerator, corpus: Corpus, fonts: FontLibrary, condition: str) -> RenderedPage:
    """Render paragraphs of Khmer and English, each in its own font and size."""
    image = Image.new("L", PAGE_SIZE, 255)
    word_labels = Image.new("F", PAGE_SIZE)
    texts: list[str] = []
    y = MARGIN
    while y < PAGE_SIZE[1] - MARGIN:
        is_khmer = rng.bernoulli(0.7)
        font = fonts.sample_font(rng, fonts.khmer_fonts if is_khmer else fonts.latin_fonts)
        size = rng.randint(*FONT_SIZES)
        sized_font = font.load_size(size)
        pitch = round(size * rng.uniform(*(KHMER_LINE_PITCHES if is_khmer else ENGLISH_LINE_PITCHES)))
        for baseline in range(y, min(y + LINES_PER_PARAGRAPH * pitch, PAGE_SIZE[1] - MARGIN), pitch):
            x = MARGIN
            for text in sample_words(rng, corpus, font, "khmer" if is_khmer else "english", size):
                left, top, right, bottom = map(int, sized_font.getbbox(text, anchor="ls"))
                coverage = Image.new("L", (right - left, bottom - top))
                ImageDraw.Draw(coverage).text((-left, -top), text, 255, sized_font, anchor="ls")
                texts.append(text)
                image.paste(0, (x + left, baseline + top), coverage)
                ink = Image.fromarray(np.asarray(coverage) >= MIN_INK_COVERAGE)
                word_labels.paste(len(texts), (x + left, baseline + top), ink)
                x += round(sized_font.getlength(text + " "))
            if condition == "underlined":
                underline_y = baseline + UNDERLINE_OFFSET * size
                ImageDraw.Draw(image).line((MARGIN, underline_y, x, underline_y), 0, 2)
        y += LINES_PER_PARAGRAPH * pitch + size

    pixels = np.asarray(image)
    labels = np.asarray(word_labels)
    if condition in WARPS:
        height, width = pixels.shape
        x_grid, y_grid = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        coordinates = WARPS[condition](x_grid, y_grid)
        pixels = cv2.remap(pixels, *coordinates, cv2.INTER_CUBIC, borderValue=255)
        labels = cv2.remap(labels, *coordinates, cv2.INTER_NEAREST)
    return RenderedPage(degrade(rng, pixels, condition), list_words(labels, texts))


def degrade(rng: RandomGenerator, pixels: NDArray[np.uint8], condition: str) -> Image.Image:
    if condition != "noisy JPEG":
        return Image.fromarray(255 - pixels if condition == "light on dark" else pixels)
    lighting = np.linspace(0.55, 0.9, pixels.shape[1])
    noisy = (cv2.GaussianBlur(pixels, (0, 0), 0.6) + 20.0) * lighting + 8 * rng.gaussian_noise(pixels.shape)
    file = io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=50)
    return Image.open(file)


def list_words(labels: NDArray[np.float32], texts: list[str]) -> list[Word]:
    """Return the words that have ink in `labels`, where each has its index in `texts` plus 1."""
    ys, xs = np.nonzero(labels)
    word_indices = labels[ys, xs] - 1
    words = []
    for index, text in enumerate(texts):
        if (is_ink := word_indices == index).any():
            bbox = (int(xs[is_ink].min()), int(ys[is_ink].min()), int(xs[is_ink].max()) + 1, int(ys[is_ink].max()) + 1)
            words.append(Word(text, bbox, 1.0))
    return words


def compute_ious(first: list[Box], second: list[Box]) -> NDArray[np.float64]:
    """Return the intersection over union of each pair, `[first, second]`."""
    rows = np.reshape(first, (-1, 1, 4))
    columns = np.reshape(second, (1, -1, 4))
    overlaps = np.minimum(rows[..., 2:], columns[..., 2:]) - np.maximum(rows[..., :2], columns[..., :2])
    intersections = overlaps.clip(0).prod(axis=2)
    areas = (rows[..., 2:] - rows[..., :2]).prod(axis=2) + (columns[..., 2:] - columns[..., :2]).prod(axis=2)
    return intersections / (areas - intersections)


def score_boxes(args: argparse.Namespace) -> None:
    mixture = load_recipe("mixture").mixture
    corpus = Corpus(args.corpus, mixture.corpus_weights)
    fonts = FontLibrary(args.fonts, mixture.font_weights)
    pipeline = KhmerOCRPipeline()
    # For each recognized word: its groups, its highest IoU with a true word, and whether it has that word's text.
    rows: list[tuple[set[str], float, bool]] = []
    for condition in CONDITIONS:
        for index in range(args.pages):
            page = render_page(RandomGenerator(f"words/{args.seed}/{condition}/{index}"), corpus, fonts, condition)
            blocks = pipeline.process_document(page.image).blocks
            words = [word for block in blocks for line in block.lines for word in line.get_words()]
            ious = compute_ious([word.bbox for word in words], [word.bbox for word in page.words])
            for word, word_ious in zip(words, ious, strict=True):
                groups = {condition, "Khmer" if has_khmer(word.text) else "other scripts", "all"}
                rows.append((groups, word_ious.max(), page.words[word_ious.argmax()].text == word.text))

    print(f"{'':20}{'words':>8}{f'IoU >= {MIN_IOU}':>12}{'of correct words':>18}{'mean IoU':>10}")
    for group in [*CONDITIONS, "Khmer", "other scripts", "all"]:
        group_ious = np.array([iou for groups, iou, _ in rows if group in groups])
        correct_ious = np.array([iou for groups, iou, is_correct in rows if group in groups and is_correct])
        fractions = f"{np.mean(group_ious >= MIN_IOU):12.1%}{np.mean(correct_ious >= MIN_IOU):18.1%}"
        print(f"{group:20}{len(group_ious):8}{fractions}{group_ious.mean():10.3f}")


def score_confidences(args: argparse.Namespace) -> None:
    recognizer = Recognizer(args.model, args.decoder)
    # For each recognized word: its groups, its confidence, and whether it is correct.
    rows: list[tuple[set[str], float, bool]] = []
    for dataset in args.data:
        samples = load_samples(dataset)
        results = recognizer.iter_results((sample.image for sample in samples), BATCH_SIZE)
        for sample, result in zip(samples, results, strict=True):
            words = split_words(result)
            outcomes = find_correct_words([word.text for word in words], sample.text)
            for word, is_correct in zip(words, outcomes, strict=True):
                min_length = max(length for length in LINE_LENGTHS if length <= len(words))
                rows.append(({dataset, f"lines of {min_length}+ words", "all"}, word.confidence, is_correct))

    print(f"{'words':>8}{'confidence':>12}{'accuracy':>10}{'ECE':>8}")
    for group in [*args.data, *(f"lines of {length}+ words" for length in LINE_LENGTHS), "all"]:
        confidences = [confidence for groups, confidence, _ in rows if group in groups]
        outcomes = [is_correct for groups, _, is_correct in rows if group in groups]
        if confidences:
            error = compute_calibration_error(confidences, outcomes)
            print(f"{len(outcomes):8}{np.mean(confidences):12.3f}{np.mean(outcomes):10.3f}{error:8.3f}  {group}")
    for item in bin_confidences(confidences, outcomes):
        print(f"{item.word_count:8}{item.mean_confidence:12.3f}{item.accuracy:10.3f}{'':10}bin {item.min_confidence}")
    is_low = np.array(confidences) < LOW_CONFIDENCE_THRESHOLD
    is_wrong = ~np.array(outcomes)
    print(
        f"Below {LOW_CONFIDENCE_THRESHOLD}: {is_low.mean():.1%} of words, of which {is_wrong[is_low].mean():.1%} "
        f"are wrong, and {is_low[is_wrong].mean():.1%} of wrong words"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    boxes = subparsers.add_parser("boxes", help="compare word boxes with the ink of rendered words")
    boxes.add_argument("--corpus", type=Path, required=True, help="a directory of UTF-8 .txt files")
    boxes.add_argument("--fonts", type=Path, required=True, help="a directory of .ttf and .otf files")
    boxes.add_argument("--pages", type=int, default=6, help="the number of pages for each condition (default: 6)")
    boxes.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    boxes.set_defaults(run=score_boxes)
    confidences = subparsers.add_parser("confidences", help="measure the expected calibration error (ECE)")
    confidences.add_argument("data", nargs="+", help="datasets of labeled lines")
    confidences.add_argument("--model", help="a directory, bundled model or Hub id")
    confidences.add_argument("--decoder", help="the decoding strategy (default: joint)")
    confidences.set_defaults(run=score_confidences)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
