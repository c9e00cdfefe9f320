"""Agglomerative clustering of segments by their pairwise probabilities."""

from collections.abc import Sequence

import numpy as np

from netra_ocr.pages.layout.features import FloatArray

__all__ = ["cluster_groups", "sum_by_group"]


def sum_by_group(values: FloatArray, groups: Sequence[Sequence[int]]) -> FloatArray:
    """Return the sums of the square matrix `values` over each pair of `groups`, which must not be empty."""
    indices = [index for group in groups for index in group]
    starts = np.cumsum([0, *(len(group) for group in groups[:-1])])
    return np.add.reduceat(np.add.reduceat(values[np.ix_(indices, indices)], starts, axis=0), starts, axis=1)


def cluster_groups(similarity: FloatArray, groups: Sequence[Sequence[int]], threshold: float) -> list[list[int]]:
    """Merge `groups` of indices by average linkage while it exceeds `threshold`. Return lists of group indices."""
    if not groups:
        return []
    sizes = np.array([len(group) for group in groups], np.float32)
    linkage = sum_by_group(similarity, groups) / np.outer(sizes, sizes)
    np.fill_diagonal(linkage, -np.inf)
    clusters = {index: [index] for index in range(len(groups))}
    while True:
        first, second = divmod(int(linkage.argmax()), len(groups))
        if not linkage[first, second] > threshold:
            return list(clusters.values())
        total = sizes[first] + sizes[second]
        merged = (sizes[first] * linkage[first] + sizes[second] * linkage[second]) / total
        linkage[first] = linkage[:, first] = merged
        linkage[second] = linkage[:, second] = -np.inf
        sizes[first] = total
        clusters[first] += clusters.pop(second)
