"""The state that the blocks of one page share: its canvas, body text style and colors."""

import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.canvas import Color, PageCanvas, TextStyle, clip_color
from netra_ocr.synthesis.pages.graphics import blend_with_color, generate_photograph
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["BLACK", "BLUE", "PEN_COLORS", "RED", "PageContext"]

BLACK = (25, 25, 25)
BLUE = (35, 70, 170)
RED = (210, 40, 50)
PEN_COLORS = [BLUE, BLUE, BLACK]

_ACCENT_COLORS = [BLUE, BLUE, (70, 150, 220), RED, (20, 130, 70), (190, 150, 40), (20, 20, 20)]
_BODY_TEXT_COLOR = (15, 15, 15)
_COLOR_JITTER_STD = 16


class PageContext:
    """A blank page with a randomly sampled size and typography.

    Attributes:
        rng: The random number generator.
        strip_cache: The source of text.
        photographs: Grayscale photographs for figures and posters. The list may be empty.
        canvas: The page.
        language: The strip type of most of the text.
        body_style: The style of the body text.
        line_spacing: The distance between lines, in x-heights.
    """

    def __init__(self, rng: RandomGenerator, strip_cache: TextStripCache, photographs: list[UInt8Image]) -> None:
        self.rng = rng
        self.strip_cache = strip_cache
        self.photographs = photographs
        self.canvas = PageCanvas(rng, width=rng.randint(620, 900), height=rng.randint(760, 1000))
        self.language = "english" if rng.bernoulli(0.2) else "khmer"
        x_height = rng.log_uniform(5.5, 11) if rng.bernoulli(0.72) else rng.log_uniform(4, 26)
        self.body_style = self.sample_style(x_height, self.jitter_color(_BODY_TEXT_COLOR))
        self.line_spacing = rng.uniform(2.15, 3.5) if rng.bernoulli(0.85) else rng.uniform(1.9, 4.5)

    def jitter_color(self, color: Color) -> Color:
        """Add Gaussian noise to each channel of `color`."""
        return clip_color(np.add(color, self.rng.numpy.normal(0, _COLOR_JITTER_STD, 3)))

    def sample_accent_color(self) -> Color:
        """Sample a color for a heading or a graphic."""
        return self.jitter_color(self.rng.choice(_ACCENT_COLORS))

    def draw_backdrop(self) -> None:
        """Fill the page with a surface such as a desk: a photograph that is blended with a solid color."""
        canvas = self.canvas
        photograph = generate_photograph(self.rng, canvas.width, canvas.height, self.photographs)
        color = clip_color(self.rng.numpy.normal(self.rng.uniform(30, 220), 30, 3))
        photograph_weight = self.rng.choice([0, self.rng.random(), 1])
        canvas.pixels[:] = blend_with_color(photograph, color, photograph_weight)

    def sample_style(
        self, x_height: float, color: Color, bold: bool = False, strip_type: str | None = None
    ) -> TextStyle:
        """Sample a font and a stretch. If `strip_type` is `None`, it is usually the language of the page."""
        if strip_type is None:
            strip_type = self.language if self.rng.bernoulli(0.88) else self.rng.choice(["khmer", "english"])
        strip = self.strip_cache.sample_strip(self.rng, strip_type, bold)
        return TextStyle(strip, x_height, color, stretch=self.rng.uniform(0.8, 1.2))
