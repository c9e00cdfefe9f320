import math
import re
import shutil
from dataclasses import replace

import pyarrow
import pytest
from fontTools.ttLib import TTFont
from PIL import Image
from pyarrow import parquet
from rendering import FONT_FILES, KHMER, SYSTEM_FONTS, encode_image, render_line

from netra_ocr.errors import ConfigError, DatasetError, ExternalError
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.recognition import recognize_batch
from netra_ocr.synthesis.generator import DataMixture, LineGenerator
from netra_ocr.synthesis.mixture import EMPTY_TEXT_TYPES, TEXT_TYPE_WEIGHTS
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.tokenization.clusters import ALPHABET
from netra_ocr.tokenization.normalization import normalize


@pytest.mark.slow
def test_line_generator_labels_match_images(line_generator):
    samples = [line_generator.sample(RandomGenerator(seed), 0.3) for seed in range(150)]
    predictions = recognize_batch([sample.image for sample in samples])
    assert compute_cer(predictions, [sample.text for sample in samples]) < 3


def generate_samples(sources, text_type, count):
    generator = LineGenerator(sources, DataMixture({text_type: 1}))
    return [generator.sample(RandomGenerator(seed)) for seed in range(count)]


@pytest.mark.slow
def test_line_generator_labels_are_normalized_and_within_alphabet(sources):
    text_types = TEXT_TYPE_WEIGHTS.keys() - {"foreign"}
    generator = LineGenerator(sources, DataMixture(dict.fromkeys(sorted(text_types), 1)))
    samples = [generator.sample(RandomGenerator(seed)) for seed in range(400)]
    assert {sample.text_type for sample in samples} == text_types
    for sample in samples:
        assert sample.text == normalize(sample.text)
        assert set(sample.text) <= set(ALPHABET)
        assert (sample.text == "") == (sample.text_type in EMPTY_TEXT_TYPES)


@pytest.mark.slow
def test_line_generator_labels_solid_bullets_and_unsupported_symbols(sources):
    characters = {character for sample in generate_samples(sources, "symbols", 60) for character in sample.text}
    assert set("•\ufffd☐") <= characters <= set(ALPHABET)


def test_line_generator_omits_dot_leader_from_label_when_type_is_contents(sources):
    for sample in generate_samples(sources, "contents", 5):
        assert re.fullmatch(r".*[^.…] \d+", sample.text)


@pytest.mark.slow
@pytest.mark.parametrize("code_points", [range(0x4E00, 0x5A00), range(0x0E01, 0x0E5B)], ids=["Chinese", "Thai"])
def test_line_generator_labels_each_foreign_run_with_one_replacement_character(sources, tmp_path, code_points):
    with TTFont(SYSTEM_FONTS / FONT_FILES["mono"]) as font:
        for table in font["cmap"].tables:
            if table.isUnicode():
                table.cmap = dict.fromkeys(code_points, "numbersign")
        font.save(tmp_path / "foreign.ttf")
    labels = [sample.text for sample in generate_samples(replace(sources, foreign_fonts=tmp_path), "foreign", 12)]
    assert {label.split().count("\ufffd") for label in labels} == {1}
    assert "\ufffd" in labels
    assert max(map(len, labels)) > 1


def test_line_generator_raises_when_foreign_fonts_are_missing_or_unsuitable(sources, tmp_path):
    with pytest.raises(DatasetError, match="requires --foreign-fonts"):
        generate_samples(sources, "foreign", 1)
    shutil.copy(SYSTEM_FONTS / FONT_FILES["mono"], tmp_path)
    with pytest.raises(DatasetError, match="neither Chinese nor Thai"):
        LineGenerator(replace(sources, foreign_fonts=tmp_path))


def test_line_generator_mixes_in_scans(sources, tmp_path):
    render_line("007").save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("007")
    generator = LineGenerator(replace(sources, scans=[tmp_path]), DataMixture(scan_share=0.5))
    samples = [generator.sample(RandomGenerator(seed)) for seed in range(20)]
    scans = [sample for sample in samples if sample.text_type == "scan"]
    assert {scan.text for scan in scans} == {"007"}
    assert 3 < len({scan.image.tobytes() for scan in scans}) < 17


