"""Engine comparison and its text, JSON and HTML reports, through `netra-ocr evaluate`."""

import json

import pytest
from rendering import KHMER, PageBuilder, encode_image, render_letter, render_line

from netra_ocr.recognition import read_line

TABLE = [["Name", "Total"], ["Books", "1,200"], ["Water", "85"]]


def load_results(output_directory):
    return json.loads((output_directory / "report.json").read_bytes())["sets"][0]["results"]


def render_table_page(table):
    page = PageBuilder()
    page.draw.rectangle((200, 300, 1000, 300 + 60 * len(table)), outline="black", width=2)
    page.draw.line((700, 300, 700, 300 + 60 * len(table)), "black", 2)
    for index, (name, value) in enumerate(table):
        top = 300 + 60 * index
        page.draw.line((200, top, 1000, top), "black", 2)
        page.write(name, 220, top + 40)
        page.write(value, 720, top + 40)
    return page.image


@pytest.mark.slow
def test_evaluate_compares_models_and_tesseract_on_lines(run_cli, line_directory, tmp_path):
    models = ["ocr-1-mini", "ocr-1", "tesseract"]
    status, stdout, _ = run_cli("evaluate", line_directory, "--model", *models, "-o", tmp_path)
    assert status == 0
    assert "tokens/pass" in stdout

    mini, wide, tesseract = load_results(tmp_path)
    assert mini["predictions"] == wide["predictions"] == [KHMER[0], "this is", "a cat"]
    assert mini["back_end"] == "ONNX Runtime"
    assert wide["back_end"] == "PyTorch"
    assert tesseract["predictions"][1] == "this is"
    tokens_per_pass = {row["decoder"]: row["tokens_a_pass"] for row in mini["decoders"]}
    assert tokens_per_pass["greedy"] == 1 < tokens_per_pass["blockwise"]

    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<ins>&lt;script&gt;</ins>" in report
    assert "<script" not in report
    assert "<img" in report


@pytest.mark.slow
def test_evaluate_concatenates_pages_of_one_file(run_cli, tmp_path):
    pdf_options = {"save_all": True, "append_images": [render_letter(KHMER[3:6]).image], "resolution": 150}
    (tmp_path / "a.pdf").write_bytes(encode_image(render_letter(KHMER[:3]).image, "PDF", **pdf_options))
    _, _, stderr = run_cli("evaluate", "--pages", tmp_path, "-o", tmp_path)
    assert "a.txt: No such file" in stderr

    (tmp_path / "a.txt").write_text("\n".join(KHMER[:6]), "utf-8")
    status, stdout, _ = run_cli("evaluate", "--pages", tmp_path, "-o", tmp_path)
    assert status == 0
    assert load_results(tmp_path)[0]["cer"] < 2
    assert "Table accuracy" not in stdout


def test_evaluate_excludes_training_split_by_default(run_cli, line_directory, tmp_path):
    (line_directory / "a.csv").write_text("image,text,split\n0.png,a,train\n1.png,this is,test\n")
    run_cli("evaluate", line_directory / "a.csv", "--no-decoders", "-o", tmp_path)
    assert load_results(tmp_path)[0]["predictions"] == ["this is"]


@pytest.mark.slow
def test_evaluate_reports_table_accuracy_in_every_format(run_cli, tmp_path):
    # The table is on the second page. The labels differ from it in one cell, and list a table that does not exist.
    pdf_options = {"save_all": True, "append_images": [render_table_page(TABLE)], "resolution": 150}
    (tmp_path / "a.pdf").write_bytes(encode_image(render_letter(KHMER[:2]).image, "PDF", **pdf_options))
    (tmp_path / "a.txt").write_text("\n".join([*KHMER[:2], *map("\t".join, TABLE)]), "utf-8")
    (tmp_path / "a.tables.json").write_text(json.dumps([[*TABLE[:2], ["Water", "58"]], [["a", "b"], ["c", "d"]]]))

    status, stdout, _ = run_cli("evaluate", "--pages", tmp_path, "--model", "ocr-1-mini", "tesseract", "-o", tmp_path)

    assert status == 0
    mini, tesseract = load_results(tmp_path)
    assert mini["table_shape_accuracy"] == 50
    assert mini["table_cell_accuracy"] == 50
    assert [(table["is_shape_correct"], table["exact_cell_count"]) for table in mini["tables"]] == [
        (True, 5),
        (False, 0),
    ]
    assert tesseract["tables"] == []
    assert "table_cell_accuracy" not in tesseract

    text_rows = [" ".join(line.split()) for line in stdout.strip().splitlines()]
    assert text_rows[-3:] == ["a.pdf 1 3 x 2 yes 83.3", "a.pdf 2 2 x 2 no 0.0", "all 1 of 2 50.0"]
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<h3>Table accuracy of ocr-1-mini</h3>" in report
    assert "<td>3 x 2</td><td>yes</td><td>83.3</td>" in report


def test_evaluate_reports_low_confidence_error_fraction_in_every_format(run_cli, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(10)]
    for index, path in enumerate(paths):
        render_line(f"line {index}").save(path)
    result_by_path = {path: read_line(path) for path in paths}
    by_confidence = sorted(paths, key=lambda path: (result_by_path[path].confidence, result_by_path[path].text))
    # The labels are the predictions, with three edits in the least confident line and one in the most confident.
    suffix_by_path = {by_confidence[0]: "xyz", by_confidence[-1]: "x"}
    for path, result in result_by_path.items():
        path.with_suffix(".txt").write_text(result.text + suffix_by_path.get(path, ""), "utf-8")

    status, stdout, _ = run_cli("evaluate", tmp_path, "--no-decoders", "-o", tmp_path)

    assert status == 0
    assert load_results(tmp_path)[0]["low_confidence_error_fraction"] == 0.75
    _title, header, row = stdout.strip().splitlines()
    assert "errors in least confident 10%" in header
    assert row.split()[-2] == "75.0"
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<th>errors in least confident 10%</th>" in report
    assert "<td>75.0</td>" in report
