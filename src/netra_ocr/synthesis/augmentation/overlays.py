"""Add marks that are not part of the label to a text mask: rules, leaders, stamps and security patterns."""

import math

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.image_ops import estimate_baseline, get_coordinates, overlay_masks, rescale
from netra_ocr.synthesis.pages.graphics import generate_seal, generate_signature
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = [
    "add_dot_leader",
    "add_fill_in_rule",
    "add_ruled_lines",
    "add_smudge",
    "add_stamp",
    "generate_security_pattern",
]

# A rule under a narrower text could be part of a glyph.
_MIN_RULE_ASPECT_RATIO = 2
# The distance between a text and its dot leader, in pixels.
_LEADER_GAP = 4


def add_fill_in_rule(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Draw a form's dotted or solid rule through the feet of the letters, or through their subscripts."""
    height, width = text_mask.shape
    top = max(0, estimate_baseline(text_mask) + rng.randint(-1, 9))
    thickness = rng.randint(1, 2)
    if width < _MIN_RULE_ASPECT_RATIO * height or top + thickness >= height:
        return text_mask
    period = rng.uniform(3.5, 8)
    dash_length = period if rng.bernoulli(0.2) else thickness + rng.choice([0, 0, 1.5])
    rule = np.zeros_like(text_mask)
    rule[top : top + thickness, np.arange(width) % period < dash_length] = rng.uniform(0.5, 1)
    return np.maximum(text_mask, rule)


def add_ruled_lines(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Draw the faint horizontal lines of notebook paper."""
    lines = np.zeros_like(text_mask)
    lines[rng.randrange(20) :: rng.randint(14, 40)] = rng.uniform(0.1, 0.4)
    return overlay_masks(text_mask, lines)


def add_dot_leader(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Extend a tightly cropped mask with a dot leader, usually on the right."""
    bottom = estimate_baseline(text_mask) + 1
    dot_size = rng.randint(2, 3)
    leader = np.zeros((len(text_mask), rng.randint(50, 260)), np.float32)
    is_dot = np.arange(leader.shape[1] - _LEADER_GAP) % rng.uniform(dot_size + 2, 9) < dot_size
    leader[max(0, bottom - dot_size) : bottom, _LEADER_GAP:] = is_dot
    return np.hstack([text_mask, leader] if rng.bernoulli(0.85) else [leader[:, ::-1], text_mask])


def add_smudge(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Blur a region of about one letter."""
    x, _ = get_coordinates(text_mask.shape)
    distances = (x - rng.uniform(0, text_mask.shape[1])) / rng.uniform(7, 18)
    smudged = rng.uniform(0.5, 1.2) * cv2.GaussianBlur(text_mask, (0, 0), rng.uniform(1.2, 2.8))
    blended: FloatImage = text_mask + np.exp(-(distances**4)) * (smudged - text_mask)
    return blended


def add_stamp(rng: RandomGenerator, text_mask: FloatImage, lettering: FloatImage) -> FloatImage:
    """Overprint part of a signature, or of a round seal whose rim repeats `lettering`, in a lighter ink."""
    height, width = text_mask.shape
    if rng.bernoulli(0.3):
        stamp = generate_signature(rng, rng.randint(100, 300), rng.randint(60, 130))
    else:
        stamp = generate_seal(rng, rng.randint(180, 380), (255 * np.minimum(lettering, 1)).astype(np.uint8))
    x_shift = rng.uniform(0, width) - stamp.shape[1] / 2
    y_shift = height / 2 - rng.uniform(0, stamp.shape[0])
    visible_part = cv2.warpAffine(stamp, np.array([[1, 0, x_shift], [0, 1, y_shift]]), (width, height))
    return overlay_masks(text_mask, visible_part.astype(np.float32) * (rng.uniform(0.3, 0.75) / 255))


def generate_security_pattern(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Generate the background print of an identity card or a certificate, as a mask with the shape of `text_mask`."""
    shape = text_mask.shape
    height, width = shape
    match rng.weighted_choice({"guilloche": 5, "halftone": 1.5, "microtext": 1.5, "watermark": 1.5, "emblem": 1.5}):
        case "guilloche":
            return _generate_guilloche(rng, shape)
        case "halftone":
            x, y = get_coordinates(shape)
            frequency = math.sqrt(2) * math.pi / rng.uniform(2.6, 6)
            screen: FloatImage = np.maximum(np.sin(frequency * (x + y)) * np.sin(frequency * (x - y)), 0)
            return screen
        case "microtext":
            tile = rescale(text_mask, rng.uniform(0.15, 0.3))
            return np.pad(tile, [(0, height), (0, width)], "wrap")[:height, :width]
        case "watermark":
            angle = rng.choice([0, rng.uniform(-45, 45)])
            matrix = cv2.getRotationMatrix2D((rng.uniform(0, width), height / 2), angle, rng.uniform(2.5, 6))
            return cv2.warpAffine(text_mask, matrix, (width, height), borderMode=cv2.BORDER_WRAP)
        case _:
            is_contour = np.abs(rng.smooth_noise(shape, rng.log_uniform(6, 40))) < rng.uniform(0.15, 0.7)
            is_in_emblem = rng.smooth_noise(shape, 150) > -0.2
            return cv2.blur((is_contour & is_in_emblem).astype(np.float32), (2, 2))


def _generate_guilloche(rng: RandomGenerator, shape: tuple[int, ...]) -> FloatImage:
    """Generate one to three families of parallel sine waves."""
    x, y = get_coordinates(shape)
    spacing = rng.log_uniform(4, 16)
    pattern = np.zeros(shape, np.float32)
    for _ in range(rng.randint(1, 3)):
        wave = rng.uniform(2, 22) * np.sin(x / rng.log_uniform(7, 60) + rng.uniform(0, math.tau))
        distances = np.abs((y + wave + rng.gauss(0, 0.35) * x) % spacing - spacing / 2)
        pattern = np.maximum(pattern, np.clip(1.1 - rng.uniform(1, 1.8) * distances, 0, 1))
    return pattern
