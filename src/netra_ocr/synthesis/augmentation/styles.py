"""The degradation styles. Each converts a clean text mask to a line image from one kind of source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from netra_ocr.synthesis.augmentation import degrade
from netra_ocr.synthesis.augmentation.camera import add_occluder, apply_phone_camera, apply_uneven_lighting
from netra_ocr.synthesis.augmentation.glyphs import crop_to_mask, distort_glyphs
from netra_ocr.synthesis.augmentation.handwriting import imitate_handwriting
from netra_ocr.synthesis.augmentation.image_ops import estimate_stroke_width, overlay_masks, rescale, to_uint8
from netra_ocr.synthesis.augmentation.margins import add_margins, crop_among_neighbors
from netra_ocr.synthesis.augmentation.overlays import (
    add_dot_leader,
    add_fill_in_rule,
    add_ruled_lines,
    add_smudge,
    add_stamp,
    generate_security_pattern,
)
from netra_ocr.synthesis.augmentation.photometric import (
    UInt8Image,
    apply_sensor_effects,
    composite_on_background,
    composite_on_paper,
)
from netra_ocr.synthesis.augmentation.printing import apply_fax, apply_photocopier, apply_thermal_printer, apply_wear
from netra_ocr.synthesis.augmentation.signs import (
    bend_along_arc,
    composite_on_signboard,
    make_hollow,
    rotate_word,
    warp_perspective,
)
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["BASE_STYLE", "STYLE_WEIGHTS", "StyleOptions", "apply_style", "generate_blank_image"]

BASE_STYLE = "base"
# The default sampling weight of each style. The names are recipe keys and values of `synth --styles`.
STYLE_WEIGHTS = {
    BASE_STYLE: 35.0,
    "clean": 3.0,
    "phone": 14.0,
    "photocopy": 11.0,
    "sign": 9.0,
    "handwriting": 7.5,
    "pen": 4.5,
    "worn": 7.0,
    "security": 6.0,
    "thermal": 4.0,
    "fax": 4.0,
    "stamped": 2.5,
}

_CLEAN_SEVERITY = 0.1
# Aspect ratios of a text mask: below the first it is one glyph, and within the second it is a word.
_MAX_GLYPH_ASPECT_RATIO = 1.5
_WORD_ASPECT_RATIOS = (2, 10)
# A stamp, and wear even more so, would leave a shorter text illegible.
_MIN_STAMPED_ASPECT_RATIO = 3
_MIN_WORN_ASPECT_RATIO = 5
# Worn text is legible only from context, and text types without context have a lower severity than this.
_MIN_WORN_SEVERITY = 0.8
# Smaller masks, in pixels, get no smudge and no dot leader.
_MIN_MARKED_WIDTH = 60
_MIN_LEADER_HEIGHT = 24
# Thicker strokes, in pixels, and the small counters of taller text, which is Khmer, fill in when they are emboldened.
_MAX_EMBOLDENED_STROKE_WIDTH = 3.8
_MAX_EMBOLDENED_SIGN_HEIGHT = 40


@dataclass(frozen=True)
class StyleOptions:
    """The inputs of a style besides the text mask.

    Args:
        severity: A multiplier in `[0, 1]` of the probability or the strength of the style's degradations.
        scene_probability: In the base style, the probability of a scene background instead of paper.
        backgrounds: Grayscale photographs for scene backgrounds. If empty, these are generated.
    """

    severity: float
    scene_probability: float = 0.0
    backgrounds: Sequence[UInt8Image] = ()


def apply_style(rng: RandomGenerator, text_mask: FloatImage, style: str, options: StyleOptions) -> Image.Image:
    """Convert a tightly cropped text mask to a grayscale image, in a style that is a key of `STYLE_WEIGHTS`."""
    height, width = text_mask.shape
    if width < _MAX_GLYPH_ASPECT_RATIO * height and rng.bernoulli(0.25 * options.severity):
        # A glyph that is cropped without margins, as from a table cell.
        glyph_mask = rescale(np.pad(text_mask, rng.choice([0, 0, 1])), rng.uniform(0.7, 1.5))
        return Image.fromarray(to_uint8(255 * (1 - glyph_mask)))
    if style != "clean":
        text_mask = _add_common_defects(rng, text_mask, options.severity)
    return Image.fromarray(_STYLE_FUNCTIONS[style](rng, text_mask, options))


def generate_blank_image(rng: RandomGenerator, options: StyleOptions) -> Image.Image:
    """Generate an image without text: paper, a security pattern, a photograph or noise."""
    empty_mask = np.zeros((rng.randint(24, 60), int(rng.log_uniform(20, 500))), np.float32)
    match rng.weighted_choice({"paper": 4, "pattern": 2, "photograph": 2, "noise": 2}):
        case "paper":
            return Image.fromarray(_apply_base_style(rng, empty_mask, options))
        case "pattern":
            pattern = rng.uniform(0, 0.5) * generate_security_pattern(rng, empty_mask)
            image = composite_on_paper(rng, pattern, options.severity)
        case "photograph":
            image = composite_on_background(rng, empty_mask, options.backgrounds)
        case _:
            noise = rng.log_uniform(2, 120) * rng.smooth_noise(empty_mask.shape, rng.log_uniform(0.5, 3))
            image = rng.uniform(0, 255) + noise
    return Image.fromarray(apply_sensor_effects(rng, image, options.severity))


def _add_common_defects(rng: RandomGenerator, text_mask: FloatImage, severity: float) -> FloatImage:
    if rng.bernoulli(0.1 * severity):
        # Condensed or extended type.
        x_scale = rng.choice([rng.uniform(0.68, 0.85), rng.uniform(1.15, 1.4)])
        text_mask = rescale(text_mask, x_scale, 1, cv2.INTER_LINEAR)
    height, width = text_mask.shape
    if width > _MIN_MARKED_WIDTH and rng.bernoulli(0.03 * severity):
        text_mask = add_smudge(rng, text_mask)
    if width > _MIN_MARKED_WIDTH and height > _MIN_LEADER_HEIGHT and rng.bernoulli(0.015 * severity):
        text_mask = add_dot_leader(rng, text_mask)
    return text_mask


def _get_aspect_ratio(image: FloatImage | UInt8Image) -> float:
    return float(image.shape[1] / image.shape[0])


def _embolden(text_mask: FloatImage, kernel_width: int) -> FloatImage:
    if estimate_stroke_width(text_mask) > _MAX_EMBOLDENED_STROKE_WIDTH:
        return text_mask
    return crop_to_mask(cv2.dilate(np.pad(text_mask, 2), np.ones((2, kernel_width), np.uint8)))


def _crop_from_page(rng: RandomGenerator, text_mask: FloatImage, rule_probability: float = 0.07) -> FloatImage:
    """Add what a line's bounding box on a page contains besides the line."""
    crop = crop_among_neighbors(rng, text_mask) if rng.bernoulli(0.14) else add_margins(rng, text_mask, 1)
    return add_fill_in_rule(rng, crop) if rng.bernoulli(rule_probability) else crop


