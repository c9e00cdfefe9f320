"""Word boxes and baselines, against the ink of rendered words."""

import cv2
import numpy as np
import pytest
from faulty_detection import list_lines
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pdf_building import NOTICE, add_mapped_line, create_pdf, format_text, serialize_pdf
from PIL import Image, ImageOps
from rendering import PageBuilder, load_font, select_font

from netra_ocr.document import TextLine
from netra_ocr.pages.candidates import Candidate
from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, LineGeometry
from netra_ocr.pages.orientation import OrientedPage
from netra_ocr.pages.words import add_words
from netra_ocr.recognition import Cluster, LineResult

SIZE = (700, 400)
FONT_SIZE = 28
ENGLISH = "a quick brown fox, jumping over"
KHMER = "ខ្យល់បក់ខ្លាំង ១២ កំពុងជួសជុល មក"
BASELINE = 200


def write_words(page, text, x=80, y=BASELINE):
    """Draw `text` word by word, and return an image of each word alone."""
    font_name = select_font(text)
    layers = []
    for word in text.split():
        layer = PageBuilder(page.image.size)
        for target in (page, layer):
            target.write(word, x, y, font_name, FONT_SIZE)
        layers.append(layer.image)
        x += round(load_font(font_name, FONT_SIZE).getlength(word + " "))
    return layers


def get_ink_box(image):
    return image.convert("L").point(lambda level: 255 * (level < 128)).getbbox()


def run_add_words(image, geometry, cluster_ranges, text):
    """Return a line of `text`, as if the recognizer had given the clusters `cluster_ranges`, in pixels of the crop."""
    pixels = np.asarray(image.convert("RGB"))
    detection = Detection([geometry])
    cropper = Cropper(pixels, detection)
    clusters = tuple(Cluster(cluster_text, x0, x1, 0.9) for cluster_text, x0, x1 in cluster_ranges)
    result = LineResult("".join(cluster.text for cluster in clusters), 0.5, clusters)
    line = TextLine(text, (0, 0, 1, 1), 0.5, tuple(geometry.get_polygon().round().astype(int).ravel().tolist()))
    candidate = Candidate(geometry, cropper.crop(geometry), result)
    add_words(OrientedPage(pixels, detection, 0.0, image.size), line, candidate, cropper.compute_grid(geometry))
    return line


def locate_rendered_words(image, text, boxes, position_error=0):
    """Run `add_words` on a horizontal line, whose words have `boxes`, without a model."""
    x0, y0, _, _ = np.min(boxes, axis=0)
    _, _, x1, y1 = np.max(boxes, axis=0)
    center_y = BASELINE - 0.3 * FONT_SIZE
    geometry = LineGeometry(np.array([[x0, center_y], [x1, center_y]]), center_y - y0, y1 - center_y)
    origin = x0 - round(0.28 * geometry.height) - position_error
    ranges = []
    for word, box in zip(text.split(), boxes, strict=True):
        if ranges:
            ranges.append((" ", ranges[-1][2], box[0] - origin))
        ranges.append((word, box[0] - origin, box[2] - origin))
    return run_add_words(image, geometry, ranges, text)


def assert_boxes(words, expected_boxes, tolerance):
    np.testing.assert_allclose([word.bbox for word in words], expected_boxes, atol=tolerance)


@pytest.mark.parametrize("text", [ENGLISH, KHMER])
@pytest.mark.parametrize("position_error", [-6, 0, 6])
def test_add_words_finds_ink_and_baseline_when_positions_are_inexact(text, position_error):
    page = PageBuilder(SIZE)
    boxes = [get_ink_box(layer) for layer in write_words(page, text)]
    line = locate_rendered_words(page.image, text, boxes, position_error)
    assert [word.text for word in line.words] == text.split()
    assert_boxes(line.words, boxes, tolerance=1)
    assert line.get_baseline()[1::2] == pytest.approx((BASELINE, BASELINE), abs=1.5)


@pytest.mark.parametrize("disturbance", ["inverted", "shadow", "underline", "adjacent lines", "leader"])
def test_add_words_ignores_other_foreground(disturbance):
    page = PageBuilder(SIZE)
    boxes = [get_ink_box(layer) for layer in write_words(page, ENGLISH)]
    image = page.image
    if disturbance == "inverted":
        image = ImageOps.invert(image)
    elif disturbance == "shadow":
        image = Image.fromarray((np.asarray(image) * np.linspace(0.55, 1, SIZE[0])[:, None]).astype(np.uint8))
    elif disturbance == "underline":
        page.rules((20, BASELINE + 3, 680, BASELINE + 3))
    elif disturbance == "adjacent lines":
        page.lines(["gypsy Jolly gypsy Jolly gypsy Jolly"] * 2, 80, BASELINE - 29, pitch=58, size=FONT_SIZE)
    else:
        page.write("......", boxes[-1][2], BASELINE, size=FONT_SIZE)
    assert_boxes(locate_rendered_words(image, ENGLISH, boxes).words, boxes, tolerance=2)


