"""Decode one reading order from pairwise successor and precedence scores."""

import numpy as np

from netra_ocr.pages.layout.clustering import sum_by_group
from netra_ocr.pages.layout.features import FloatArray
from netra_ocr.pages.layout.predictor import compute_softmax

__all__ = ["decode_reading_order"]

_MIN_LINK_PROBABILITY = 0.5
_REINSERTION_PASS_COUNT = 3


def decode_reading_order(successor_logits: FloatArray, precedence: FloatArray) -> list[int]:
    """Return a permutation of the segments. `precedence[i, j]` is the probability that `i` is read before `j`.

    Successors are locally accurate and precedence is globally consistent, so confident successors form chains and
    precedence orders the chains.
    """
    if not len(precedence):
        return []
    chains = _link_chains(successor_logits)
    preferences = sum_by_group(precedence - 0.5, chains)
    sizes = np.array([len(chain) for chain in chains])
    order: list[int] = np.argsort(-preferences.sum(axis=1) / sizes, kind="stable").tolist()
    for _ in range(_REINSERTION_PASS_COUNT):
        for chain in list(order):
            order.remove(chain)
            gains = np.concatenate([[0], np.cumsum(preferences[order, chain])])
            order.insert(int(gains.argmax()), chain)
    return [index for chain in order for index in chains[chain]]


def _link_chains(logits: FloatArray) -> list[list[int]]:
    probabilities = np.sqrt(compute_softmax(logits, axis=0) * compute_softmax(logits, axis=1))
    sources, targets = np.nonzero(probabilities > _MIN_LINK_PROBABILITY)
    chains_by_head = {index: [index] for index in range(len(logits))}
    chains_by_tail = dict(chains_by_head)
    for link in np.argsort(-probabilities[sources, targets], kind="stable"):
        first = chains_by_tail.get(int(sources[link]))
        second = chains_by_head.get(int(targets[link]))
        if first is None or second is None or first is second:
            continue
        del chains_by_tail[first[-1]], chains_by_head[second[0]]
        first += second
        chains_by_tail[first[-1]] = first
    return list(chains_by_head.values())
