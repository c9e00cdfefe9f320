"""Recognize one line, and render the result, the model's input chunks and the decoder's passes as HTML."""

import time
from collections.abc import Sequence
from dataclasses import replace
from html import escape

import numpy as np
from PIL import Image

from netra_ocr.processing.chunking import Chunker, Pixels
from netra_ocr.processing.decoding_vocabulary import DecodingVocabulary
from netra_ocr.processing.image_io import ImageSource, load_image
from netra_ocr.processing.line_decoder import LineDecoder
from netra_ocr.recognition import Cluster, LineResult
from netra_ocr.recognition.instrumentation import DecoderCall, RecordingBackend
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.utils.html_report import encode_jpeg_uri

__all__ = ["render_result"]

_LOW_CONFIDENCE_THRESHOLD = 0.9
_MAX_DISPLAYED_CHUNKS = 64
_MAX_PREVIEW_SIZE = (2000, 160)


def render_result(line_decoder: LineDecoder, source: ImageSource, decoder_name: str) -> tuple[str, str]:
    """Recognize `source` with the decoding strategy `decoder_name`, and return its text and the HTML."""
    backend = RecordingBackend(line_decoder.backend)
    start_time = time.perf_counter()
    image = load_image(source)
    result = Recognizer(replace(line_decoder, backend=backend), decoder_name).recognize(image)
    latency_ms = 1000 * (time.perf_counter() - start_time)

    summary = _render_image(image, result) + _render_text(result)
    summary += _render_statistics(result, latency_ms, len(backend.calls))
    cards = [
        f'<div class="card">{summary}</div>',
        _render_chunks(line_decoder.chunker, line_decoder.chunker.preprocess(image).chunks),
    ]
    if decoder_name == "blockwise":
        cards.append(_render_draft_tokens(line_decoder.vocabulary, backend.calls))
    return result.text, "".join(cards)


def _has_low_confidence(cluster: Cluster) -> bool:
    return cluster.confidence < _LOW_CONFIDENCE_THRESHOLD and cluster.text != " "


def _pluralize(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def _render_image(image: Image.Image, result: LineResult) -> str:
    """Render the input image, with a highlight over each low-confidence cluster."""
    highlights = []
    for cluster in filter(_has_low_confidence, result.clusters):
        left = cluster.x0 / image.width
        width = (cluster.x1 - cluster.x0) / image.width
        highlights.append(f'<i style="left:{left:.2%};width:{width:.2%}"></i>')
    data_uri = encode_jpeg_uri(image, _MAX_PREVIEW_SIZE)
    return f'<div class="line-image"><img alt="" src="{data_uri}">{"".join(highlights)}</div>'


def _render_text(result: LineResult) -> str:
    text = "".join(map(_render_cluster, result.clusters))
    if not text:
        return '<p class="hint">No text was found.</p>'
    return f'<p class="recognized-text" lang="km">{text}</p>'


def _render_cluster(cluster: Cluster) -> str:
    if _has_low_confidence(cluster):
        return f'<mark title="{cluster.confidence:.0%} confidence">{escape(cluster.text)}</mark>'
    return escape(cluster.text)


def _render_statistics(result: LineResult, latency_ms: float, pass_count: int) -> str:
    cluster_count = len([cluster for cluster in result.clusters if _has_low_confidence(cluster)])
    statistics = [
        f"<b>{latency_ms:.0f} ms</b>",
        f"<b>{result.confidence:.0%}</b> confidence",
        f"<b>{cluster_count}</b> low-confidence {_pluralize(cluster_count, 'cluster', 'clusters')}",
        f"<b>{pass_count}</b> decoder {_pluralize(pass_count, 'pass', 'passes')}",
    ]
    spans = "".join(f"<span>{statistic}</span>" for statistic in statistics)
    return f'<p class="statistics">{spans}</p>'


def _render_chunks(chunker: Chunker, chunks: Pixels) -> str:
    # The model's input has a foreground of high values, so it is inverted for display.
    scaled_chunks = chunks[:_MAX_DISPLAYED_CHUNKS, 0] * (255 / chunks.max(initial=1))
    gray_chunks = (255 - scaled_chunks).clip(0, 255).astype(np.uint8)
    data_uris = [encode_jpeg_uri(Image.fromarray(chunk), (chunker.width, chunker.height)) for chunk in gray_chunks]
    images = "".join(f'<span><img alt="" src="{data_uri}"></span>' for data_uri in data_uris)

    chunk_count = len(chunks)
    caption = f"{chunk_count} {_pluralize(chunk_count, 'chunk', 'chunks')} of {chunker.width} × {chunker.height} pixels"
    if chunk_count > _MAX_DISPLAYED_CHUNKS:
        caption += f", of which the first {_MAX_DISPLAYED_CHUNKS} are shown"
    caption += f". Adjacent chunks overlap by the tinted {chunker.overlap} pixels."
    return (
        f'<div class="card"><h3>Model input</h3><p class="hint">{caption}</p>'
        f'<div class="chunks" style="--overlap:{chunker.overlap / chunker.width:.0%}">{images}</div></div>'
    )


def _render_draft_tokens(vocabulary: DecodingVocabulary, calls: Sequence[DecoderCall]) -> str:
    """Render which draft tokens each forward pass of blockwise decoding accepted."""
    token_mask = vocabulary.get_allowlist_mask(None).tokens
    rows = []
    for call in calls:
        predicted_tokens = (call.scores + token_mask).argmax(axis=1).tolist()
        rows.append(f"<li>{_render_decoder_pass(vocabulary, call.input_ids[1:], predicted_tokens)}</li>")
    return (
        '<div class="card passes"><h3>Decoder passes</h3><p><span class="accepted">accepted draft token</span>'
        '<span class="predicted">decoder’s prediction</span><span class="rejected">rejected draft token</span></p>'
        f'<ol lang="km">{"".join(rows)}</ol></div>'
    )


def _render_decoder_pass(
    vocabulary: DecodingVocabulary, draft_tokens: Sequence[int], predicted_tokens: Sequence[int]
) -> str:
    accepted_count = 0
    for draft_token, predicted_token in zip(draft_tokens, predicted_tokens, strict=False):
        if draft_token != predicted_token or predicted_token == vocabulary.eos_token_id:
            break
        accepted_count += 1
    next_token = predicted_tokens[accepted_count]

    spans = [_render_token(vocabulary, token, "accepted") for token in draft_tokens[:accepted_count]]
    spans.append(_render_token(vocabulary, next_token, "predicted"))
    if next_token != vocabulary.eos_token_id:
        spans += [_render_token(vocabulary, token, "rejected") for token in draft_tokens[accepted_count:]]
    return "".join(spans)


def _render_token(vocabulary: DecodingVocabulary, token: int, class_name: str) -> str:
    text = "end" if token == vocabulary.eos_token_id else vocabulary.tokens[token].replace(" ", "␣")
    return f'<span class="{class_name}">{escape(text)}</span>'
