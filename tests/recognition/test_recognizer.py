"""Line recognition on ONNX Runtime, with the bundled model."""

import string
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps
from rendering import ENGLISH, KHMER, load_font, render_line

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.recognition import read_line, recognize, recognize_batch
from netra_ocr.tokenization.clusters import split_clusters

DECODERS = ["joint", "ctc", "greedy", "ar", "beam", "blockwise"]
TEXTS = KHMER + ENGLISH
IMAGES = [render_line(text, size=26) for text in TEXTS]
# Longer than the model accepts.
LONG_TEXT = " ".join(3 * KHMER)


def sample_uniform_noise():
    rng = np.random.default_rng(0)
    rng.normal(200, 12, (40, 400))  # Skips the draws of the Gaussian image, so that the two are independent.
    return rng.integers(0, 256, (48, 400))


BLANK_IMAGE_FACTORIES = {
    "black": lambda: Image.new("L", (400, 40), 0),
    "gray": lambda: Image.new("L", (400, 40), 128),
    "white": lambda: Image.new("L", (400, 40), 255),
    "gaussian noise": lambda: np.random.default_rng(0).normal(200, 12, (40, 400)),
    "uniform noise": sample_uniform_noise,
}


@pytest.mark.slow
@pytest.mark.parametrize("decoder", DECODERS)
def test_recognize_batch_matches_pytorch(decoder, torch_pipeline):
    onnx_texts = recognize_batch(IMAGES, decoder=decoder)
    torch_texts = [result["text"] for result in torch_pipeline(IMAGES, decoder=decoder)]
    assert compute_cer(onnx_texts, TEXTS) < 1
    assert compute_cer(onnx_texts, torch_texts) < 0.3


@pytest.mark.slow
def test_joint_decoding_beats_ctc_and_matches_greedy_when_lines_are_degraded(sources):
    from netra_ocr.synthesis.generator import DataMixture, LineGenerator
    from netra_ocr.synthesis.rng import RandomGenerator

    generator = LineGenerator(sources, DataMixture())
    rng = RandomGenerator(0)
    samples = [generator.sample(rng, 1) for _ in range(400)]
    images = [sample.image for sample in samples]
    references = [sample.text for sample in samples]
    cer_by_decoder = {
        decoder: compute_cer(recognize_batch(images, decoder=decoder), references)
        for decoder in ("joint", "ctc", "greedy")
    }
    assert cer_by_decoder["joint"] < 0.8 * cer_by_decoder["ctc"]
    # Depending on the seed, joint decoding has up to a sixth more or fewer errors than greedy on this small corpus.
    assert cer_by_decoder["joint"] < 1.25 * cer_by_decoder["greedy"]


@pytest.mark.parametrize("text", ["teh goverment recieved", "Untied Natoins", "ព្រះរាជាណាចក្រកម្ពុបា", "សេចក្តីជួនដំណឹង"])
def test_recognize_keeps_misprints(text):
    assert recognize(render_line(text)) == text


@pytest.mark.parametrize("image_name", BLANK_IMAGE_FACTORIES)
@pytest.mark.parametrize("decoder", ["joint", "greedy"])
def test_recognize_returns_empty_text_when_image_is_blank(image_name, decoder):
    assert recognize(BLANK_IMAGE_FACTORIES[image_name](), decoder) == ""


@pytest.mark.parametrize("margin", [0, 0.1, 0.5, 1, 2])
@pytest.mark.parametrize("character", "១ក7")
def test_recognize_handles_single_character(character, margin):
    assert recognize(render_line(character, margin=margin)) == character


@pytest.mark.parametrize(
    "text", ["2020", "១០០០០០០", "11/11/2020", "012 222 222", "USD 10,000,000.00", "សុខ លីលី", "this is"]
)
def test_recognize_keeps_repeats(text):
    assert recognize(render_line(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "Herr Müller",
        "500 µg",
        "MoEYS",
        pytest.param("<script>", marks=pytest.mark.xfail(strict=True, reason="the model confuses > with an arrow")),
    ],
)
def test_recognize_keeps_rare_characters_and_letter_case(text):
    assert recognize(render_line(text, "latin")) == text


@pytest.mark.parametrize("text", ["ភ្ជួររាស់", "ការរៀន", "ភេរវកម្ម", "Hawaii skiing"])
@pytest.mark.parametrize("size", [20, 26, 32])
def test_recognize_does_not_merge_adjacent_narrow_letters(request, text, size):
    if text == "ភ្ជួររាស់" and size != 26:
        request.applymarker(pytest.mark.xfail(strict=True, reason="the model misrecognizes the cluster ភ្ជួ"))
    assert recognize(render_line(text, size=size)) == text


