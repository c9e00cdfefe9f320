import json
import sys

import pytest
from rendering import KHMER, render_line

# A stub with the arguments and the output format of Surya 0.22's command. Its blocks are not in reading order.
SURYA_STUB = """
import json, os, sys

image_directory, option, output_directory = sys.argv[1:]
assert option == "--output_dir"
results = {}
for filename in sorted(os.listdir(image_directory), reverse=True):
    stem = filename.split(".")[0]
    blocks = [
        {"html": f"<p>{stem}<br/>&lt;b&gt;</p>", "reading_order": 1, "error": False},
        {"html": "<h1>A</h1>", "reading_order": 0, "error": False},
    ]
    results[stem] = [{"blocks": blocks, "page": 1}]
result_directory = os.path.join(output_directory, os.path.basename(image_directory))
os.makedirs(result_directory)
with open(os.path.join(result_directory, "results.json"), "w") as file:
    json.dump(results, file)
"""


@pytest.fixture
def evaluate_command(tmp_path, monkeypatch):
    """The arguments that evaluate Surya on three lines, with only `tmp_path` on the PATH."""
    line_directory = tmp_path / "lines"
    line_directory.mkdir()
    texts_and_labels = [(KHMER[0], KHMER[0]), ("this is", "this is"), ("a cat", "<script>a cat")]
    for index, (text, label) in enumerate(texts_and_labels):
        render_line(text).save(line_directory / f"{index}.png")
        (line_directory / f"{index}.txt").write_text(label, "utf-8")
    monkeypatch.setenv("PATH", str(tmp_path))
    return ["evaluate", line_directory, "--model", "surya", "-o", tmp_path]


def test_surya_gives_install_hint_when_command_is_missing(run_cli, evaluate_command):
    _, _, stderr = run_cli(*evaluate_command)
    assert "pipx install surya-ocr" in stderr


@pytest.mark.slow
def test_surya_converts_command_output_to_text_in_reading_order(run_cli, evaluate_command, tmp_path):
    (tmp_path / "surya_ocr").write_text(f"#!{sys.executable}{SURYA_STUB}")
    (tmp_path / "surya_ocr").chmod(0o755)
    status, _, _ = run_cli(*evaluate_command)
    assert status == 0
    (result,) = json.loads((tmp_path / "report.json").read_bytes())["sets"][0]["results"]
    assert result["predictions"] == [f"A\n{index} <b>" for index in range(3)]
