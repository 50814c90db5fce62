"""The Gaussian kernel."""

import numpy as np


def gaussian_kernel(values: np.ndarray, points: np.ndarray, gamma: float) -> np.ndarray:
    kernel = values @ (points.T * (2 * gamma))
    kernel -= gamma * np.einsum("ij,ij->i", values, values)[:, None]
    kernel -= gamma * np.einsum("ij,ij->i", points, points)
    return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
