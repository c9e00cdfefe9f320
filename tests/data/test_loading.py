"""`load_samples` on directories of label files and annotation files."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendering import KHMER, encode_image, render_line

from netra_ocr.data import load_samples
from netra_ocr.errors import DatasetError, PathNotFoundError

LABELS = ["007", KHMER[0], '"Yes," he said', "NA", "2020-01-02", "1.50"]
IMAGE_NAMES = [f"{index}.png" for index in range(len(LABELS))]
ROWS = list(zip(IMAGE_NAMES, LABELS, strict=True))
PNG = encode_image(render_line("Some words that leave room for any label"))
ROOT_IMAGES = dict.fromkeys(IMAGE_NAMES, PNG)
SUBDIRECTORY_IMAGES = {f"images/{name}": PNG for name in IMAGE_NAMES}


def format_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def format_jsonl(rows):
    return "\n".join(json.dumps({"image": name, "text": label}) for name, label in rows)


FILES_BY_FORMAT = {
    "label files with BOM and CRLF": {
        **ROOT_IMAGES,
        **{f"{index}.txt": f"\ufeff{label}\r\n" for index, label in enumerate(LABELS)},
    },
    "gt.txt and a macOS metadata file": {
        **ROOT_IMAGES,
        **{f"{index}.gt.txt": label for index, label in enumerate(LABELS)},
        "._0.png": b"x",
    },
    "images and labels directories": {
        **SUBDIRECTORY_IMAGES,
        **{f"labels/{index}.TXT": label for index, label in enumerate(LABELS)},
    },
    "CSV": {**ROOT_IMAGES, "metadata.csv": format_csv([("file_name", "text"), *ROWS])},
    "Excel CSV": {
        **SUBDIRECTORY_IMAGES,
        "a.csv": "\ufeffsep=;\r\n" + format_csv([("Label", "Image"), *(row[::-1] for row in ROWS)], delimiter=";"),
    },
    "CSV with a title and blank rows": {
        **ROOT_IMAGES,
        "a.csv": format_csv([("My lines", ""), ("", ""), ("image", "text"), *ROWS, ("", "")]),
    },
    "unquoted TSV": {
        **SUBDIRECTORY_IMAGES,
        "labels.txt": "".join(f"images\\{name}\t{label}\n" for name, label in ROWS),
    },
    "Excel TSV": {**ROOT_IMAGES, "a.tsv": format_csv(ROWS, delimiter="\t")},
    "quoted TSV": {**ROOT_IMAGES, "a.tsv": format_csv([("path", "gt"), *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL)},
    "JSONL with an unquoted number": {**ROOT_IMAGES, "a.jsonl": format_jsonl(ROWS).replace('"1.50"', "1.50")},
}


@pytest.mark.parametrize("format_name", FILES_BY_FORMAT)
def test_load_samples_preserves_labels(write_files, tmp_path, format_name):
    samples = load_samples(write_files(tmp_path, FILES_BY_FORMAT[format_name]))
    assert [(sample.image.name, sample.text) for sample in samples] == ROWS
    assert all(sample.image.is_file() for sample in samples)


# Characters that need quoting, separated by single spaces, which normalization leaves unchanged.
CSV_LABELS = st.text("ab0,;|\"' #", min_size=1).map(" ".join).map(str.split).map(" ".join)


@given(labels=st.lists(CSV_LABELS, min_size=1), delimiter=st.sampled_from(",;"))
def test_load_samples_round_trips_csv_writer_output(write_files, tmp_path_factory, labels, delimiter):
    rows = [("image", "text"), *(("a.png", label) for label in labels)]
    files = {"a.png": PNG, "any.csv": format_csv(rows, delimiter=delimiter)}
    directory = write_files(tmp_path_factory.getbasetemp() / "csv_round_trip", files)
    assert [sample.text for sample in load_samples(directory / "any.csv")] == labels


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"0.txt": "ក".encode("utf-16")}, r"0\.txt: not UTF-8"),
        ({"0.txt": "abc".encode("utf-16-le")}, r"0\.txt: not UTF-8"),
        ({"0.txt": "a", "0.jpg": PNG}, "matches another image"),
        ({"a.csv": "0.png,1,000\n"}, "line 1: more than 2 columns"),
        ({"a.csv": 'image,text\n0.png,"open\n1.png,b\n'}, "line 3: a quotation mark is out of place"),
        ({"a.csv": "image,text\n0.png,1.23457E+11\n"}, "line 2: a spreadsheet has turned"),
        ({"a.csv": "image,text\n0.png,#NAME?\n"}, "line 2: a spreadsheet has replaced the label"),
        ({"a.tsv": "0.png\t#VALUE!\n"}, "formula error #VALUE!"),
        ({"a.csv": "0.png;Err:509\n"}, "formula error Err:509"),
        ({"a.tsv": '0.png\t"1,000"\n'}, "the label's or a spreadsheet's"),
        ({"a.csv": "0.png,a\n1.png,b\n"}, "line 2: there is no image"),
        ({"a.csv": "picture,words\n0.png,a\n", "2.png": PNG}, r"2\.png: it has no label"),
        ({"a.csv": "id,picture,words\n1,0.png,a\n"}, "expected columns named"),
        ({"a.jsonl": '{"image": "0.png", "text": true}'}, "line 1: expected the strings"),
    ],
)
def test_load_samples_raises_with_cause_when_data_is_ambiguous(write_files, tmp_path, files, expected_message):
    with pytest.raises(DatasetError, match=expected_message):
        load_samples(write_files(tmp_path, {"0.png": PNG} | files))


def test_load_samples_raises_when_source_is_missing_or_empty(tmp_path):
    with pytest.raises(PathNotFoundError, match="source='.*missing'"):
        load_samples(tmp_path / "missing")
    with pytest.raises(DatasetError, match="contains no labeled samples"):
        load_samples(tmp_path)
