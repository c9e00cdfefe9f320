"""Extract the characters of a PDF page's own text layer, with their positions and visibility."""

import ctypes
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
import pypdfium2.raw as pdfium

from netra_ocr.document import PageSource
from netra_ocr.pages.pdf.opening import open_pdf

__all__ = ["EmbeddedText", "Glyph", "extract_embedded_text"]

_INVISIBLE_MODES = {pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP}
# Visibility is tested on renders of this fraction of the page image's size.
_VISIBILITY_SCALE = 0.5
_MIN_GRAY_DIFFERENCE = 8
# In ems. A taller glyph is from a Type 3 font whose nominal size is arbitrary.
_MAX_GLYPH_HEIGHT = 4.0
_MIN_OBJECT_WIDTH = 0.01
_ACTUAL_TEXT = b"ActualText"
# PDFium reports a line-final hyphen as U+0002. Word encodes its bullet at the Symbol font's private-use code point.
_REPLACEMENTS = str.maketrans({"\x02": "-", "\u00ad": "-", "\uf0b7": "•"})

_Point = tuple[float, float]


@dataclass(slots=True)
class Glyph:
    """One character, or one /ActualText span. Coordinates are pixels of the page image.

    Args:
        text: The characters that it stands for.
        object_indices: The text objects that draw it. Each text-showing operator is one object, numbered in drawing
            order, including those in form XObjects.
        origin: The start of its baseline.
        direction: The unit vector along its baseline.
        advance: Its width along `direction`.
        font_size: The size of an em.
        has_space_before: Whether a space character precedes it.
        may_start_word: Whether a gap before it can be a word boundary rather than letter spacing.
        is_visible: Whether drawing it changes the page.
        has_outline: False for an empty glyph that only carries text, as Google Docs writes for Khmer subscripts.
        is_extractable: Whether PDFium's own text extraction returns `text`. It skips objects without an outline.
        bounds: The left, top, right and bottom of its outline.
    """

    text: str
    object_indices: list[int]
    origin: _Point
    direction: _Point
    advance: float
    font_size: float
    has_space_before: bool
    may_start_word: bool
    is_visible: bool
    has_outline: bool
    is_extractable: bool
    bounds: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)


@dataclass
class EmbeddedText:
    """A page's glyphs other than spaces, its number of text objects, and the objects that hold only spaces."""

    glyphs: list[Glyph] = field(default_factory=list)
    object_count: int = 0
    space_indices: set[int] = field(default_factory=set)


@dataclass(slots=True)
class _TextObject:
    index: int
    handle: Any
    is_painted: bool
    actual_text_mark: Any
    has_outline: bool = True
    has_space: bool = False


def extract_embedded_text(page_source: PageSource, width: int, height: int) -> EmbeddedText:
    """Extract the text of a PDF page whose image is `width` by `height` pixels.

    A page whose text is all in an invisible rendering mode, as OCR programs write it, has no glyphs.
    """
    with open_pdf(page_source.source) as pdf, closing(pdf[page_source.page_index]) as page:
        objects = _collect_text_objects(page)
        if not any(item.is_painted for item in objects.values()):
            return EmbeddedText([], len(objects))

        marks = {_get_address(item.actual_text_mark): item for item in objects.values() if item.actual_text_mark}
        actual_texts = {address: _read_actual_text(item.actual_text_mark) for address, item in marks.items()}
        extracted_texts = _extract_span_texts(page, objects) if marks else {}
        # Without the parameter, PDFium reports the characters that a span draws, and so their positions.
        for item in marks.values():
            pdfium.FPDFPageObjMark_RemoveParam(item.handle, item.actual_text_mark, _ACTUAL_TEXT)
        for item in objects.values():
            _expose_empty_object(item)
        glyphs, glyph_boxes = _read_characters(page, objects, _compute_page_to_image(page, width, height))
        _update_visibility(glyphs, glyph_boxes, _compute_text_mask(page, objects, width, height))
        span_addresses = [_get_address(item.actual_text_mark) for item in objects.values()]

    # PDFium sorts the objects of a line from left to right, but logical order is the drawing order.
    glyphs.sort(key=lambda glyph: glyph.object_indices[0])
    glyphs = _restore_dropped_spans(glyphs, span_addresses, list(objects.values()))
    glyphs = _merge_spans(glyphs, span_addresses, actual_texts, extracted_texts)
    glyphs = _remove_blank_glyphs(glyphs)
    _propagate_visibility(glyphs)
    space_indices = {item.index for item in objects.values() if item.has_space}
    space_indices -= {index for glyph in glyphs for index in glyph.object_indices}
    return EmbeddedText(glyphs, len(objects), space_indices)


