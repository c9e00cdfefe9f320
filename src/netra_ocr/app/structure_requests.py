"""Apply the requests that change the blocks of one page: their order, types, boundaries, rows and columns."""

from collections.abc import Callable
from dataclasses import replace

from netra_ocr.app import block_structure, table_editing
from netra_ocr.app.block_editing import set_block_type
from netra_ocr.app.messages import Message, check_block_shape, find_block_index
from netra_ocr.app.model_registry import PipelineLoader
from netra_ocr.app.region_insertion import insert_blocks
from netra_ocr.app.region_recognition import clip_box, create_empty_block, crop_figure, recognize_region
from netra_ocr.app.storage import StoredPage
from netra_ocr.app.table_grid import COLUMNS, ROWS
from netra_ocr.app.workspace import Workspace
from netra_ocr.document import Block, Box, TextLine
from netra_ocr.errors import DocumentError

__all__ = ["BLOCK_ACTIONS", "add_region", "edit_block"]

# The name of each action in the Undo button's tooltip.
BLOCK_ACTIONS = {
    "type": "change type",
    "move": "move block",
    "remove": "remove block",
    "split": "split block",
    "merge": "merge blocks",
    "break": "change line break",
    "align": "align block",
    "level": "indent list item",
    "insert_vector": "insert {axis}",
    "delete_vector": "delete {axis}",
    "merge_vectors": "merge {axis}s",
    "split_vector": "split {axis}",
    "merge_cells": "merge cells",
    "unmerge_cell": "unmerge cell",
    "header": "change header rows",
}
_AXES = {"row": ROWS, "column": COLUMNS}


def edit_block(workspace: Workspace, request: Message, load_pipeline: PipelineLoader) -> Message | None:
    """Apply one of `BLOCK_ACTIONS`. Return the block that the editor should select, if it is another one."""
    action = request["action"]
    page_id = request["target_page"]
    convert_figure = _prepare_figure_conversion(workspace, request, load_pipeline) if action == "type" else None
    selection = None

    def edit_blocks(blocks: list[Block]) -> list[Block]:
        nonlocal selection
        index = find_block_index(blocks, request["block"])
        block = blocks[index]
        check_block_shape(block, request)
        match action:
            case "move":
                new_index = min(max(index + int(request["offset"]), 0), len(blocks) - 1)
                if new_index != index:
                    blocks.insert(new_index, replace(blocks.pop(index), continues_previous=False))
            case "remove":
                del blocks[index]
                selection = {"block": blocks[min(index, len(blocks) - 1)].id} if blocks else None
            case "split":
                head, tail = _split_block(block, request)
                blocks[index : index + 1] = [head, replace(tail, id=_find_unused_id(blocks))]
                selection = {"block": blocks[index + 1].id, "line": 0}
            case "merge":
                index -= request["offset"] < 0
                if not 0 <= index < len(blocks) - 1:
                    raise DocumentError("The page has no block on that side to merge with")
                merged = block_structure.merge_blocks(blocks[index], blocks[index + 1])
                blocks[index : index + 2] = [replace(merged, id=block.id)]
            case _:
                blocks[index] = convert_figure(block) if convert_figure else _change_block(block, request)
        return blocks

    workspace.edit_page(page_id, edit_blocks, BLOCK_ACTIONS[action].format(axis=request.get("axis")))
    return selection


def add_region(workspace: Workspace, request: Message, load_pipeline: PipelineLoader) -> Message:
    """Recognize the text in the request's `box`, and add it to the page. Return its first line, as a selection.

    If nothing is legible, or the page has no scan, an empty line is added for the user to type.
    """
    stored = workspace.find_page(request["target_page"])
    box = clip_box(request["box"], stored.page)
    existing_lines = [line for block in stored.blocks for line in block.lines]
    new_blocks = _recognize_box(workspace, stored, existing_lines, box, load_pipeline, request["model"])

    def edit_blocks(blocks: list[Block]) -> list[Block]:
        first_id = _find_unused_id(blocks)
        return insert_blocks(blocks, [replace(block, id=first_id + index) for index, block in enumerate(new_blocks)])

    workspace.edit_page(stored.id, edit_blocks, "add text")
    return {"quad": list(new_blocks[0].lines[0].quad)}


def _recognize_box(
    workspace: Workspace,
    stored: StoredPage,
    existing_lines: list[TextLine],
    box: Box,
    load_pipeline: PipelineLoader,
    model: str,
) -> list[Block]:
    blocks = []
    page_image = workspace.load_page_image(stored)
    if page_image is not None:
        blocks = recognize_region(page_image, stored.page, existing_lines, box, load_pipeline, model)
    return blocks or [create_empty_block(stored.page, box)]


def _prepare_figure_conversion(
    workspace: Workspace, request: Message, load_pipeline: PipelineLoader
) -> Callable[[Block], Block] | None:
    """Return the edit for a change of type to or from a figure. It needs the scan, which is read without the lock."""
    stored = workspace.find_page(request["target_page"])
    block = stored.blocks[find_block_index(stored.blocks, request["block"])]
    if (block.type == "figure") == (request["type"] == "figure"):
        return None
    page_image = workspace.load_page_image(stored)
    if page_image is None:
        raise DocumentError(f"Converting a figure needs the scan: add {stored.page.source or 'it'} too")
    if request["type"] == "figure":
        return lambda current: crop_figure(page_image, stored.page, current)

    existing_lines = [line for other in stored.blocks for line in other.lines]
    box = clip_box(block.bbox, stored.page)
    merged, *others = _recognize_box(workspace, stored, existing_lines, box, load_pipeline, request["model"])
    for other in others:
        merged = block_structure.merge_blocks(merged, other, has_hard_break=True)
    return lambda current: set_block_type(replace(merged, id=current.id), request["type"])


def _find_unused_id(blocks: list[Block]) -> int:
    return max((block.id for block in blocks), default=-1) + 1


def _split_block(block: Block, request: Message) -> tuple[Block, Block]:
    if block.type == "table":
        return block_structure.split_table(block, int(request["row"]))
    return block_structure.split_text_block(block, int(request["line"]), int(request.get("offset", 0)))


def _change_block(block: Block, request: Message) -> Block:
    match request["action"]:
        case "type":
            return block if block.type == request["type"] else set_block_type(block, request["type"])
        case "break":
            return block_structure.set_hard_break(block, int(request["line"]), bool(request["is_hard"]))
        case "align":
            return block_structure.set_alignment(block, request["alignment"])
        case "level":
            return block_structure.set_list_level(block, int(request["level"]))
        case "header":
            return table_editing.set_header_row_count(block, int(request["count"]))
        case "insert_vector":
            return table_editing.insert_vector(block, _AXES[request["axis"]], int(request["index"]))
        case "delete_vector":
            return table_editing.delete_vector(block, _AXES[request["axis"]], int(request["index"]))
        case "merge_vectors":
            return table_editing.merge_vectors(block, _AXES[request["axis"]], int(request["index"]))
    position = (int(request["row"]), int(request["column"]))
    if request["action"] == "unmerge_cell":
        return table_editing.unmerge_cell(block, position)
    if request["action"] == "merge_cells":
        return table_editing.merge_cells(block, _AXES[request["axis"]], position)
    line = None if request.get("line") is None else block.lines[request["line"]]
    if _AXES[request["axis"]] == ROWS:
        return table_editing.split_row(block, position, line)
    return table_editing.split_column(block, position, line, int(request.get("offset", 0)))
