"""The editor's requests: edits, undo and downloads."""

import io
import re
import zipfile

import openpyxl
import pikepdf
import pypdfium2
import pytest
from editor_client import OTHER_DOCUMENT_ID, EditorClient
from fake_pipeline import get_first_lines
from rendering import KHMER, render_letter

from netra_ocr.app.downloads import DOWNLOAD_LABELS
from netra_ocr.data import load_samples
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.exporters import FORMATS, TABLE_FORMATS
from netra_ocr.recognition import recognize

pytestmark = pytest.mark.slow


def test_download_includes_corrections_in_every_format(notice_client):
    table = notice_client.find_block("table")
    notice_client.send_request("line", block=notice_client.find_block("paragraph")["id"], line=0, text="InLine")
    line_index = [line["cell"] for line in table["lines"]].index([1, 1])
    notice_client.send_request("line", block=table["id"], line=line_index, text="InCell")
    notice_client.send_request("cell", block=table["id"], row=3, column=2, text="draft")
    notice_client.send_request("cell", block=table["id"], row=3, column=2, text="WasEmpty")
    rows = table["rows"]
    rows[1][1] = "InCell"
    rows[3][2] = "WasEmpty"
    assert notice_client.find_block("table")["rows"] == rows
    assert notice_client.find_block("table")["lines"][-1]["bbox"] == pytest.approx([1020, 892, 1070, 912], abs=15)
    for extension in FORMATS:
        content = notice_client.download(extension[1:])
        if extension == ".docx":
            content = zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml")
        if extension == ".xlsx":
            content = str(list(openpyxl.load_workbook(io.BytesIO(content)).active.values)).encode()
        if extension == ".pdf":
            content = pypdfium2.PdfDocument(content)[0].get_textpage().get_text_range().encode()
        is_present = [word in content for word in (b"InLine", b"InCell", b"WasEmpty", b"draft", b"1,250<")]
        assert is_present == [extension not in TABLE_FORMATS, True, True, False, False], extension


def test_undo_reverts_edits_and_added_pages(notice_client):
    original_blocks = notice_client.send_request()["blocks"]
    heading_id = notice_client.find_block("heading")["id"]
    notice_client.send_request("type", block=heading_id, type="caption")
    notice_client.send_request("move", block=heading_id, offset=1)
    blocks = notice_client.send_request("remove", block=notice_client.find_block("figure")["id"])["blocks"]
    assert blocks[1]["type"] == "caption"
    assert len(blocks) == len(original_blocks) - 1
    assert "cannot become" in notice_client.send_request("type", block=heading_id, type="poem")["error"]
    render_letter().image.save(notice_client.directory / "more.png")
    notice_client.add_file("more.png")
    for _ in range(4):
        view = notice_client.send_request("undo")
    assert view["blocks"] == original_blocks
    assert view["pages"] == 1
    assert view["undo"] == "add scan.png"


def test_download_gives_training_lines_when_saved_document_is_reopened(notice_client):
    assert "No line has been" in notice_client.send_request("download", format="lines")["error"]
    confidences = [item["confidence"] for item in notice_client.send_request("review")["lines"]]
    assert confidences == sorted(confidences)
    notice_client.send_request("line", block=notice_client.find_block("list_item")["id"], line=0, text="corrected")
    assert "corrected" not in [item["text"] for item in notice_client.send_request("review")["lines"]]
    (notice_client.directory / "saved.json").write_bytes(notice_client.download("json"))

    notice_client.add_file("saved.json", OTHER_DOCUMENT_ID)
    assert "add scan.png too" in notice_client.send_request("download", OTHER_DOCUMENT_ID, format="pdf")["error"]
    notice_client.add_file("scan.png", OTHER_DOCUMENT_ID)
    assert notice_client.download("json", OTHER_DOCUMENT_ID) == notice_client.download("json")
    zipfile.ZipFile(io.BytesIO(notice_client.download("lines", OTHER_DOCUMENT_ID))).extractall(notice_client.directory)
    (line,) = load_samples(notice_client.directory / "corrected-lines")
    assert line.text == "corrected"
    assert compute_cer([recognize(line.image)], [f"- {KHMER[10]}"]) < 5