@pytest.mark.parametrize(
    "text",
    [
        "IDKHM1234567897".ljust(30, "<"),
        "P<KHMSAMPLE<<TEST<NAME".ljust(44, "<"),
        "N123456784KHM8501019F3001015".ljust(42, "<") + "06",
    ],
)
def test_recognize_handles_mrz_lines(text):
    assert recognize(render_line(text, "mono")) == text


@pytest.mark.slow
@pytest.mark.parametrize(("decoder", "max_cer"), [("joint", 1), ("blockwise", 2.5)])
def test_read_line_returns_whole_text_when_line_exceeds_model_limit(decoder, max_cer):
    image = render_line(LONG_TEXT, size=24)
    result = read_line(image, decoder)
    assert compute_cer([result.text], [LONG_TEXT]) < max_cer
    assert len(result.text) == pytest.approx(len(LONG_TEXT), rel=0.02)
    assert result.clusters[-1].x1 > 0.99 * image.width


@pytest.mark.slow
@pytest.mark.parametrize(
    "decoder",
    [
        "joint",
        pytest.param(
            "blockwise",
            marks=pytest.mark.xfail(strict=True, reason="The attention decoder alone has a CER of 1.6% on this line"),
        ),
    ],
)
def test_read_line_meets_target_cer_when_line_exceeds_model_limit(decoder):
    result = read_line(render_line(LONG_TEXT, size=24), decoder)
    assert compute_cer([result.text], [LONG_TEXT]) < 0.6


@pytest.mark.slow
def test_recognize_is_independent_of_batches_and_threads():
    images = [*IMAGES[:8], render_line(" ".join(KHMER[2:9]))]
    expected = [recognize(image) for image in images]
    assert recognize_batch(iter(images), batch_size=3) == expected
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(recognize, 4 * images)) == 4 * expected
    assert recognize_batch([]) == []


@pytest.mark.parametrize("margin", [0.2, 2])
def test_read_line_locates_clusters(margin):
    expected_clusters = split_clusters(KHMER[0])
    image = render_line(KHMER[0], margin=margin)
    text_left = ImageOps.invert(image).getbbox()[0]
    font = load_font("khmer", 32)
    clusters = read_line(image).clusters
    assert [cluster.text for cluster in clusters] == expected_clusters
    for index, cluster in enumerate(clusters):
        expected_x0 = text_left + font.getlength("".join(expected_clusters[:index]))
        expected_x1 = text_left + font.getlength("".join(expected_clusters[: index + 1]))
        overlap = min(cluster.x1, expected_x1) - max(cluster.x0, expected_x0)
        assert expected_x0 < (cluster.x0 + cluster.x1) / 2 < expected_x1
        assert overlap > 0.5 * (expected_x1 - expected_x0)


def test_read_line_gives_blurred_digit_lowest_confidence():
    image = render_line("4815162342", "mono")
    clean_result = read_line(image)
    digit = clean_result.clusters[5]
    box = (digit.x0, 0, digit.x1, image.height)
    image.paste(image.crop(box).filter(ImageFilter.MinFilter(5)).filter(ImageFilter.GaussianBlur(3)), box)
    result = read_line(image)
    least_confident = min(result.clusters, key=lambda cluster: cluster.confidence)
    assert least_confident.x0 < (digit.x0 + digit.x1) / 2 < least_confident.x1
    assert result.confidence < clean_result.confidence


@pytest.mark.parametrize("decoder", DECODERS)
def test_recognize_emits_only_allowed_characters(decoder):
    assert recognize(render_line("012 345 678"), decoder, allowed=string.digits) == "012345678"
    assert set(recognize(render_line("INV-2O2O"), decoder, allowed=string.digits)) <= set(string.digits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decoder": "best"}, "Unknown decoder"),
        ({"decoder": "blockwise", "beam_width": 3}, "needs the beam decoder"),
        ({"beam_width": 0}, "beam_width must"),
        ({"allowed": ""}, "no character"),
    ],
)
def test_recognize_raises_when_option_is_invalid(options, message):
    with pytest.raises(ValueError, match=message) as error:
        recognize(IMAGES[0], **options)
    assert isinstance(error.value, InvalidArgumentError)


def test_recognize_batch_rejects_single_path():
    with pytest.raises(TypeError, match="one image"):
        recognize_batch("line.png")


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_recognize_batch_rejects_single_array_and_accepts_stack(mode):
    array = np.asarray(IMAGES[0].convert(mode))
    with pytest.raises(TypeError, match="one image"):
        recognize_batch(array)
    assert recognize_batch(np.stack([array] * 3)) == [recognize(IMAGES[0])] * 3