def test_sample_style_follows_severity_and_text_type():
    def sample_styles(text_type, severity):
        mixture = DataMixture(styles={"sign": 1, "fax": 1})
        return {mixture.sample_style(RandomGenerator(seed), text_type, severity) for seed in range(30)}

    assert sample_styles("khmer", 0) == {"base"}
    assert sample_styles("khmer", 1) == {"sign", "fax"}
    assert sample_styles("passport", 1) == {"base", "fax"}


def test_line_generator_scales_severity_by_text_type(sources):
    generator = LineGenerator(sources, DataMixture({"id": 1, "word": 1}, severities={"id": 0}))
    pairs = [[generator.sample(RandomGenerator(seed), severity) for severity in (1, 0)] for seed in range(20)]
    assert {degraded.text_type for degraded, clean in pairs if degraded.image != clean.image} == {"word"}
    assert {degraded.text_type for degraded, _ in pairs} == {"id", "word"}


def test_line_generator_raises_with_install_hint_when_fribidi_is_missing(monkeypatch, sources):
    monkeypatch.setattr("PIL.features.check", lambda feature: False)
    with pytest.raises(RuntimeError, match="libfribidi0") as error:
        LineGenerator(sources)
    assert error.type is ExternalError


def test_line_generator_degrades_labeled_samples_and_preserves_their_text(sources, tmp_path):
    render_line("007").save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf007\r\n")
    columns = {"image": [{"bytes": encode_image(render_line(KHMER[0]))}], "text": [KHMER[0]]}
    parquet.write_table(pyarrow.table(columns), tmp_path / "b.parquet")
    generator = LineGenerator(replace(sources, labeled=[tmp_path]), DataMixture(labelled_share=1))
    samples = [generator.sample(RandomGenerator(seed)) for seed in range(12)]
    assert {sample.text for sample in samples} == {"007", KHMER[0]}
    assert len({sample.image.tobytes() for sample in samples}) == 12


def test_line_generator_uses_backgrounds_for_scene_text(sources, tmp_path):
    def generate_images(angle):
        Image.linear_gradient("L").rotate(angle).save(tmp_path / "photo.png")
        generator = LineGenerator(replace(sources, backgrounds=tmp_path), DataMixture(scene_share=1))
        return [generator.sample(RandomGenerator(seed)).image.tobytes() for seed in range(5)]

    assert generate_images(0) == generate_images(0) != generate_images(90)


@pytest.mark.parametrize(
    ("key", "value", "expected_text"),
    [
        ("scene_share", 1.5, "got 1.5"),
        ("scene_share", "0.1", "got '0.1'"),
        ("scene_share", math.nan, "got nan"),
        ("labelled_share", -0.1, "got -0.1"),
        ("labelled_share", True, "got True"),
        ("kinds", ["word"], "got ['word']"),
        ("kinds", {"word": -1}, "['word'] must be a finite number of at least 0, got -1"),
        ("kinds", {"word": 0}, "at least one positive weight, got {'word': 0}"),
        ("kinds", {"poem": 1}, "unknown text types ['poem']"),
        ("styles", {"sepia": 1}, "unknown styles ['sepia']"),
        ("styles", {"phone": 0}, "at least one positive weight, got {'phone': 0}"),
        ("final_styles", {"sepia": 1}, "unknown styles ['sepia']"),
        ("handwriting_fonts", "*Hand*", "array of strings, got '*Hand*'"),
        ("scan_share", 2, "got 2"),
        ("severities", {"poem": 1}, "unknown text types ['poem']"),
        ("severities", {"id": "low"}, "got 'low'"),
        ("corpus_weights", {"*.txt": math.inf}, "got inf"),
        ("font_weights", 2, "got 2"),
        ("font_weights", {"Noto": {"ttf": 2}}, "got {'ttf': 2}"),
    ],
)
def test_data_mixture_names_key_and_value_when_invalid(key, value, expected_text):
    with pytest.raises(ConfigError, match=rf"mixture\.{key}.*{re.escape(expected_text)}"):
        DataMixture(**{key: value})
