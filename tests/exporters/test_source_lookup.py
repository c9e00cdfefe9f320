"""`load_json` attaches the scan of a saved document, and no other file."""

import io
import json

import pytest
from PIL import Image, TiffImagePlugin
from rendering import PageBuilder

from netra_ocr.exporters import export, load_json
from netra_ocr.pages.loading import load_page

pytestmark = pytest.mark.slow

INVOICE = ["Invoice number 48213", "Payment is due in thirty days", "Total 1,250.00 USD", "Thank you for your order"]
SAME_TEMPLATE = [INVOICE[0].replace("213", "377"), INVOICE[1], INVOICE[2].replace("25", "98"), INVOICE[3]]
OTHER_TEXT = ["The meeting starts at noon", "Bring the signed forms", "Lunch is provided", "Parking is free"]


def render_page(texts):
    builder = PageBuilder((700, 340))
    builder.lines(texts, 60, 70, pitch=70)
    return builder.image


@pytest.fixture(scope="module")
def saved_json(ocr, tmp_path_factory):
    path = tmp_path_factory.mktemp("invoice") / "scan.tif"
    render_page(INVOICE).save(path)
    return json.dumps(ocr.process_document(path).to_dict())


@pytest.fixture
def data(saved_json):
    return json.loads(saved_json)


@pytest.fixture
def unhashed_data(data):
    del data["pages"][0]["source_sha256"]
    del data["pages"][0]["warnings"]
    return data


def load_document(directory, data):
    (directory / "saved.json").write_text(json.dumps(data))
    return load_json(directory / "saved.json")


def test_load_json_finds_scan_by_content(tmp_path, data, run_cli):
    render_page(SAME_TEMPLATE).save(tmp_path / "scan.tif")
    assert load_document(tmp_path, data).pages[0].origin is None
    exit_code, _, stderr = run_cli("read", tmp_path / "saved.json", "-o", tmp_path / "out.pdf")
    assert exit_code == 1
    assert "is not the scan" in stderr
    assert not (tmp_path / "out.pdf").exists()
    assert run_cli("read", tmp_path / "saved.json")[::2] == (0, "")
    render_page(INVOICE).save(tmp_path / "renamed.tiff")
    assert load_document(tmp_path, data).pages[0].origin.source == tmp_path / "renamed.tiff"


def test_export_rejects_scan_when_replaced_after_loading(tmp_path, data):
    render_page(INVOICE).save(tmp_path / "scan.tif")
    document = load_document(tmp_path, data)
    render_page(SAME_TEMPLATE).save(tmp_path / "scan.tif")
    with pytest.raises(ValueError, match="changed"):
        export(document, tmp_path / "out.pdf")
    assert not (tmp_path / "out.pdf").exists()


def test_load_json_finds_own_scan_when_unhashed_and_corrected(tmp_path, unhashed_data):
    lines = [line for block in unhashed_data["blocks"] for line in block["lines"]]
    lines[0]["text"] = "Invoice number 48218"
    lines[2] |= {"text": "Total 7,777.77 USD", "review": "checked"}
    lines[3]["text"] = "Rewritten in an editor"
    render_page(INVOICE).save(tmp_path / "scan.tif")
    document = load_document(tmp_path, unhashed_data)
    export(document, tmp_path / "out.pdf")
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")
    assert "saved_lines" not in document.to_dict()["pages"][0]


@pytest.mark.parametrize("texts", [SAME_TEMPLATE, OTHER_TEXT, []])
def test_load_json_rejects_other_scan_of_same_name_and_size_when_unhashed(tmp_path, unhashed_data, texts):
    render_page(texts).save(tmp_path / "scan.tif")
    assert load_document(tmp_path, unhashed_data).pages[0].origin is None


def test_load_json_keeps_frame_index_and_pixel_grid_when_unhashed(tmp_path, unhashed_data):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        Image.new("L", (70, 34)).save(writer, "TIFF", tiffinfo={254: 1})
        writer.newFrame()
        render_page(INVOICE).save(writer, "TIFF", dpi=(204, 98))
        writer.newFrame()
    (tmp_path / "scan.tif").write_bytes(file.getvalue())
    unhashed_data["pages"][0]["source_page"] = 1
    assert load_page(load_document(tmp_path, unhashed_data).pages[0].origin)[0].shape == (340, 700, 3)


@pytest.mark.parametrize(("texts", "is_expected"), [(INVOICE, True), (OTHER_TEXT, False), (INVOICE[:2], False)])
def test_load_json_checks_scan_when_unhashed_lines_have_low_confidence(tmp_path, unhashed_data, texts, is_expected):
    for block in unhashed_data["blocks"]:
        for line in block["lines"]:
            line["confidence"] = 0.3
    render_page(texts).save(tmp_path / "scan.tif")
    assert (load_document(tmp_path, unhashed_data).pages[0].origin is not None) == is_expected
