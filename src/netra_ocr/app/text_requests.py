"""Apply a correction of one line or one empty cell. The browser repeats a request until it is acknowledged."""

from netra_ocr.app.block_editing import normalize_input, set_cell_text, set_line_text
from netra_ocr.app.messages import Message, check_block_shape, find_block_index
from netra_ocr.app.workspace import Workspace
from netra_ocr.document import Block
from netra_ocr.errors import DocumentError

__all__ = ["ConflictError", "correct_text"]


class ConflictError(DocumentError):
    """The text on the server is not the text that the user corrected."""

    def __init__(self, current_text: str) -> None:
        super().__init__(f"The text was changed elsewhere, to “{current_text}”")
        self.current_text = current_text


def correct_text(workspace: Workspace, request: Message) -> None:
    """Apply a `line` or `cell` request, but only to the text that the user saw.

    `expected` lists the text that the browser last received, and each text that it has sent since without a reply.
    """
    text = request["text"]
    edit_id = request.get("edit_id", "")
    expected_texts = {*request["expected"], *map(normalize_input, [text, *request["expected"]])}

    def check_text(current_text: str) -> None:
        if current_text not in expected_texts:
            raise ConflictError(current_text)

    def edit_line(block: Block) -> Block:
        # Structural edits reorder a block's lines, so the position on the page identifies a line.
        indices = [index for index, line in enumerate(block.lines) if list(line.quad) == request["quad"]]
        if not indices:
            raise DocumentError("That line is no longer in its block")
        index = request["line"] if request["line"] in indices else indices[0]
        check_text(block.lines[index].text)
        # An autosave of half-typed text, such as an empty line, must not lose the hard breaks around the line.
        original = workspace.find_block_before_edit(request["target_page"], block.id, edit_id)
        if original is not None and _has_same_other_lines(original, block, index):
            block = original
        return set_line_text(block, index, text)

    def edit_cell(block: Block) -> Block:
        check_block_shape(block, request)
        edited_block = set_cell_text(block, request["row"], request["column"], text)
        check_text(block.rows[request["row"]][request["column"]])
        return edited_block

    def edit_blocks(blocks: list[Block]) -> list[Block]:
        index = find_block_index(blocks, request["block"])
        blocks[index] = (edit_line if request["action"] == "line" else edit_cell)(blocks[index])
        return blocks

    workspace.edit_page(request["target_page"], edit_blocks, "correction", edit_id)


def _has_same_other_lines(first: Block, second: Block, index: int) -> bool:
    return first.lines[:index] == second.lines[:index] and first.lines[index + 1 :] == second.lines[index + 1 :]
