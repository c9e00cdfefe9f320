"""The Transformers tokenizer. All of its behavior is in `tokenizer.json`, which `vocabulary.py` builds."""

from transformers import TokenizersBackend

__all__ = ["NetraTokenizer"]


class NetraTokenizer(TokenizersBackend):
    """A cluster-level tokenizer.

    A Khmer cluster in the vocabulary is one token, and any other falls back to its units. Text is not normalized.
    """

    # No `__init__`: if there is one, `from_pretrained` rebuilds the backend without its clusters.
    model_input_names = ["input_ids"]
