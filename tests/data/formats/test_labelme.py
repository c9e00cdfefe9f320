import base64
import json

import pytest
from PIL import Image
from rendering import KHMER, PageBuilder, encode_image, render_line

from netra_ocr.data import load_samples
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.recognition import recognize_batch

COS_12_DEGREES = 0.9781
SIN_12_DEGREES = 0.2079


def paste_rotated_line(page, text, left, top):
    """Paste `text` rotated clockwise by 12 degrees, and return its corners."""
    line = render_line(text)
    rotated = line.rotate(-12, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    page.paste(rotated, (left, top))
    center_x = left + rotated.width / 2
    center_y = top + rotated.height / 2
    offsets = [(x * line.width / 2, y * line.height / 2) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return [
        (center_x + x * COS_12_DEGREES - y * SIN_12_DEGREES, center_y + x * SIN_12_DEGREES + y * COS_12_DEGREES)
        for x, y in offsets
    ]


@pytest.mark.parametrize("is_image_embedded", [False, True])
def test_load_samples_crops_and_deskews_labelme_shapes(write_files, tmp_path, is_image_embedded):
    page = PageBuilder((900, 600))
    page.write(KHMER[0], 50, 60)
    left, top, right, bottom = page.boxes[KHMER[0]]
    polygon = paste_rotated_line(page.image, KHMER[4], 50, 200)
    shapes = [
        {"label": KHMER[0], "points": [[right + 4, bottom + 4], [left - 4, top - 4]], "shape_type": "rectangle"},
        {"label": KHMER[4], "points": polygon, "shape_type": "polygon"},
    ]
    annotation = {"shapes": shapes, "imagePath": "..\\gone.png", "imageData": ""}
    files = {}
    if is_image_embedded:
        annotation["imageData"] = base64.b64encode(encode_image(page.image)).decode()
    else:
        files["images/p.png"] = encode_image(page.image)
    files["labels/p.json"] = json.dumps(annotation)

    samples = load_samples(write_files(tmp_path, files))
    assert compute_cer(recognize_batch([sample.image for sample in samples]), [KHMER[0], KHMER[4]]) < 2
