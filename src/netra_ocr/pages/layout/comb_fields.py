"""Join the characters in a row of comb boxes into one value."""

from collections.abc import Iterator, Sequence

import numpy as np

from netra_ocr.pages.layout.elements import LayoutBox, TextElement
from netra_ocr.pages.layout.features import FloatArray

__all__ = ["merge_comb_fields", "remove_comb_rules"]

_MIN_BOX_COUNT = 3
# In line heights.
_MAX_BOX_WIDTH = 2.2
_MAX_BOX_HEIGHT = 2.5
_MIN_BOX_WIDTH = 0.4
_TOLERANCE = 0.4


class _CombValue(TextElement):
    @property
    def text(self) -> str:
        return "".join(line.text.replace(" ", "") for line in self.lines)


def merge_comb_fields(
    texts: Sequence[TextElement], vertical_rules: FloatArray, line_height: float
) -> tuple[list[TextElement], list[LayoutBox]]:
    """Replace the segments in each row of comb boxes by one segment without spaces. Also return the combs' boxes."""
    x, y = np.array([(text.center_x, text.center_y) for text in texts]).T
    is_free = np.ones(len(texts), bool)
    values: list[TextElement] = []
    combs = []
    for comb, box_count in _find_combs(vertical_rules, line_height):
        # The dividers may be only ticks on the baseline.
        top = min(comb.y0, comb.y1 - line_height)
        is_inside = is_free & (x > comb.x0) & (x < comb.x1) & (y > top) & (y < comb.y1)
        members = sorted((texts[index] for index in np.flatnonzero(is_inside).tolist()), key=lambda text: text.x0)
        if sum(len(text.text.replace(" ", "")) for text in members) > box_count:
            continue
        combs.append(comb)
        if members:
            is_free &= ~is_inside
            values.append(_CombValue.join(members))
    return [texts[index] for index in np.flatnonzero(is_free).tolist()] + values, combs


def remove_comb_rules(rules: FloatArray, combs: Sequence[LayoutBox], line_height: float) -> FloatArray:
    """Return `rules`, of shape `[rules, 2, 2]`, without those that belong to one of `combs`."""
    for comb in combs:
        # The outermost divider may have been missed.
        margins = np.array([_MAX_BOX_WIDTH, _TOLERANCE]) * line_height
        is_inside = (rules > (comb.x0, comb.y0) - margins) & (rules < (comb.x1, comb.y1) + margins)
        rules = rules[~is_inside.all(axis=(1, 2))]
    return rules


def _find_combs(vertical_rules: FloatArray, line_height: float) -> Iterator[tuple[LayoutBox, int]]:
    """Yield the bounds and the box count of each run of short, closely spaced dividers."""
    x = vertical_rules[:, :, 0].mean(axis=1)
    top, bottom = np.sort(vertical_rules[:, :, 1], axis=1).T
    tolerance = _TOLERANCE * line_height
    short = np.flatnonzero(bottom - top < _MAX_BOX_HEIGHT * line_height)
    short = short[np.argsort(bottom[short])]
    for row in np.split(short, np.flatnonzero(np.diff(bottom[short]) > tolerance) + 1):
        row = row[np.argsort(x[row])]
        for run in np.split(row, np.flatnonzero(np.diff(x[row]) > _MAX_BOX_WIDTH * line_height) + 1):
            widths = np.diff(x[run])
            widths = widths[widths > _MIN_BOX_WIDTH * line_height]
            if len(widths) < _MIN_BOX_COUNT:
                continue
            comb = LayoutBox(float(x[run[0]]), float(top[run].min()), float(x[run[-1]]), float(bottom[run].max()))
            # Dividers that continue above or below are the broken rules of a table.
            is_touching = (x > comb.x0 + tolerance) & (x < comb.x1 - tolerance)
            is_touching &= (top < comb.y1 + tolerance / 2) & (bottom > comb.y0 - tolerance / 2)
            is_touching[run] = False
            if is_touching.sum() < len(widths) / 2:
                yield comb, round(comb.width / float(np.median(widths)))