def _collect_text_objects(page: Any) -> dict[int, _TextObject]:
    """Return the page's text objects in drawing order, by the address of their handle."""
    handles = [pdfium.FPDFPage_GetObject(page, index) for index in range(pdfium.FPDFPage_CountObjects(page))]
    objects = {}
    for index, (handle, mark) in enumerate(_iter_text_objects(handles, None)):
        is_painted = pdfium.FPDFTextObj_GetTextRenderMode(handle) not in _INVISIBLE_MODES
        objects[_get_address(handle)] = _TextObject(index, handle, is_painted, mark)
    return objects


def _get_address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _iter_text_objects(handles: list[Any], outer_mark: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each text object with its outermost mark that has /ActualText, or None."""
    for handle in handles:
        object_type = pdfium.FPDFPageObj_GetType(handle)
        if object_type == pdfium.FPDF_PAGEOBJ_TEXT:
            yield handle, outer_mark or _find_actual_text_mark(handle)
        elif object_type == pdfium.FPDF_PAGEOBJ_FORM:
            child_count = pdfium.FPDFFormObj_CountObjects(handle)
            children = [pdfium.FPDFFormObj_GetObject(handle, index) for index in range(child_count)]
            yield from _iter_text_objects(children, outer_mark or _find_actual_text_mark(handle))


def _find_actual_text_mark(handle: Any) -> Any:
    for index in range(pdfium.FPDFPageObj_CountMarks(handle)):
        mark = pdfium.FPDFPageObj_GetMark(handle, index)
        if pdfium.FPDFPageObjMark_GetParamValueType(mark, _ACTUAL_TEXT) == pdfium.FPDF_OBJECT_STRING:
            return mark
    return None


def _read_actual_text(mark: Any) -> str:
    # GetParamStringValue decodes the bytes as UTF-8, which corrupts UTF-16 and PDFDocEncoding strings.
    import pikepdf

    size = ctypes.c_ulong()
    pdfium.FPDFPageObjMark_GetParamBlobValue(mark, _ACTUAL_TEXT, None, 0, size)
    buffer = (ctypes.c_ubyte * size.value)()
    pdfium.FPDFPageObjMark_GetParamBlobValue(mark, _ACTUAL_TEXT, buffer, size.value, size)
    try:
        return str(pikepdf.String(bytes(buffer)))
    except UnicodeDecodeError:
        return "\ufffd"


def _expose_empty_object(item: _TextObject) -> None:
    """PDFium extracts nothing from an object of zero width. A stroke gives it a width, and still draws nothing."""
    left = ctypes.c_float()
    bottom = ctypes.c_float()
    right = ctypes.c_float()
    top = ctypes.c_float()
    pdfium.FPDFPageObj_GetBounds(item.handle, left, bottom, right, top)
    if item.is_painted and right.value - left.value < _MIN_OBJECT_WIDTH:
        item.has_outline = False
        pdfium.FPDFTextObj_SetTextRenderMode(item.handle, pdfium.FPDF_TEXTRENDERMODE_STROKE)
        pdfium.FPDFPageObj_SetStrokeWidth(item.handle, 1.0)
        # The identity transform recomputes the bounds.
        pdfium.FPDFPageObj_Transform(item.handle, 1, 0, 0, 1, 0, 0)


def _read_character(text_page: Any, index: int) -> str:
    code_point = pdfium.FPDFText_GetUnicode(text_page, index)
    return chr(code_point) if 0 < code_point <= sys.maxunicode else "\ufffd"


def _extract_span_texts(page: Any, objects: dict[int, _TextObject]) -> dict[int, str]:
    """Return what PDFium extracts for each /ActualText span, by the address of its mark."""
    texts: dict[int, str] = defaultdict(str)
    with closing(page.get_textpage()) as text_page:
        for index in range(text_page.count_chars()):
            item = objects.get(_get_address(pdfium.FPDFText_GetTextObject(text_page.raw, index)))
            if item is not None and item.actual_text_mark:
                texts[_get_address(item.actual_text_mark)] += _read_character(text_page.raw, index)
    return texts


def _compute_page_to_image(page: Any, width: int, height: int) -> np.ndarray:
    """Return the matrix, for `[x, y, 1] @`, from PDF user space to pixels."""
    image_corners = [(0, 0), (width, 0), (0, height)]
    page_corners = []
    for image_x, image_y in image_corners:
        x = ctypes.c_double()
        y = ctypes.c_double()
        pdfium.FPDF_DeviceToPage(page, 0, 0, width, height, 0, image_x, image_y, x, y)
        page_corners.append((x.value, y.value, 1.0))
    return np.linalg.solve(page_corners, image_corners)


def _read_characters(
    page: Any, objects: dict[int, _TextObject], page_to_image: np.ndarray
) -> tuple[list[Glyph], np.ndarray]:
    """Return a glyph for each character, and the `[glyphs, 2, 2]` corners of their tight bounding boxes."""
    (xx, xy), (yx, yy), (x_offset, y_offset) = page_to_image.tolist()
    scale = math.hypot(xx, xy)
    # The output parameters of the PDFium calls, allocated once.
    x = ctypes.c_double()
    y = ctypes.c_double()
    left = ctypes.c_double()
    right = ctypes.c_double()
    bottom = ctypes.c_double()
    top = ctypes.c_double()
    loose_box = pdfium.FS_RECTF()
    matrix = pdfium.FS_MATRIX()
    glyphs: list[Glyph] = []
    glyph_boxes = []
    previous_item = None
    has_generated_space = False
    with closing(page.get_textpage()) as text_page:
        raw = text_page.raw
        for index in range(text_page.count_chars()):
            character = _read_character(raw, index)
            item = objects.get(_get_address(pdfium.FPDFText_GetTextObject(raw, index)))
            if item is None or (character.isspace() and pdfium.FPDFText_IsGenerated(raw, index)):
                has_generated_space = True
                continue
            is_space = character.isspace() and not item.actual_text_mark
            item.has_space = item.has_space or is_space
            if item is not previous_item:
                pdfium.FPDFText_GetMatrix(raw, index, matrix)
                signed_size = pdfium.FPDFText_GetFontSize(raw, index)
                font_size = abs(signed_size) * math.hypot(matrix.c, matrix.d) * scale
                angle = math.atan2(matrix.b * signed_size, matrix.a * signed_size)
                cos = math.cos(angle)
                sin = math.sin(angle)
                direction = ((cos * xx + sin * yx) / scale, (cos * xy + sin * yy) / scale)
            pdfium.FPDFText_GetCharOrigin(raw, index, x, y)
            pdfium.FPDFText_GetCharBox(raw, index, left, right, bottom, top)
            pdfium.FPDFText_GetLooseCharBox(raw, index, loose_box)
            advance = max((loose_box.left - x.value) * cos, (loose_box.right - x.value) * cos)
            advance += max((loose_box.bottom - y.value) * sin, (loose_box.top - y.value) * sin)
            glyph_height = (abs((top.value - bottom.value) * cos) + abs((right.value - left.value) * sin)) * scale
            if glyph_height > _MAX_GLYPH_HEIGHT * font_size:
                font_size = glyph_height
            glyph = Glyph(
                text=character.translate(_REPLACEMENTS),
                object_indices=[item.index],
                origin=(x.value * xx + y.value * yx + x_offset, x.value * xy + y.value * yy + y_offset),
                direction=direction,
                advance=max(advance, 0.0) * scale,
                font_size=font_size,
                has_space_before=False,
                may_start_word=has_generated_space or item is not previous_item,
                is_visible=item.is_painted,
                has_outline=item.has_outline and left.value < right.value and not is_space,
                is_extractable=item.has_outline,
            )
            glyphs.append(glyph)
            glyph_boxes.append(((left.value, bottom.value, 1.0), (right.value, top.value, 1.0)))
            previous_item = item
            has_generated_space = False
    corners = np.reshape(glyph_boxes, (-1, 2, 3)) @ page_to_image
    for glyph, bounds in zip(glyphs, np.sort(corners, axis=1).reshape(-1, 4).tolist(), strict=True):
        glyph.bounds = tuple(bounds)
    return glyphs, corners


def _compute_text_mask(page: Any, objects: dict[int, _TextObject], width: int, height: int) -> np.ndarray:
    """Return the pixels that change when the text objects are deactivated.

    This one test covers hidden layers, clipping, transparency, white text and text under an image.
    """
    scale = _VISIBILITY_SCALE * max(width, height) / max(page.get_size())
    with closing(page.render(scale, grayscale=True, draw_annots=False)) as with_text:
        for item in objects.values():
            pdfium.FPDFPageObj_SetIsActive(item.handle, False)
        with closing(page.render(scale, grayscale=True, draw_annots=False)) as without_text:
            return cv2.absdiff(with_text.to_numpy(), without_text.to_numpy()) >= _MIN_GRAY_DIFFERENCE


def _update_visibility(glyphs: list[Glyph], glyph_boxes: np.ndarray, text_mask: np.ndarray) -> None:
    integral = cv2.integral(text_mask.astype(np.uint8))
    size = (text_mask.shape[1], text_mask.shape[0])
    boxes = np.nan_to_num(glyph_boxes) * _VISIBILITY_SCALE
    x0, y0 = np.clip(np.floor(boxes.min(axis=1) - 0.5), 0, size).astype(int).T
    x1, y1 = np.clip(np.ceil(boxes.max(axis=1) + 0.5), 0, size).astype(int).T
    pixel_counts = integral[y1, x1] - integral[y0, x1] - integral[y1, x0] + integral[y0, x0]
    for glyph, pixel_count in zip(glyphs, pixel_counts.tolist(), strict=True):
        if glyph.has_outline and pixel_count == 0:
            glyph.is_visible = False


def _propagate_visibility(glyphs: list[Glyph]) -> None:
    """A glyph without an outline is visible if the adjacent glyph before or after it is."""
    empty_glyphs = [glyph for glyph in glyphs if glyph.is_visible and not glyph.has_outline]
    for glyph in empty_glyphs:
        glyph.is_visible = False
    empty_ids = set(map(id, empty_glyphs))
    for sequence in (glyphs, glyphs[::-1]):
        for neighbor, glyph in itertools.pairwise(sequence):
            if id(glyph) in empty_ids and neighbor.is_visible:
                distance = math.dist(glyph.origin, neighbor.origin)
                glyph.is_visible = glyph.is_visible or distance < neighbor.advance + glyph.advance + glyph.font_size


def _restore_dropped_spans(glyphs: list[Glyph], span_addresses: list[int], objects: list[_TextObject]) -> list[Glyph]:
    """PDFium drops a glyph that repeats the previous one in place, even if /ActualText gives it another meaning."""
    reported_indices = {glyph.object_indices[0] for glyph in glyphs}
    restored = []
    for glyph, next_glyph in itertools.zip_longest(glyphs, glyphs[1:]):
        restored.append(glyph)
        index = glyph.object_indices[0] + 1
        if next_glyph is not None and next_glyph.object_indices[0] < index:
            continue
        while index < len(objects) and index not in reported_indices and not objects[index].has_outline:
            if span_addresses[index]:
                restored.append(replace(glyph, object_indices=[index], has_outline=False, is_visible=True))
            index += 1
    return restored


def _merge_spans(
    glyphs: list[Glyph], span_addresses: list[int], actual_texts: dict[int, str], extracted_texts: dict[int, str]
) -> list[Glyph]:
    """Replace the glyphs of each /ActualText span by one glyph with that text."""
    object_indices = defaultdict(list)
    for index, address in enumerate(span_addresses):
        object_indices[address].append(index)
    merged = []
    spans: dict[int, Glyph] = {}
    for glyph in glyphs:
        address = span_addresses[glyph.object_indices[0]]
        if not address:
            merged.append(glyph)
        elif address in spans:
            span = spans[address]
            offset = sum((glyph.origin[axis] - span.origin[axis]) * span.direction[axis] for axis in (0, 1))
            span.advance = max(span.advance, offset + glyph.advance)
            if glyph.has_outline:
                span.is_visible = glyph.is_visible or (span.has_outline and span.is_visible)
                span.bounds = _merge_bounds(span.bounds, glyph.bounds) if span.has_outline else glyph.bounds
                span.has_outline = True
        else:
            glyph.text = actual_texts[address]
            glyph.object_indices = object_indices[address]
            glyph.is_extractable = "".join(extracted_texts.get(address, "").split()) == "".join(glyph.text.split())
            spans[address] = glyph
            merged.append(glyph)
    return merged


def _merge_bounds(first: tuple[float, ...], second: tuple[float, ...]) -> tuple[float, ...]:
    return min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])


def _remove_blank_glyphs(glyphs: list[Glyph]) -> list[Glyph]:
    """Drop white space, and record each visible space in the `has_space_before` of the next glyph."""
    printable = []
    has_space = False
    for glyph in glyphs:
        if glyph.text.replace("\u200b", "").strip():
            glyph.has_space_before = has_space
            printable.append(glyph)
            has_space = False
        elif glyph.text.isspace() and glyph.is_visible:
            has_space = True
    return printable
