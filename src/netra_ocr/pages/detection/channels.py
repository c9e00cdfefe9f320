"""The output channels of the text detection model."""

from enum import IntEnum

__all__ = ["EXTENT_UNIT_PIXELS", "SIZE_DIVISOR", "STRIDE", "Channel"]

# The input's pixels per pixel of the output maps.
STRIDE = 2
# The input's height and width must be multiples of this.
SIZE_DIVISOR = 32
# The unit of `ASCENT` and `DESCENT`, in the input's pixels.
EXTENT_UNIT_PIXELS = 10


class Channel(IntEnum):
    """Those before `ASCENT` are segmentation logits. The rest are regressions, valid only inside `TEXT_KERNEL`."""

    # A band along the centerline of each horizontal text line, continuous across spaces.
    TEXT_KERNEL = 0
    HORIZONTAL_RULE = 1
    VERTICAL_RULE = 2
    FIGURE = 3
    # The text kernel of lines that would be horizontal after a quarter turn.
    ROTATED_TEXT_KERNEL = 4
    # The logarithms of the distances from the centerline to the line's top and bottom, in `EXTENT_UNIT_PIXELS`.
    ASCENT = 5
    DESCENT = 6