def test_line_edit_reaches_its_line_when_table_became_text(notice_client):
    table = notice_client.find_block("table")
    notice_client.send_request("cell", block=table["id"], row=3, column=2, text="added")
    target = notice_client.find_block("table")["lines"][4]
    notice_client.send_request("type", block=table["id"], type="paragraph")
    stale_request = {"line": 0, "quad": target["quad"], "expected": [target["text"]]}
    assert "error" not in notice_client.send_request("line", block=table["id"], text="corrected", **stale_request)
    block = next(block for block in notice_client.send_request()["blocks"] if block["id"] == table["id"])
    assert [line["quad"] for line in block["lines"] if line["text"] == "corrected"] == [target["quad"]]


def test_download_gives_the_reason_when_pdf_is_signed(tmp_path, ocr):
    with pikepdf.new() as pdf:
        pdf.add_blank_page()
        signature = pikepdf.Dictionary(Type=pikepdf.Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"0")
        field = pdf.make_indirect(pikepdf.Dictionary(FT=pikepdf.Name.Sig, T="signature", V=signature))
        pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[field], SigFlags=3)
        pdf.save(tmp_path / "contract.pdf")
    client = EditorClient(tmp_path, ocr)
    client.add_file("contract.pdf")
    error = client.send_request("download", format="pdf")["error"]
    assert "sign" in error
    assert "contract.pdf" in error
    assert str(tmp_path) not in error
    assert "content" in client.send_request("download", format="docx")
    client.sessions.stop()


def test_edit_is_rejected_when_page_or_text_is_stale(client):
    stale_page_id = client.send_request("view", OTHER_DOCUMENT_ID)["page"]["id"]
    client.add_file("scan.tif")
    assert (
        "no longer"
        in client.send_request("line", block=0, line=0, text="misplaced", target_page=stale_page_id)["error"]
    )
    assert client.send_request("line", block=0, line=0, text="misplaced", expected=["other"])["current"] == "scan.tif 0"
    assert get_first_lines(client)[0] == "scan.tif 0"


def test_undo_reverts_autosaves_of_one_edit_together(client):
    for text, edit_id in [("a", "first"), ("ab", "second"), ("abc", "second")]:
        client.send_request("line", OTHER_DOCUMENT_ID, block=0, line=0, text=text, edit_id=edit_id)
    assert client.send_request("undo", OTHER_DOCUMENT_ID)["blocks"][0]["text"] == "a"


def test_download_embeds_figures_in_markdown(notice_client):
    markdown = notice_client.download("md").decode()
    (label,) = re.findall(r"!\[.*?\]\[(.+?)\]", markdown)
    assert f"[{label}]: data:image/jpeg;base64,{notice_client.find_block('figure')['image']}" in markdown


def test_download_labels_cover_every_format():
    assert {f".{name}" for name in DOWNLOAD_LABELS} == FORMATS.keys() - {".htm"} | {".lines"}


def test_edit_is_rejected_when_table_shape_is_stale(notice_client):
    table = notice_client.find_block("table")
    target = {"block": table["id"], "shape": table["shape"]}
    notice_client.send_request("cell", row=3, column=2, text="typed", **target)
    assert "error" not in notice_client.send_request("delete_vector", axis="row", index=1, **target)
    assert (
        "changed in the meantime" in notice_client.send_request("delete_vector", axis="row", index=1, **target)["error"]
    )
    assert len(notice_client.find_block("table")["rows"]) == len(table["rows"]) - 1


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'[{"text": "a"}]', "not a Netra OCR document"),
        (b'{"version": 1, "pages": [[1]], "blocks": []}', "not a Netra OCR document"),
        (b'{"version": 1, "pages": 5, "blocks": []}', "not a Netra OCR document"),
        (b'{"version": 1, "pages": [{"index": "x"}], "blocks": []}', "not a Netra OCR document"),
        (b'{"name": "package"}', "not a Netra OCR document: 'version' is missing"),
        (b'{"version": 1,\n"pages": [', "the JSON is damaged or incomplete at line 2"),
        (b"[" * 100_000, "the JSON is damaged"),
        (b"PK", "not an image or a PDF. The accepted formats are PDF, PNG"),
    ],
    ids=range(8),
)
def test_upload_error_has_no_python_terms(create_client, tmp_path, content, expected):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=f"^file: {expected}") as error:
        create_client().upload("file")
    assert not re.search(r"indices|object|iterable|literal|Expecting", str(error.value))


def test_upload_error_names_no_flag_when_pdf_needs_password(create_client, tmp_path):
    with pikepdf.new() as pdf:
        pdf.add_blank_page()
        pdf.save(tmp_path / "locked.pdf", encryption=pikepdf.Encryption(user="user", owner="owner"))
    with pytest.raises(ValueError, match="^locked.pdf: the PDF needs a password. Save a copy"):
        create_client().upload("locked.pdf")