def test_add_words_keeps_word_unchanged_when_leader_is_removed():
    page = PageBuilder(SIZE)
    (name_box,) = map(get_ink_box, write_words(page, "Name"))
    page.write(".....", name_box[2], BASELINE, size=FONT_SIZE)
    _, y0, x1, y1 = get_ink_box(page.image)
    geometry = LineGeometry(np.array([[name_box[0], 192.0], [x1, 192.0]]), 192 - y0 + 2, 10)
    origin = name_box[0] - 7
    ranges = [("Name", 7, name_box[2] - origin), (".....", name_box[2] - origin, x1 - origin)]
    line = run_add_words(page.image, geometry, ranges, "Name.....")
    (whole_word,) = line.get_words()
    line.text = "Name"
    (name,) = line.get_words()
    assert_boxes([whole_word, name], [(name_box[0], y0, x1, y1), name_box], tolerance=1)
    assert name.confidence > whole_word.confidence


@given(
    pixels=arrays(np.uint8, (20, 60), elements=st.sampled_from([0, 120, 255])),
    endpoints=arrays(np.float64, (2, 2), elements=st.integers(0, 20)),
    ascent=st.floats(0.5, 15),
    descent=st.floats(0.5, 15),
    xs=st.lists(st.integers(0, 60), min_size=4, max_size=4).map(sorted),
)
def test_add_words_gives_nonempty_boxes_inside_page_for_any_input(pixels, endpoints, ascent, descent, xs):
    geometry = LineGeometry(endpoints + [[0, 0], [40, 0]], ascent, descent)
    ranges = [("a", xs[0], xs[1]), (" ", xs[1], xs[2]), ("-", xs[2], xs[3])]
    line = run_add_words(Image.fromarray(pixels), geometry, ranges, "a -")
    assert [word.text for word in line.words] == ["a", "-"]
    for x0, y0, x1, y1 in (word.bbox for word in line.words):
        assert 0 <= x0 < x1 <= 60 and 0 <= y0 < y1 <= 20


def bend(image):
    ys, xs = np.indices(image.size[::-1], np.float32)
    ys += 80 * (xs / image.width - 0.5) ** 2
    return Image.fromarray(cv2.remap(np.asarray(image), xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))


def assert_recognized_boxes(document, texts, layers):
    """A word that the model misrecognizes may differ in extent, so only most words must be found."""
    box_by_text = dict(zip(texts, map(get_ink_box, layers), strict=True))
    lines = list_lines(document)
    words = [word for line in lines for word in line.words if word.text in box_by_text]
    assert len(words) >= 0.7 * len(texts)
    assert_boxes(words, [box_by_text[word.text] for word in words], tolerance=2)
    for line in lines:
        assert [word.text for word in line.words] == line.text.split()
        corners = np.reshape([word.bbox for word in line.words], (-1, 2))
        assert (corners >= line.bbox[:2]).all() and (corners <= line.bbox[2:]).all()


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 3, -14, 90, 180, "curved"])
def test_process_document_gives_word_boxes_in_source_pixels(ocr, angle):
    def transform(image):
        return bend(image) if angle == "curved" else image.rotate(angle, Image.BICUBIC, True, fillcolor="white")

    page = PageBuilder(SIZE)
    layers = write_words(page, ENGLISH, y=150) + write_words(page, KHMER, y=220)
    document = ocr.process_document(transform(page.image))
    assert_recognized_boxes(document, f"{ENGLISH} {KHMER}".split(), map(transform, layers))


@pytest.mark.slow
def test_process_document_gives_word_boxes_of_vertical_line(ocr):
    size = (700, 700)
    page = PageBuilder(size)
    vertical_text = "Ministry of Health reference"
    layers = [layer.rotate(90) for layer in write_words(page, vertical_text, y=60)]
    page.image.paste(page.image.rotate(90))
    page.lines([ENGLISH] * 4, 160, 150, size=FONT_SIZE)
    assert_recognized_boxes(ocr.process_document(page.image), vertical_text.split(), layers)


@pytest.mark.slow
def test_process_document_gives_embedded_text_its_own_words(ocr):
    pdf = create_pdf(format_text(NOTICE, y=350))
    add_mapped_line(pdf, "Total amount payable", "Totalamount pay able")
    plain_line, respaced_line = list_lines(ocr.process_document(serialize_pdf(pdf)))
    assert [word.text for word in plain_line.words] == NOTICE.split()
    assert [word.text for word in respaced_line.words] == ["Totalamount", "pay", "able"]
    for line in (plain_line, respaced_line):
        assert {word.confidence for word in line.words} == {1.0}
        edges = [x for word in line.words for x in word.bbox[::2]]
        assert edges == sorted(edges)
    _, pay, able = respaced_line.words
    # Only "pay" descends, and only "able" ascends.
    assert pay.bbox[3] > able.bbox[3] + 3 and pay.bbox[1] > able.bbox[1] + 3
