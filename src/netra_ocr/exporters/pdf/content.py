"""Rewrite a page's content to hide selected text from extraction and insert the text layer. It renders as before."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import pikepdf
from pikepdf import Dictionary, Matrix, Name, Operator

from netra_ocr.exporters.pdf.fonts import FontFactory
from netra_ocr.exporters.pdf.glyphless_font import FONT_NAME
from netra_ocr.exporters.pdf.objects import ObjectId, copy_dictionary, get_dictionary, get_entry, get_list

__all__ = ["TextSelection", "blank_form_text", "edit_page_text"]

_SHOW_OPERATORS = {"Tj", "TJ", "'", '"'}
# Text rendering modes from this one up add the glyphs to the clipping path at the end of the text object.
_FIRST_CLIPPING_MODE = 4
_MIN_DETERMINANT = 1e-12


@dataclass
class TextSelection:
    """Which of a page's text objects, numbered as in `EmbeddedText`, stay extractable, and where new runs go.

    Args:
        object_count: The number of objects that PDFium found. If the content has another, the selection is not used.
        space_indices: The objects that hold only spaces, which are left as they are.
        kept_indices: The objects of confirmed lines, which are left as they are.
        crosswise_indices: The objects to leave as they are if their font also draws a kept object.
        continuation_indices: The objects that continue a kept line, before which nothing may be inserted.
        insertions: The runs to insert after each object. Those of index -1 start the page.
    """

    object_count: int
    space_indices: set[int] = field(default_factory=set)
    kept_indices: set[int] = field(default_factory=set)
    crosswise_indices: set[int] = field(default_factory=set)
    continuation_indices: set[int] = field(default_factory=set)
    insertions: dict[int, list[str]] = field(default_factory=dict)


@dataclass
class _GraphicsState:
    """`font` is the one that the source selects, or None if unknown. `is_blank` is whether its copy is selected."""

    matrix: Matrix = field(default_factory=Matrix)
    font: Any = None
    is_glyphless: bool = False
    font_size: Any = 0
    is_blank: bool = False
    is_clipping_text: bool = False


@dataclass
class _MarkedContent:
    """An open BMC or BDC operator at `position` in the output, after `blanked_count` objects were blanked."""

    position: int
    blanked_count: int
    tag: Any
    properties: Any


@dataclass
class _PageState:
    """What the page's stream and its form XObjects share during one rewrite."""

    pdf: pikepdf.Pdf
    fonts: FontFactory
    selection: TextSelection
    page_resources: Any
    object_count: int = 0
    blanked_count: int = 0
    kept_fonts: set[bytes] = field(default_factory=set)
    open_forms: set[ObjectId] = field(default_factory=set)
    pending_runs: list[str] = field(default_factory=list)
    tagged_forms: list[tuple[pikepdf.Stream, _StreamRewriter]] = field(default_factory=list)


def edit_page_text(
    pdf: pikepdf.Pdf, page: pikepdf.Page, runs: Iterable[str], selection: TextSelection | None, fonts: FontFactory
) -> None:
    """Blank the text of `page` that `selection` does not keep, and add the text layer.

    Args:
        runs: The invisible text objects for all the lines. They are consumed only if there is no usable `selection`.
    """
    resources = get_dictionary(page.obj, Name.Resources)
    _share_categories(pdf, resources)
    instructions = pikepdf.parse_content_stream(page)

    def rewrite(chosen: TextSelection, kept_fonts: set[bytes]) -> _StreamRewriter:
        page_state = _PageState(pdf, fonts, chosen, resources, kept_fonts=kept_fonts)
        rewriter = _StreamRewriter(page_state, resources, _GraphicsState(), is_page=True)
        rewriter.rewrite(instructions)
        return rewriter

    if selection is not None:
        rewriter = rewrite(selection, set())
        if selection.crosswise_indices:
            # The first pass found the kept fonts, some of which may be used only after the crosswise text.
            rewriter = rewrite(selection, rewriter.page_state.kept_fonts)
    if selection is not None and rewriter.page_state.object_count == selection.object_count:
        leading_runs = selection.insertions.get(-1, [])
        trailing_runs = rewriter.page_state.pending_runs
    else:
        rewriter = rewrite(TextSelection(0), set())
        selection = None
        leading_runs = []
        trailing_runs = list(runs)

    for form, form_rewriter in rewriter.page_state.tagged_forms:
        form.write(form_rewriter.serialize())
        form.Resources = form_rewriter.resources
    has_runs = bool(trailing_runs if selection is None else selection.insertions)
    if not has_runs and not rewriter.is_modified:
        return
    if has_runs:
        rewriter.add_resource(Name.Font, fonts.glyphless_font.key, fonts.glyphless_font.dictionary)
    streams = get_list(page.obj, Name.Contents)
    if rewriter.is_modified:
        streams = [pdf.make_stream(rewriter.serialize())]
    opening = pdf.make_stream(_format_runs(leading_runs, Matrix()) + b"q\n")
    closing = pdf.make_stream(rewriter.format_closing_operators() + b"Q\n" + _format_runs(trailing_runs, Matrix()))
    page.obj.Contents = pikepdf.Array([opening, *streams, closing])
    page.obj.Resources = rewriter.resources


