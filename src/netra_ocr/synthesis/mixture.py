"""The sampling weights of the synthetic lines: text types, degradation styles, fonts and corpus files."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from netra_ocr.errors import ConfigError
from netra_ocr.synthesis.augmentation.styles import BASE_STYLE, STYLE_WEIGHTS
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["COMPOSITE_TEXT_TYPES", "EMPTY_TEXT_TYPES", "SCAN_TEXT_TYPE", "TEXT_TYPE_WEIGHTS", "DataMixture"]

# The default sampling weight of each text type. The names are recipe keys and values of `synth --kinds`.
TEXT_TYPE_WEIGHTS = {
    "khmer": 40.0,
    "prose": 9.0,
    "mixed": 6.0,
    "misspelt": 6.0,
    "uncommon": 7.0,
    "syllables": 2.5,
    "rare": 1.5,
    "doubled": 2.0,
    "word": 14.0,
    "character": 3.0,
    "wide": 0.7,
    "long": 0.15,
    "english": 16.0,
    "capitals": 4.5,
    "headword": 4.5,
    "acronym": 2.5,
    "letters": 2.5,
    "french": 5.0,
    "receipt": 5.0,
    "field": 4.0,
    "bilingual": 2.0,
    "cell": 2.0,
    "digits": 2.5,
    "date": 4.0,
    "money": 6.0,
    "id": 8.0,
    "passport": 1.5,
    "fillers": 1.2,
    "lookalikes": 3.0,
    "symbols": 5.0,
    "superscript": 3.5,
    "contents": 1.2,
    "checkboxes": 1.6,
    "foreign": 0.8,
    "ornament": 0.8,
    "blank": 1.0,
}
# The text types whose label is empty.
EMPTY_TEXT_TYPES = ("ornament", "blank")
# The text types that `sample_text` does not provide.
COMPOSITE_TEXT_TYPES = ("superscript", "contents", "checkboxes", "foreign", *EMPTY_TEXT_TYPES)
SCAN_TEXT_TYPE = "scan"

# Multipliers of the style weights, for the text types that are typical of one style.
_STYLE_MULTIPLIERS = {"receipt": {"thermal": 15.0}, "headword": {"sign": 9.0}, "word": {"sign": 2.4}}
_THERMAL_TEXT_TYPES = ("receipt", "english", "money", "id", "date")
# The multiplier for all other text types.
_THERMAL_MULTIPLIER = 0.4
# The styles that a text type does not occur in, or would be illegible in. The base style replaces them.
_EXCLUDED_STYLES = {
    **dict.fromkeys(["ornament", "foreign", SCAN_TEXT_TYPE], ("handwriting", "pen", "thermal", "photocopy")),
    **dict.fromkeys(["passport", "fillers", "lookalikes"], ("handwriting", "pen", "sign")),
}
# A text type whose severity multiplier is below this also gets the base style more often, in proportion.
_FULL_STYLE_SEVERITY = 0.55


@dataclass(frozen=True)
class DataMixture:
    """The sampling weights of the training data. The fields are the keys of a recipe's `[mixture]` table.

    Args:
        kinds: Sampling weights by text type.
        styles: Sampling weights by degradation style.
        final_styles: The weights that replace those in `styles` during the recipe's `final_share` of a run.
        corpus_weights: Sampling weights of corpus files by file name pattern. A file that matches none has weight 1.
        font_weights: Sampling weights of fonts by file name pattern, likewise.
        handwriting_fonts: File name patterns of the fonts of the style `handwriting`.
        scene_share: In the base style, the probability of a scene background instead of paper, at full severity.
        labelled_share: The probability of a sample from `SynthesisSources.labeled` instead of a synthetic line.
        scan_share: The probability of a sample from `SynthesisSources.scans`, likewise.
        severities: Multipliers of the degradation severity by text type. The default is 1.

    Raises:
        ConfigError: A value has the wrong type or is out of range, or a text type or a style is unknown.
    """

    kinds: Mapping[str, float] = field(default_factory=lambda: dict(TEXT_TYPE_WEIGHTS))
    styles: Mapping[str, float] = field(default_factory=lambda: dict(STYLE_WEIGHTS))
    final_styles: Mapping[str, float] = field(default_factory=dict)
    corpus_weights: Mapping[str, float] = field(default_factory=dict)
    font_weights: Mapping[str, float] = field(default_factory=dict)
    handwriting_fonts: Sequence[str] = ("*[Hh]and*", "*Script*")
    scene_share: float = 0.07
    labelled_share: float = 0.05
    scan_share: float = 0.05
    severities: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in ("kinds", "styles", "final_styles", "corpus_weights", "font_weights", "severities"):
            _validate_weights(key, getattr(self, key))
        for key in ("scene_share", "labelled_share", "scan_share"):
            _validate_probability(key, getattr(self, key))
        for key in ("kinds", "severities"):
            _validate_names(key, getattr(self, key), TEXT_TYPE_WEIGHTS, "text types")
        for key in ("styles", "final_styles"):
            _validate_names(key, getattr(self, key), STYLE_WEIGHTS, "styles")
        _validate_any_positive("kinds", self.kinds)
        _validate_any_positive("styles", self.styles)
        _validate_any_positive("final_styles", {**self.styles, **self.final_styles})
        patterns = self.handwriting_fonts
        if not isinstance(patterns, list | tuple) or not all(isinstance(pattern, str) for pattern in patterns):
            raise ConfigError(f"mixture.handwriting_fonts must be an array of strings, got {patterns!r}")

    def sample_style(self, rng: RandomGenerator, text_type: str, severity: float) -> str:
        """Sample a style that suits `text_type`. `severity` multiplies the probability of all but the base style."""
        style_probability = severity * min(1.0, self.severities.get(text_type, 1.0) / _FULL_STYLE_SEVERITY)
        if not rng.bernoulli(style_probability):
            return BASE_STYLE
        multipliers = dict(_STYLE_MULTIPLIERS.get(text_type, {}))
        if text_type not in _THERMAL_TEXT_TYPES:
            multipliers["thermal"] = _THERMAL_MULTIPLIER
        style = rng.weighted_choice({name: weight * multipliers.get(name, 1) for name, weight in self.styles.items()})
        return BASE_STYLE if style in _EXCLUDED_STYLES.get(text_type, ()) else style


def _is_number_in_range(value: object, maximum: float) -> bool:
    """Return whether `value` is a finite number in `[0, maximum]`. Booleans are not numbers here."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return 0 <= value <= maximum and value != math.inf


def _validate_probability(key: str, value: object) -> None:
    if not _is_number_in_range(value, maximum=1):
        raise ConfigError(f"mixture.{key} must be a number in [0, 1], got {value!r}")


def _validate_weights(key: str, weights: object) -> None:
    if not isinstance(weights, Mapping) or not all(isinstance(name, str) for name in weights):
        raise ConfigError(f"mixture.{key} must be a table of numbers with string keys, got {weights!r}")
    for name, weight in weights.items():
        if not _is_number_in_range(weight, maximum=math.inf):
            raise ConfigError(f"mixture.{key}[{name!r}] must be a finite number of at least 0, got {weight!r}")


def _validate_names(key: str, weights: Mapping[str, float], known_names: Collection[str], description: str) -> None:
    unknown_names = sorted(set(weights) - set(known_names))
    if unknown_names:
        raise ConfigError(
            f"mixture.{key} has unknown {description} {unknown_names}; expected any of {', '.join(known_names)}"
        )


def _validate_any_positive(key: str, weights: Mapping[str, float]) -> None:
    if not any(weight > 0 for weight in weights.values()):
        raise ConfigError(f"mixture.{key} must have at least one positive weight, got {weights!r}")
