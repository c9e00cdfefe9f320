"""Render the replay samples that `netra-ocr finetune` uses against catastrophic forgetting."""

import argparse
import io
import tempfile
import zipfile
from pathlib import Path

from PIL import Image

from netra_ocr import checkpoint_path
from netra_ocr.checkpoint_io import load_vocabulary
from netra_ocr.finetuning.samplers import REPLAY_ARCHIVE
from netra_ocr.synthesis.generator import LineGenerator, SynthesisSources
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator
from netra_ocr.synthesis.symbols import replace_unsupported_symbols
from netra_ocr.synthesis.text_sampling import sample_text
from netra_ocr.tokenization.clusters import CONSONANTS, split_clusters
from netra_ocr.training.recipe import load_recipe

SEED = "reminders"
LINE_COUNT = 1200
MAX_CLUSTERS = 14
TEXT_TYPE_WEIGHTS = {
    "khmer": 64,
    "english": 8,
    "mixed": 6,
    "rare": 6,
    "field": 2,
    "date": 4,
    "money": 4,
    "id": 4,
    "fillers": 2,
}
SAMPLE_TEXT_PATH = Path(__file__).parent / "sample_text.txt"
# The Khmer sentences come first in that file, and the English ones follow.
KHMER_SENTENCE_COUNT = 16
PSEUDOWORD_LINE_COUNT = 1000
TOKENS_PER_PSEUDOWORD = 5
ZIPF_RANK_OFFSET = 20
# Four gray levels keep the archive small, and the margin identifies which of them is the background.
GRAY_LEVELS = (255, 170, 85, 0)
MARGIN = 4


def write_corpus(corpus_directory: Path, rng: RandomGenerator) -> None:
    """Write the sample sentences, and pseudowords whose clusters follow Zipf's law by vocabulary rank."""
    sentences = SAMPLE_TEXT_PATH.read_text("utf-8").splitlines()
    khmer_sentences = sentences[:KHMER_SENTENCE_COUNT]
    english_sentences = sentences[KHMER_SENTENCE_COUNT:]
    consonants = [cluster for cluster in split_clusters("".join(khmer_sentences)) if cluster in CONSONANTS]
    tokens = load_vocabulary(checkpoint_path("ocr-1-mini")).tokens
    ranked_clusters = [token for token in tokens if token[0] in CONSONANTS and len(token) > 1]
    weights = [1 / (rank + ZIPF_RANK_OFFSET) for rank in range(len(ranked_clusters))]

    def sample_pseudoword() -> str:
        word = ""
        for cluster in rng.choices(ranked_clusters, weights, k=TOKENS_PER_PSEUDOWORD):
            consonant = rng.choice(consonants)
            word += cluster
            if rng.bernoulli(0.5):
                word += consonant
        return word

    pseudoword_lines = [
        f"{sample_pseudoword()} {sample_pseudoword()}{sample_pseudoword()}" for _ in range(PSEUDOWORD_LINE_COUNT)
    ]
    (corpus_directory / "random.txt").write_text("\n".join(pseudoword_lines), "utf-8")
    (corpus_directory / "khmer.txt").write_text("\n".join(khmer_sentences * 4), "utf-8")
    (corpus_directory / "english.txt").write_text("\n".join(english_sentences), "utf-8")


def render_line(rng: RandomGenerator, generator: LineGenerator) -> tuple[str, FloatImage]:
    """Sample texts until one can be rendered, and return it with its text mask."""
    while True:
        text_type = rng.weighted_choice(TEXT_TYPE_WEIGHTS)
        text = sample_text(rng, generator.corpus, text_type, MAX_CLUSTERS)
        text_mask = render_text(rng, text, generator.fonts)
        if text_mask is not None:
            return replace_unsupported_symbols(text), text_mask


def encode_png(text_mask: FloatImage) -> bytes:
    """Quantize a text mask to `GRAY_LEVELS`, add the margin, and encode it as a palette PNG."""
    height, width = text_mask.shape
    palette_indices = ((len(GRAY_LEVELS) - 1) * text_mask).round().astype("uint8")
    image = Image.new("P", (width + 2 * MARGIN, height + 2 * MARGIN))
    image.putpalette([gray_level for gray_level in GRAY_LEVELS for _ in "RGB"])
    image.paste(Image.frombytes("P", (width, height), palette_indices.tobytes()), (MARGIN, MARGIN))
    buffer = io.BytesIO()
    image.save(buffer, "PNG", optimize=True)
    return buffer.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fonts", type=Path, required=True)
    args = parser.parse_args()

    rng = RandomGenerator(SEED)
    with tempfile.TemporaryDirectory() as temp_directory:
        corpus_directory = Path(temp_directory)
        write_corpus(corpus_directory, rng)
        generator = LineGenerator(SynthesisSources(corpus_directory, args.fonts), load_recipe("mixture").mixture)
    with zipfile.ZipFile(REPLAY_ARCHIVE, "w") as archive:
        for index in range(LINE_COUNT):
            text, text_mask = render_line(rng, generator)
            archive.writestr(zipfile.ZipInfo(f"{index}.png"), encode_png(text_mask))
            archive.writestr(zipfile.ZipInfo(f"{index}.txt"), text)


if __name__ == "__main__":
    main()
