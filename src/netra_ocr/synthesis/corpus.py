"""Load a directory of text files, and sample words and spans from it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from netra_ocr.data.samples import read_text
from netra_ocr.errors import DatasetError
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.tokenization.clusters import split_clusters
from netra_ocr.tokenization.normalization import normalize

__all__ = ["Corpus", "get_file_weight", "has_khmer"]

_KHMER_PATTERN = re.compile("[\u1780-\u17ff]")
_MIN_KHMER_LINE_FRACTION = 0.5
# A file whose mean line length, in characters, is below this is a word list.
_MAX_WORD_LIST_LINE_LENGTH = 20
_MAX_WORD_CLUSTERS = 16
# A cluster that occurs in fewer words is more often a typo than a valid spelling.
_MIN_WORDS_PER_CLUSTER = 3


def has_khmer(text: str) -> bool:
    """Return whether `text` contains a character of the Khmer Unicode block."""
    return _KHMER_PATTERN.search(text) is not None


def get_file_weight(path: Path, weights: Mapping[str, float]) -> float:
    """Return the product of the `weights` whose glob pattern matches the file name, or 1 if none matches."""
    return math.prod(weight for pattern, weight in weights.items() if fnmatch(path.name, pattern))


@dataclass(frozen=True)
class _CorpusFile:
    lines: list[str]
    is_khmer: bool
    is_word_list: bool
    weight: float


def _read_lines(path: Path) -> list[str]:
    """Return the lines of a text file that are not blank."""
    try:
        text = read_text(path)
    except DatasetError as error:
        raise DatasetError(f"{path}: {error}") from error
    return [line for line in text.splitlines() if line.strip()]


def _load_file(path: Path, weights: Mapping[str, float]) -> _CorpusFile | None:
    """Load a text file. Return `None` if it has only blank lines."""
    lines = _read_lines(path)
    if not lines:
        return None
    character_count = sum(map(len, lines))
    khmer_line_count = len([line for line in lines if has_khmer(line)])
    return _CorpusFile(
        lines,
        is_khmer=khmer_line_count >= _MIN_KHMER_LINE_FRACTION * len(lines),
        is_word_list=character_count < _MAX_WORD_LIST_LINE_LENGTH * len(lines),
        weight=math.sqrt(character_count) * get_file_weight(path, weights),
    )


class Corpus:
    """The UTF-8 `.txt` files under a directory, each with one paragraph or one word per line.

    Args:
        directory: The directory, which is searched recursively.
        weights: Sampling weights by file name pattern. A file is sampled in proportion to the square root of its
            character count, times its weight.
        french_words: A UTF-8 file with one French word per line. Only the text type `french` samples from it.

    Raises:
        DatasetError: A file is not UTF-8, or no file contains text.
    """

    def __init__(
        self, directory: Path, weights: Mapping[str, float] | None = None, french_words: Path | None = None
    ) -> None:
        self.french_words = _read_lines(french_words) if french_words else []
        files = [_load_file(path, weights or {}) for path in sorted(directory.rglob("*.txt"))]
        self._files = [file for file in files if file is not None]
        if not self._files:
            raise DatasetError(f"corpus={str(directory)!r} has no .txt file that contains text")

    def iter_lines(self, khmer: bool) -> Iterator[str]:
        """Yield the normalized lines of the Khmer files if `khmer` is true, and of the other files otherwise."""
        for file in self._files:
            if file.is_khmer == khmer:
                yield from map(normalize, file.lines)

    def sample_word(self, rng: RandomGenerator, khmer: bool) -> str:
        """Sample a word. Khmer has no spaces between words, so its words come from word lists if there are any."""
        file = self._sample_file(rng, khmer, prefer_word_list=khmer)
        line = rng.choice(file.lines)
        word = rng.choice(line.split())
        return "".join(split_clusters(word)[:_MAX_WORD_CLUSTERS])

    def sample_rare_cluster_word(self, rng: RandomGenerator) -> str:
        """Sample a cluster uniformly, and then a Khmer word that contains it, which oversamples rare clusters."""
        if not self._words_by_cluster:
            return self.sample_word(rng, khmer=True)
        words = rng.choice(self._words_by_cluster)
        return rng.choice(words)

    def sample_span(self, rng: RandomGenerator, khmer: bool, cluster_count: int) -> str:
        """Sample about `cluster_count` clusters of running text, or of concatenated words from a word list."""
        file = self._sample_file(rng, khmer)
        clusters = split_clusters(rng.choice(file.lines))
        if not file.is_word_list:
            # Sampling beyond both ends and clamping makes sentence boundaries as frequent as they are in print.
            start = rng.randint(-cluster_count // 2, max(0, len(clusters) - cluster_count // 2))
            start = max(0, min(start, len(clusters) - cluster_count))
            clusters = clusters[start:]
        while len(clusters) < cluster_count:
            omit_space = file.is_khmer and file.is_word_list and rng.bernoulli(0.7)
            separator = "" if omit_space else " "
            clusters += split_clusters(separator + rng.choice(file.lines))
        return "".join(clusters[:cluster_count])

    def _sample_file(self, rng: RandomGenerator, khmer: bool, prefer_word_list: bool = False) -> _CorpusFile:
        """Sample a file by weight. A filter that no file passes is ignored."""
        files = [file for file in self._files if file.is_khmer == khmer] or self._files
        if prefer_word_list:
            files = [file for file in files if file.is_word_list] or files
        return rng.choices(files, [file.weight for file in files])[0]

    @cached_property
    def _words_by_cluster(self) -> list[list[str]]:
        """For each cluster of the Khmer word lists, the words that contain it."""
        words_by_cluster = defaultdict(list)
        for file in self._files:
            if not (file.is_khmer and file.is_word_list):
                continue
            for word in file.lines:
                for cluster in split_clusters(word):
                    words_by_cluster[cluster].append(word)
        return [words for words in words_by_cluster.values() if len(words) >= _MIN_WORDS_PER_CLUSTER]
