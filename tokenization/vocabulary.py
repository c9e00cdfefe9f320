"""Build a vocabulary from a corpus, and derive the tokenizer and the CTC units from it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

from .clusters import ALPHABET, CLUSTER_PATTERN, COENG, MARKS, SUBSCRIPTS, split_clusters, split_units
from .tokenization_netra import NetraTokenizer

__all__ = ["VOCABULARY_SIZE", "Vocabulary"]

VOCABULARY_SIZE = 2101

UNK_TOKEN = "<unk>"
PAD_TOKEN = "<pad>"
BOS_TOKEN = "<s>"
EOS_TOKEN = "</s>"
# In the order of their ids. Padding is not id 0, because beam search would then pad with the end token.
SPECIAL_TOKENS = (UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, EOS_TOKEN)
_MARK_UNITS = (*MARKS, *SUBSCRIPTS)
_BLANK_UNIT = ""
_BLANK_ID = 0


@dataclass(frozen=True)
class Vocabulary:
    """The tokens of a text recognition model.

    Attributes:
        tokens: The text of each token, in the order of their ids.
    """

    tokens: tuple[str, ...]

    @classmethod
    def from_corpus(cls, lines: Iterable[str], size: int = VOCABULARY_SIZE, alphabet: str = ALPHABET) -> "Vocabulary":
        """Build a vocabulary of the special tokens, every unit of the alphabet, and the most frequent clusters.

        Args:
            lines: The text in which clusters are counted.
            size: The maximum number of tokens.
            alphabet: The characters that get a token whether or not they occur in `lines`.

        Raises:
            ValueError: If `size` is too small for the special tokens and the alphabet.
        """
        required_tokens = dict.fromkeys([*SPECIAL_TOKENS, *_MARK_UNITS, *alphabet])
        if size < len(required_tokens):
            raise ValueError(f"size must be at least {len(required_tokens)} for the alphabet alone, got {size}")
        counts = Counter(cluster for line in lines for cluster in split_clusters(line))
        clusters = [
            cluster
            for cluster in counts
            if cluster not in required_tokens and all(unit in required_tokens for unit in split_units(cluster))
        ]
        clusters.sort(key=lambda cluster: (-counts[cluster], cluster))
        return cls((*required_tokens, *clusters[: size - len(required_tokens)]))

    @classmethod
    def from_tokenizer(cls, tokenizer: NetraTokenizer) -> "Vocabulary":
        id_by_token = tokenizer.get_vocab()
        return cls(tuple(sorted(id_by_token, key=id_by_token.__getitem__)))

    def add_characters(self, texts: Iterable[str]) -> "Vocabulary":
        """Return a copy with a token appended for each new character of `texts`. Existing ids do not change."""
        characters = {character for text in texts for character in text}
        new_tokens = sorted(characters - set(self.tokens))
        return Vocabulary((*self.tokens, *new_tokens))

    @property
    def units(self) -> Sequence[str]:
        """The CTC classes: the blank, then the marks, then the units that begin a cluster."""
        single_unit_tokens = [
            token for token in self.tokens if token not in SPECIAL_TOKENS and len(split_units(token)) == 1
        ]
        return list(dict.fromkeys([_BLANK_UNIT, *_MARK_UNITS, *single_unit_tokens]))

    @property
    def num_marks(self) -> int:
        """The number of CTC classes that continue a cluster."""
        return len(_MARK_UNITS)

    def get_token_units(self) -> list[list[int]]:
        """Return each token's CTC classes, padded with the blank to the same length. Special tokens are all blank."""
        id_by_unit = {unit: index for index, unit in enumerate(self.units)}
        token_units = []
        for token in self.tokens:
            units = [] if token in SPECIAL_TOKENS else split_units(token)
            token_units.append([id_by_unit[unit] for unit in units])
        max_length = max(map(len, token_units))
        return [unit_ids + [_BLANK_ID] * (max_length - len(unit_ids)) for unit_ids in token_units]

    def build_tokenizer(self) -> NetraTokenizer:
        """Build a tokenizer that looks each cluster up whole, and otherwise merges only a coeng with its letter."""
        id_by_token = {token: index for index, token in enumerate(self.tokens)}
        merges = [(COENG, subscript[1]) for subscript in SUBSCRIPTS]
        backend = Tokenizer(models.BPE(id_by_token, merges=merges, unk_token=UNK_TOKEN, ignore_merges=True))
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(CLUSTER_PATTERN), "isolated")
        backend.decoder = decoders.Fuse()
        backend.post_processor = processors.TemplateProcessing(
            single=f"$A {EOS_TOKEN}", special_tokens=[(EOS_TOKEN, id_by_token[EOS_TOKEN])]
        )
        return NetraTokenizer(
            tokenizer_object=backend,
            unk_token=UNK_TOKEN,
            pad_token=PAD_TOKEN,
            bos_token=BOS_TOKEN,
            eos_token=EOS_TOKEN,
            split_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
