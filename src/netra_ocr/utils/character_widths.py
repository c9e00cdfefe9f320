"""Estimate how a text's width is divided among its characters, without knowing its font."""

from functools import lru_cache

from netra_ocr.tokenization.clusters import MARKS, SUBSCRIPTS, split_clusters, split_units

__all__ = ["estimate_advances"]

# Typical advance widths in ems: the median of the Khmer OS fonts, and the mean of common Latin text fonts.
_LATIN_UNITS_BY_WIDTH = {
    0.25: " ijl',.|‘’",
    0.33: "frtI!()-/:;[\\]`",
    0.45: 'cszJ"*{}“”•',
    0.67: "ABCEKRSUVXYZ#+<=>~",
    0.76: "wDGHNOQ&",
    0.87: "mM%",
    1.0: "W@—…",
}
_KHMER_UNITS_BY_WIDTH = {
    0.38: "រវាើេែៃៈ៛្ឃ្ឈ្ឍ្ប្យ្រ្ឞ្ស",
    0.5: "ះ៖",
    0.77: "ឿៀោៅ",
    0.92: "៕២៧៣",
    1.13: "ឡឃញឍយលសហឤឦ",
    1.5: "ឈណ៚",
}
_DEFAULT_WIDTH = 0.55
_DEFAULT_KHMER_WIDTH = 0.77
_KHMER_BLOCK = map(chr, range(0x1780, 0x1800))
_WIDTH_BY_UNIT = (
    dict.fromkeys(_KHMER_BLOCK, _DEFAULT_KHMER_WIDTH)
    | dict.fromkeys([*MARKS, *SUBSCRIPTS], 0.0)
    | {
        unit: width
        for table in (_LATIN_UNITS_BY_WIDTH, _KHMER_UNITS_BY_WIDTH)
        for width, units in table.items()
        for unit in split_units(units)
    }
)
# For a mark without a base.
_MIN_CLUSTER_WIDTH = 0.25
_CACHED_CLUSTER_COUNT = 8192


def estimate_advances(text: str) -> list[float]:
    """Return a positive width in ems for each character. Those of a Khmer cluster share its width equally."""
    return [advance for cluster in split_clusters(text) for advance in _divide_cluster(cluster)]


@lru_cache(_CACHED_CLUSTER_COUNT)
def _divide_cluster(cluster: str) -> tuple[float, ...]:
    width = sum(_WIDTH_BY_UNIT.get(unit, _DEFAULT_WIDTH) for unit in split_units(cluster))
    return (max(width, _MIN_CLUSTER_WIDTH) / len(cluster),) * len(cluster)
