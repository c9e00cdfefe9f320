"""The seeded random number generator of the synthesis pipeline."""

import math
import random
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

__all__ = ["FloatImage", "RandomGenerator"]

FloatImage = NDArray[np.float32]


class RandomGenerator(random.Random):
    """Python's generator, which is faster for scalars, with a NumPy generator in `numpy` for arrays."""

    def __init__(self, seed: int | str) -> None:
        super().__init__(seed)
        self.numpy = np.random.default_rng(self.getrandbits(64))

    def bernoulli(self, probability: float) -> bool:
        """Return `True` with the given probability."""
        return self.random() < probability

    def weighted_choice[T](self, weights: Mapping[T, float]) -> T:
        """Sample a key of `weights`, with a probability proportional to its value."""
        return self.choices(list(weights), list(weights.values()))[0]

    def log_uniform(self, low: float, high: float) -> float:
        """Sample from the log-uniform distribution on `[low, high]`."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def gaussian_noise(self, shape: tuple[int, ...]) -> FloatImage:
        """Sample an array from the standard normal distribution."""
        return self.numpy.standard_normal(shape, np.float32)

    def smooth_noise(self, shape: tuple[int, ...], noise_scale: float) -> FloatImage:
        """Sample 2D value noise with a standard deviation of about 1 and features `noise_scale` pixels wide."""
        coarse_noise = self.gaussian_noise((int(shape[0] / noise_scale) + 2, int(shape[1] / noise_scale) + 2))
        return cv2.resize(coarse_noise, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
