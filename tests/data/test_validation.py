"""Dataset validation and its HTML report, through `netra-ocr check-data`."""

import re

import pytest
from rendering import KHMER, encode_image, render_line

LABEL_BY_STEM = {
    "good": "007",
    "empty": " \n",
    "long": KHMER[0] * 3,
    "lines": "a\nb",
    "lost": "???",
    "omega": "<b>Ω",
    "order": "ស្រ្តី",
}
EXPECTED_ISSUES = [
    "error: .*empty.png.*empty",
    "error: .*long.png.*too long",
    "error: .*lines.png.*more than one line",
    "error: .*lost.png.*encoding",
    r"warning: .*omega.png.*Ω U\+03A9",
    "warning: .*order.png.*non-canonical",
    "error: .*bare.png.*missing",
    "error: .*bad.png.*not an image",
    "error: .*good.png.*twin.bmp.*both",
]


def test_check_data_reports_each_issue(run_cli, write_files, tmp_path):
    files = {
        "train/bare.png": encode_image(render_line("bare")),
        "train/bad.png": b"no",
        "train/bad.txt": "a",
        "test/twin.bmp": encode_image(render_line("good"), "BMP"),
        "test/twin.txt": "007",
    }
    for stem, label in LABEL_BY_STEM.items():
        files[f"train/{stem}.png"] = encode_image(render_line(stem))
        files[f"train/{stem}.txt"] = label
    report_path = tmp_path / "report.html"

    status, stdout, _ = run_cli("check-data", write_files(tmp_path / "data", files), "--sheet", report_path)

    assert status == 1
    *issue_lines, _summary = stdout.splitlines()
    assert len(issue_lines) == len(EXPECTED_ISSUES)
    assert [pattern for pattern in EXPECTED_ISSUES if not re.search(pattern, stdout)] == []
    report = report_path.read_text("utf-8")
    assert "&lt;b&gt;Ω" in report
    # One image per label in `LABEL_BY_STEM`, and twin.bmp.
    assert report.count("<img") == len(LABEL_BY_STEM) + 1


def test_check_data_succeeds_when_issues_are_only_warnings(run_cli, write_files, tmp_path):
    image = encode_image(render_line("Some words that leave room for any label"))
    status, _, _ = run_cli("check-data", write_files(tmp_path, {"a.png": image, "a.txt": "Ω"}))
    assert status == 0


@pytest.mark.parametrize(
    ("label", "expected_status"),
    [("\ufffd", 0), ("\ufffd500", 0), ("Hotel \ufffd", 0), ("caf\ufffd", 1), ("\ufffd\ufffd\ufffd", 1)],
)
def test_check_data_rejects_replacement_character_only_when_it_indicates_decoding_error(
    run_cli, write_files, tmp_path, label, expected_status
):
    image = encode_image(render_line("Some words that leave room for any label"))
    status, _, _ = run_cli("check-data", write_files(tmp_path, {"a.png": image, "a.txt": label}))
    assert status == expected_status