def _occlude_at_random(rng: RandomGenerator, gray: UInt8Image) -> UInt8Image:
    is_occluded = _get_aspect_ratio(gray) > _WORD_ASPECT_RATIOS[0] and rng.bernoulli(0.06)
    return add_occluder(rng, gray) if is_occluded else gray


def _apply_base_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    return np.asarray(degrade(rng, text_mask, options.severity, options.scene_probability, options.backgrounds))


def _apply_clean_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    return np.asarray(degrade(rng, text_mask, _CLEAN_SEVERITY))


def _apply_phone_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    text_mask = distort_glyphs(rng, text_mask, 0.55 * options.severity)
    if rng.bernoulli(0.25):
        text_mask = warp_perspective(rng, text_mask)
    image = apply_uneven_lighting(rng, composite_on_paper(rng, _crop_from_page(rng, text_mask), 0.6))
    return _occlude_at_random(rng, apply_phone_camera(rng, image, options.severity))


def _apply_photocopy_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    text_mask = distort_glyphs(rng, text_mask, 0.55 * options.severity)
    return apply_photocopier(rng, _crop_from_page(rng, text_mask))


def _apply_sign_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    min_aspect_ratio, max_aspect_ratio = _WORD_ASPECT_RATIOS
    if min_aspect_ratio < _get_aspect_ratio(text_mask) < max_aspect_ratio and rng.bernoulli(0.15):
        text_mask = rng.choice([bend_along_arc, rotate_word])(rng, text_mask)
    text_mask = distort_glyphs(rng, text_mask, 0.5)
    if len(text_mask) < _MAX_EMBOLDENED_SIGN_HEIGHT and rng.bernoulli(0.25):
        text_mask = _embolden(text_mask, rng.randint(2, 3))
    is_hollow = rng.bernoulli(0.16)
    if is_hollow:
        text_mask = make_hollow(rng, text_mask)
    if rng.bernoulli(0.6):
        text_mask = warp_perspective(rng, text_mask)

    text_mask = add_margins(rng, np.pad(text_mask, rng.choice([0, 2])), 0.7)
    composite = composite_on_background if rng.bernoulli(0.45) else composite_on_signboard
    image = composite(rng, text_mask, options.backgrounds)
    if rng.bernoulli(0.3):
        image = apply_uneven_lighting(rng, image)
    if rng.bernoulli(0.6):
        gray = apply_phone_camera(rng, image, (0.3 if is_hollow else 0.8) * options.severity)
    else:
        gray = apply_sensor_effects(rng, image, 0.3)
    return _occlude_at_random(rng, gray)


