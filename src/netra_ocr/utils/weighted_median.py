"""The weighted median, for estimates in which a long line counts for more than a short one."""

import bisect
import itertools
from collections.abc import Sequence

__all__ = ["compute_weighted_median"]


def compute_weighted_median(values: Sequence[float], weights: Sequence[float], quantile: float = 0.5) -> float:
    """Return the least of the nonempty `values` at which the cumulative weight reaches `quantile` of the total."""
    pairs = sorted(zip(values, weights, strict=True))
    cumulative_weights = list(itertools.accumulate(weight for _, weight in pairs))
    return pairs[bisect.bisect_left(cumulative_weights, quantile * cumulative_weights[-1])][0]