def blank_form_text(pdf: pikepdf.Pdf, form: pikepdf.Stream, fonts: FontFactory) -> pikepdf.Stream:
    """Return a form XObject that draws as `form` does, and whose text extracts as spaces."""
    default_resources = get_dictionary(pdf.Root, Name.AcroForm, Name.DR)
    page_state = _PageState(pdf, fonts, TextSelection(0), default_resources)
    return _StreamRewriter(page_state, default_resources, _GraphicsState(), is_page=False).rewrite_form(form)


def _share_categories(pdf: pikepdf.Pdf, resources: Any) -> None:
    """Make the categories of shared `resources` indirect, or each page's copy would list every page's resources."""
    if resources.is_indirect:
        for key, category in list(resources.items()):
            if isinstance(category, Dictionary) and not category.is_indirect:
                resources[key] = pdf.make_indirect(category)


def _format_runs(runs: list[str], current_matrix: Matrix) -> bytes:
    """Return operators that draw `runs` in default user space, and leave the graphics state as it was."""
    if not runs:
        return b""
    inverse = " ".join(f"{value:.9f}" for value in current_matrix.inverse().shorthand)
    return "\n".join([f"q {inverse} cm 0 Tc 0 Tw 0 Ts", *runs, "Q\n"]).encode()


def _create_instruction(operator: str, *operands: Any) -> pikepdf.ContentStreamInstruction:
    return pikepdf.ContentStreamInstruction(list(operands), Operator(operator))


def _has_string(operands: Any) -> bool:
    """PDFium creates a text object only for an operator that shows at least one character."""
    shown = operands[-1] if len(operands) else None
    if isinstance(shown, pikepdf.String):
        return bool(bytes(shown))
    return isinstance(shown, pikepdf.Array) and any(isinstance(item, pikepdf.String) and bytes(item) for item in shown)