def _apply_pen_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    text_mask = imitate_handwriting(rng, text_mask)
    crop = crop_among_neighbors(rng, text_mask) if rng.bernoulli(0.2) else add_margins(rng, text_mask, 0.6)
    if rng.bernoulli(0.25):
        crop = add_ruled_lines(rng, crop)
    if rng.bernoulli(0.35):
        crop = add_fill_in_rule(rng, crop)
    gray = apply_sensor_effects(rng, composite_on_paper(rng, crop, 0.6), 0.55 * options.severity)
    return _occlude_at_random(rng, gray)


def _apply_worn_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    if _get_aspect_ratio(text_mask) < _MIN_WORN_ASPECT_RATIO or options.severity < _MIN_WORN_SEVERITY:
        return _apply_base_style(rng, text_mask, options)
    return apply_wear(rng, add_margins(rng, distort_glyphs(rng, text_mask, 0.4), 0.3))


def _apply_security_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    text_mask = distort_glyphs(rng, text_mask, 0.55 * options.severity)
    crop = _crop_from_page(rng, text_mask, rule_probability=0.3)
    pattern = rng.uniform(0.1, 0.5) * generate_security_pattern(rng, crop)
    image = composite_on_paper(rng, overlay_masks(crop, pattern), 0.6)
    if rng.bernoulli(0.35):
        return apply_sensor_effects(rng, image, 0.5)
    return apply_phone_camera(rng, apply_uneven_lighting(rng, image), 0.8 * options.severity)


def _apply_thermal_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    text_mask = apply_thermal_printer(rng, distort_glyphs(rng, text_mask, 0.55 * options.severity))
    image = composite_on_paper(rng, add_margins(rng, text_mask, 0.8), 0.7)
    return apply_sensor_effects(rng, image, 0.4 * options.severity)


def _apply_fax_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    return apply_fax(rng, _embolden(text_mask, 2) if rng.bernoulli(0.3) else text_mask)


def _apply_stamped_style(rng: RandomGenerator, text_mask: FloatImage, options: StyleOptions) -> UInt8Image:
    if _get_aspect_ratio(text_mask) < _MIN_STAMPED_ASPECT_RATIO:
        return _apply_base_style(rng, text_mask, options)
    stamped = add_stamp(rng, add_margins(rng, text_mask, 0.5), lettering=text_mask)
    return apply_sensor_effects(rng, composite_on_paper(rng, stamped, 0.3), 0.4)


_STYLE_FUNCTIONS: dict[str, Callable[[RandomGenerator, FloatImage, StyleOptions], UInt8Image]] = {
    BASE_STYLE: _apply_base_style,
    "clean": _apply_clean_style,
    "phone": _apply_phone_style,
    "photocopy": _apply_photocopy_style,
    "sign": _apply_sign_style,
    # The two differ only in the fonts in which the text is rendered.
    "handwriting": _apply_pen_style,
    "pen": _apply_pen_style,
    "worn": _apply_worn_style,
    "security": _apply_security_style,
    "thermal": _apply_thermal_style,
    "fax": _apply_fax_style,
    "stamped": _apply_stamped_style,
}
