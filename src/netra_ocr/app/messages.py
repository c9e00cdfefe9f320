"""The JSON messages between the browser's editor and the server, and how they refer to a block."""

from typing import Any

from netra_ocr.document import Block
from netra_ocr.errors import DocumentError

__all__ = ["Message", "check_block_shape", "find_block_index", "get_block_shape"]

Message = dict[str, Any]


def find_block_index(blocks: list[Block], block_id: int) -> int:
    for index, block in enumerate(blocks):
        if block.id == block_id:
            return index
    raise DocumentError("That block is no longer on the page")


def get_block_shape(block: Block) -> list[int]:
    """Return counts that change when the indices of a block's lines, rows or columns do. Typing changes none."""
    line_count = len([line for line in block.lines if line.review != "added" or not block.rows])
    return [line_count, len(block.rows), len(block.rows[0]) if block.rows else 0, len(block.spans)]


def check_block_shape(block: Block, request: Message) -> None:
    """Reject a request whose indices refer to an earlier version of `block`, as after an edit in another tab."""
    if request.get("shape", get_block_shape(block)) != get_block_shape(block):
        raise DocumentError("That block was changed in the meantime. Check it, and try again")
