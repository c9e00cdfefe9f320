"""Choose a search, run it on an encoded line, and give each cluster its columns and its probability."""

import math
from dataclasses import dataclass
from difflib import SequenceMatcher

from .decoding_attention import ScoredToken, decode_beam, decode_blockwise, decode_greedy
from .decoding_backend import EncodedLine
from .decoding_ctc import AlignedCluster, decode_best_path
from .decoding_joint import Hypothesis, decode_joint
from .decoding_vocabulary import DecodingVocabulary

__all__ = ["DECODERS", "DECODER_NAMES", "DecodingOptions", "decode_line"]

DECODER_NAMES = ("joint", "ctc", "greedy", "beam", "blockwise")
# "ar" is another name for "greedy".
DECODERS = (*DECODER_NAMES, "ar")
_DEFAULT_BEAM, _WIDEST_BEAM = 3, 64


@dataclass(frozen=True)
class DecodingOptions:
    """
    Args:
        decoder: One of `DECODERS`. The default is `"joint"`, or `"beam"` if `beam_width` is given.
        beam_width: For `"beam"` only; 3 by default.
        allowed: The only characters that may be read.
    """

    decoder: str | None = None
    beam_width: int | None = None
    allowed: str | None = None

    def __post_init__(self) -> None:
        if self.decoder is not None and self.decoder not in DECODERS:
            raise ValueError(f"Unknown decoder {self.decoder!r}; choose from {', '.join(DECODERS)}")
        if self.beam_width is not None and not 1 <= self.beam_width <= _WIDEST_BEAM:
            raise ValueError(f"beam_width must be from 1 to {_WIDEST_BEAM}, not {self.beam_width}")
        if self.beam_width not in {None, 1} and self.decoder not in {None, "beam"}:
            raise ValueError(f"beam_width={self.beam_width} needs the beam decoder, not {self.decoder!r}")
        if self.allowed is not None and not isinstance(self.allowed, str):
            raise TypeError(f"allowed is a string of characters, not a {type(self.allowed).__name__}")


def decode_line(line: EncodedLine, lexicon: DecodingVocabulary, options: DecodingOptions) -> list[AlignedCluster]:
    restriction = lexicon.get_allowlist_mask(options.allowed)
    draft = decode_best_path(line.ctc_probabilities, lexicon, restriction.units)
    decoder = options.decoder or ("beam" if options.beam_width else "joint")
    if decoder == "ctc":
        return draft
    if decoder == "joint":
        return _locate(decode_joint(line, lexicon, restriction.units, draft), draft, len(line.ctc_probabilities))
    if decoder == "beam":
        choices = decode_beam(line, lexicon, restriction, options.beam_width or _DEFAULT_BEAM)
    else:
        choices = (decode_blockwise if decoder == "blockwise" else decode_greedy)(line, lexicon, restriction)
    return _locate(_clusters(choices, lexicon), draft, len(line.ctc_probabilities))


def _clusters(choices: list[ScoredToken], lexicon: DecodingVocabulary) -> Hypothesis:
    clusters: Hypothesis = []
    for token, probability in choices:
        units = lexicon.token_units[token]
        if clusters and lexicon.is_mark(units[0]):
            clusters[-1] = (clusters[-1][0] + units, clusters[-1][1] * probability)
        else:
            clusters.append((units, probability))
    return clusters


def _locate(clusters: Hypothesis, draft: list[AlignedCluster], columns: int) -> list[AlignedCluster]:
    """Give a search's clusters the columns of the draft's. A probability is the geometric mean of its and CTC's."""
    drafted, read = [span.units for span in draft], [units for units, _ in clusters]
    whole = [("equal", 0, len(read), 0, len(read))]
    changes = whole if drafted == read else SequenceMatcher(None, drafted, read, autojunk=False).get_opcodes()
    spans: list[AlignedCluster] = []
    for change, start, end, first, last in changes:
        old, new = draft[start:end], clusters[first:last]
        # What the CTC head did not give to its own reading is the most that it can have given to this one.
        spare = 1 - math.prod(span.probability for span in old or draft[max(start - 1, 0) : start + 1])
        if len(old) == len(new):
            for span, (units, probability) in zip(old, new, strict=True):
                ctc = span.probability if change == "equal" else 1 - span.probability
                spans.append(AlignedCluster(units, span.first_frame, span.last_frame, math.sqrt(ctc * probability)))
        elif new:
            left = old[0].first_frame if old else (draft[start - 1].last_frame + 1 if start else 0)
            right = old[-1].last_frame if old else (draft[start].first_frame - 1 if start < len(draft) else columns - 1)
            for place, (units, probability) in enumerate(new):
                column = min(left + round(max(right - left, 0) * (place + 0.5) / len(new)), columns - 1)
                spans.append(AlignedCluster(units, column, column, math.sqrt(spare * probability)))
        elif spans:
            spans[-1].probability *= math.sqrt(spare)
    return spans
