"""Lines and pages rendered with plain Pillow, so that the tests do not depend on `netra_ocr.synthesis`."""

import io
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

SYSTEM_FONTS = Path("/usr/share/fonts/truetype")
FONT_FILES = {
    "khmer": "khmeros/KhmerOSsiemreap.ttf",
    "battambang": "khmeros/KhmerOSbattambang.ttf",
    "muol": "khmeros/KhmerOSmuollight.ttf",
    "latin": "dejavu/DejaVuSans.ttf",
    "mono": "dejavu/DejaVuSansMono.ttf",
}
ROOT = Path(__file__).parent.parent

SENTENCES = (ROOT / "scripts" / "maintenance" / "sample_text.txt").read_text("utf-8").splitlines()
_KHMER_SENTENCE_COUNT = 16
KHMER = [text for text in SENTENCES[:_KHMER_SENTENCE_COUNT] if "PDF" not in text]
ENGLISH = SENTENCES[_KHMER_SENTENCE_COUNT:]

# The heading and the table of `render_notice`.
HEADING = "សេចក្តីជូនដំណឹង"
TABLE = [
    ["ឈ្មោះ", "ការចំណាយប្រចាំឆ្នាំ", ""],
    ["សៀវភៅ", "1,250", "300"],
    ["ការជួសជុលអគារសិក្សានិងបណ្ណាល័យ", "48,000", "7,500"],
    ["ទឹកស្អាត", "920", "65"],
]
_SEAL_COLOR = (200, 30, 40)


@cache
def load_font(font_name, size):
    """Load the font that has the key `font_name` in `FONT_FILES`, with complex text shaping."""
    return ImageFont.truetype(SYSTEM_FONTS / FONT_FILES[font_name], size, layout_engine=ImageFont.Layout.RAQM)


def select_font(text):
    return "latin" if text.isascii() else "khmer"


def render_line(text, font_name=None, size=32, margin=0.2):
    """Return black text on white. `margin` is a fraction of the text's height, added on every side."""
    font = load_font(font_name or select_font(text), size)
    canvas = Image.new("L", (round(font.getlength(text)) + 4 * size, 5 * size))
    ImageDraw.Draw(canvas).text((2 * size, 3 * size), text, 255, font, anchor="ls")
    text_mask = canvas.crop(canvas.getbbox())
    border = round(margin * text_mask.height)
    image = Image.new("L", (text_mask.width + 2 * border, text_mask.height + 2 * border), 255)
    image.paste(0, (border, border), text_mask)
    return image


def encode_image(image, image_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


class PageBuilder:
    """A white page, by default A4 at 150 dpi. `boxes` maps each text that was drawn to its bounding box."""

    def __init__(self, size=(1240, 1754)):
        self.image = Image.new("RGB", size, "white")
        self.draw = ImageDraw.Draw(self.image)
        self.boxes = {}

    def write(self, text, x, y, font_name=None, size=24, anchor="ls", color="black"):
        """Draw one line. With the default `anchor`, `x` and `y` are the start of its baseline."""
        font = load_font(font_name or select_font(text), size)
        self.draw.text((x, y), text, color, font, anchor=anchor)
        self.boxes[text] = self.draw.textbbox((x, y), text, font, anchor=anchor)

    def lines(self, texts, x, y, pitch=50, **style):
        """Draw `texts` one below another, with `pitch` pixels between baselines."""
        for index, text in enumerate(texts):
            self.write(text, x, y + index * pitch, **style)

    def rules(self, *segments):
        """Draw ruling lines, each given as x0, y0, x1, y1."""
        for segment in segments:
            self.draw.line(segment, "black", 2)


def render_letter(texts=KHMER[:8]):
    page = PageBuilder()
    page.lines(texts, 150, 300)
    return page


def render_notice():
    """Return a page with a heading, a paragraph, a list, a table, an English line, a seal and a page number."""
    page = PageBuilder()
    page.write(HEADING, 620, 220, "muol", 30, "ms")
    page.lines([f"{KHMER[2]} {KHMER[6]}", f"{KHMER[3]} {KHMER[4]}", KHMER[5]], 150, 320)
    page.lines([f"- {KHMER[10]}", f"- {KHMER[13]}"], 190, 510)
    _draw_table(page)
    page.write(ENGLISH[1], 150, 1020, size=22)
    _draw_seal(page)
    page.write("១២", 620, 1680, anchor="ms")
    return page


def _draw_table(page):
    """Draw `TABLE`, with a header that spans two columns and a cell that wraps."""
    page.rules(*[(150, y, 1090, y) for y in (640, 700, 760, 870, 930)])
    page.rules((150, 640, 150, 930), (420, 640, 420, 930), (760, 700, 760, 930), (1090, 640, 1090, 930))
    page.write(TABLE[0][0], 285, 680, anchor="ms")
    page.write(TABLE[0][1], 755, 680, anchor="ms")
    page.lines([TABLE[1][0], "ការជួសជុលអគារសិក្សា"], 165, 740, 60)
    page.lines(["និងបណ្ណាល័យ", TABLE[3][0]], 165, 848, 62)
    for row, y in zip(TABLE[1:], (740, 800, 910), strict=True):
        page.write(row[1], 740, y, size=22, anchor="rs")
        page.write(row[2], 1070, y, size=22, anchor="rs")


def _draw_seal(page):
    for radius in (110, 100, 66):
        page.draw.ellipse((900 - radius, 1250 - radius, 900 + radius, 1250 + radius), outline=_SEAL_COLOR, width=4)
    page.draw.regular_polygon((900, 1255, 50), 3, fill=_SEAL_COLOR)