class _StreamRewriter:
    """Rewrites one content stream: a page's, or one invocation of a form XObject's."""

    def __init__(self, page_state: _PageState, resources: Any, state: _GraphicsState, is_page: bool) -> None:
        self.page_state = page_state
        self.resources = copy_dictionary(resources)
        self.is_modified = False
        self._is_page = is_page
        self._state = state
        self._saved_states: list[_GraphicsState] = []
        self._marks: list[_MarkedContent] = []
        self._copied_categories: set[str] = set()
        # Parsed instructions, and the bytes of inserted operators.
        self._output: list[Any] = []
        # The position in `_output` of the open BT operator.
        self._text_start: int | None = None
        self._has_source_text = False
        self._has_previous_run = False
        self._has_clipping_text = False

    def rewrite(self, instructions: list[Any]) -> None:
        handlers = {
            "q": self._save_state,
            "Q": self._restore_state,
            "cm": self._concatenate_matrix,
            "gs": self._set_extended_state,
            "Tf": self._set_font,
            "Tr": self._set_rendering_mode,
            "Tm": self._set_text_matrix,
            "BT": self._begin_text,
            "ET": self._end_text,
            "BMC": self._begin_marked_content,
            "BDC": self._begin_marked_content,
            "EMC": self._end_marked_content,
            "Do": self._draw_xobject,
        } | dict.fromkeys(_SHOW_OPERATORS, self._show_text)
        for instruction in instructions:
            # An operator of a corrupted stream may be any bytes.
            operator = instruction.operator.unparse().decode("latin-1")
            handlers.get(operator, self._output.append)(instruction)
        for mark in self._marks:
            self._remove_actual_text(mark)

    def serialize(self) -> bytes:
        groups = itertools.groupby(self._output, key=lambda item: isinstance(item, bytes))
        parts = [
            b"".join(items) if is_bytes else pikepdf.unparse_content_stream(list(items)) for is_bytes, items in groups
        ]
        return b"\n".join(parts)

    def format_closing_operators(self) -> bytes:
        """Return the operators that close whatever the stream left open."""
        end_text = b"" if self._text_start is None else b"ET\n"
        return b"\n" + end_text + b"EMC\n" * len(self._marks) + b"Q\n" * len(self._saved_states)

    def add_resource(self, category: Name, name: Name, value: pikepdf.Object) -> None:
        if str(category) not in self._copied_categories:
            self._copied_categories.add(str(category))
            self.resources[category] = copy_dictionary(self._get_category(category))
        self.resources[category][name] = value

    def _register_resource(self, category: Name, value: pikepdf.Object) -> Name:
        """Return a resource name for `value`, which must be indirect."""
        for suffix in itertools.count():
            name = Name(f"/Netra{value.objgen[0]}.{suffix}")
            existing = self._get_category(category).get(name)
            if existing is None or existing.objgen == value.objgen:
                break
        self.add_resource(category, name, value)
        return name

    def _get_category(self, category: Name) -> Any:
        """Viewers fall back to the page's resources for a category that a form does not have."""
        return get_dictionary(
            self.resources if category in self.resources else self.page_state.page_resources, category
        )

    def _find_resource(self, category: Name, operands: Any, index: int = 0) -> Any:
        if len(operands) <= index or not isinstance(operands[index], Name):
            return None
        return self._get_category(category).get(operands[index])

    def _save_state(self, instruction: Any) -> None:
        self._saved_states.append(replace(self._state))
        self._output.append(instruction)

    def _restore_state(self, instruction: Any) -> None:
        if self._saved_states:
            self._state = self._saved_states.pop()
        elif self._is_page:
            # An unmatched Q has no effect in the source, but would pop the q that is inserted before the page.
            self.is_modified = True
            return
        self._output.append(instruction)

    def _concatenate_matrix(self, instruction: Any) -> None:
        try:
            matrix = Matrix(*map(float, instruction.operands))
        except (TypeError, ValueError):
            # Viewers disagree on malformed operands. A singular matrix prevents insertions until the next Q.
            matrix = Matrix(0, 0, 0, 0, 0, 0)
        self._state.matrix = matrix @ self._state.matrix
        self._output.append(instruction)

    def _set_extended_state(self, instruction: Any) -> None:
        if get_entry(self._find_resource(Name.ExtGState, instruction.operands), Name.Font) is not None:
            self._state.font = None
            self._state.is_glyphless = False
            self._state.is_blank = False
        self._output.append(instruction)

    def _set_font(self, instruction: Any) -> None:
        font = self._find_resource(Name.Font, instruction.operands)
        is_valid = isinstance(font, Dictionary) and len(instruction.operands) == 2
        self._state.font = font if is_valid else None
        self._state.is_glyphless = is_valid and font.get(Name.BaseFont) == FONT_NAME
        self._state.font_size = instruction.operands[1] if is_valid else 0
        self._state.is_blank = False
        self._output.append(instruction)

    def _set_rendering_mode(self, instruction: Any) -> None:
        modes = [operand for operand in instruction.operands if isinstance(operand, int)]
        self._state.is_clipping_text = max(modes, default=0) >= _FIRST_CLIPPING_MODE
        self._output.append(instruction)

    def _set_text_matrix(self, instruction: Any) -> None:
        # Tm replaces all the state that ET discards, so the text object can be split here.
        if self._text_start is not None and not self._has_clipping_text and self._can_insert():
            if all(mark.position < self._text_start for mark in self._marks):
                self._output.append(_create_instruction("ET"))
                self._insert_pending_runs()
                self._begin_text(_create_instruction("BT"))
        self._output.append(instruction)

    def _begin_text(self, instruction: Any) -> None:
        if self._text_start is None and self._can_insert():
            self._insert_pending_runs()
        self._text_start = len(self._output)
        self._has_source_text = False
        self._has_previous_run = False
        self._has_clipping_text = False
        self._output.append(instruction)

    def _end_text(self, instruction: Any) -> None:
        self._output.append(instruction)
        if self._text_start is not None and self._has_previous_run and not self._has_source_text:
            del self._output[self._text_start :]
        self._text_start = None
        if self._can_insert():
            self._insert_pending_runs()

    def _begin_marked_content(self, instruction: Any) -> None:
        operands = list(instruction.operands)
        properties = self._find_resource(Name.Properties, operands, 1)
        if len(operands) > 1 and isinstance(operands[1], Dictionary):
            properties = operands[1]
        tag = operands[0] if operands else None
        self._marks.append(_MarkedContent(len(self._output), self.page_state.blanked_count, tag, properties))
        self._has_source_text = True
        self._output.append(instruction)

    def _end_marked_content(self, instruction: Any) -> None:
        if self._marks:
            self._remove_actual_text(self._marks.pop())
        self._output.append(instruction)

    def _remove_actual_text(self, mark: _MarkedContent) -> None:
        """/ActualText overrides the fonts' mappings, so it must go if the text that it replaces was blanked."""
        if self.page_state.blanked_count == mark.blanked_count or get_entry(mark.properties, Name.ActualText) is None:
            return
        properties = copy_dictionary(mark.properties)
        del properties[Name.ActualText]
        if mark.properties.is_indirect or any(getattr(value, "is_indirect", False) for value in properties.values()):
            properties = self._register_resource(Name.Properties, self.page_state.pdf.make_indirect(properties))
        self._output[mark.position] = _create_instruction("BDC", mark.tag, properties)
        self.is_modified = True

    def _show_text(self, instruction: Any) -> None:
        if not _has_string(instruction.operands):
            self._output.append(instruction)
            return
        page_state = self.page_state
        index = page_state.object_count
        page_state.object_count += 1
        page_state.pending_runs += page_state.selection.insertions.get(index, [])
        font = self._state.font
        if self._state.is_glyphless:
            # This is the text layer of an earlier export, which the new one replaces.
            self._has_previous_run = True
            self.is_modified = True
            return
        self._has_source_text = True
        self._has_clipping_text = self._has_clipping_text or self._state.is_clipping_text
        if self._is_kept(index):
            self._select_font(font, is_blank=False)
            self._output.append(instruction)
            return

        page_state.blanked_count += 1
        blank_font = None if font is None else page_state.fonts.get_blank_font(font)
        if blank_font is None:
            opening = _create_instruction("BDC", Name.Span, Dictionary(ActualText=" "))
            self._output += [opening, instruction, _create_instruction("EMC")]
            self.is_modified = True
            return
        if blank_font is not font:
            self._select_font(blank_font, is_blank=True)
        self._output.append(instruction)

    def _is_kept(self, index: int) -> bool:
        selection = self.page_state.selection
        if selection.crosswise_indices and self._state.font is not None:
            font_key = self._state.font.unparse()
            if index in selection.kept_indices:
                self.page_state.kept_fonts.add(font_key)
            if index in selection.crosswise_indices:
                return font_key in self.page_state.kept_fonts
        return index in selection.kept_indices or index in selection.space_indices

    def _select_font(self, font: Any, is_blank: bool) -> None:
        if self._state.is_blank == is_blank:
            return
        if not font.is_indirect:
            font = self.page_state.pdf.make_indirect(copy_dictionary(font))
        name = self._register_resource(Name.Font, font)
        self._output.append(_create_instruction("Tf", name, self._state.font_size))
        self._state.is_blank = is_blank
        self.is_modified = True

    def _draw_xobject(self, instruction: Any) -> None:
        form = self._find_resource(Name.XObject, instruction.operands)
        is_form = isinstance(form, pikepdf.Stream) and form.get(Name.Subtype) == Name.Form
        if is_form and form.objgen not in self.page_state.open_forms:
            rewritten = self.rewrite_form(form)
            if rewritten is not form:
                instruction = _create_instruction("Do", self._register_resource(Name.XObject, rewritten))
                self.is_modified = True
        self._output.append(instruction)
        if is_form and self._text_start is None and self._can_insert():
            self._insert_pending_runs()

    def rewrite_form(self, form: pikepdf.Stream) -> pikepdf.Stream:
        """Return `form` if it needs no change, and otherwise a copy, since other pages may draw it too."""
        resources = get_dictionary(form, Name.Resources) if Name.Resources in form else self.resources
        rewriter = _StreamRewriter(self.page_state, resources, replace(self._state), is_page=False)
        self.page_state.open_forms.add(form.objgen)
        rewriter.rewrite(pikepdf.parse_content_stream(form))
        self.page_state.open_forms.remove(form.objgen)
        if not rewriter.is_modified:
            return form
        if Name.StructParents in form:
            # The structure tree refers to this stream, which may be drawn only once. It is changed after the last pass.
            self.page_state.tagged_forms.append((form, rewriter))
            return form
        rewritten = self.page_state.pdf.make_stream(rewriter.serialize())
        for key, value in form.items():
            if key not in {"/Length", "/Filter", "/DecodeParms"} and value is not None:
                rewritten[key] = value
        rewritten.Resources = rewriter.resources
        return rewritten

    def _can_insert(self) -> bool:
        page_state = self.page_state
        if not self._is_page or not page_state.pending_runs:
            return False
        if page_state.object_count in page_state.selection.continuation_indices:
            return False
        if any(mark.tag == Name.OC or get_entry(mark.properties, Name.ActualText) is not None for mark in self._marks):
            return False
        matrix = self._state.matrix
        return abs(matrix.a * matrix.d - matrix.b * matrix.c) > _MIN_DETERMINANT

    def _insert_pending_runs(self) -> None:
        self._output.append(_format_runs(self.page_state.pending_runs, self._state.matrix))
        self.page_state.pending_runs = []
        self.is_modified = True
