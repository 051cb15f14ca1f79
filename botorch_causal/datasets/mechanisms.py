"""Random functions from a node's `n x k` parent values to its `n` noiseless values."""

from collections.abc import Callable

import numpy as np

_FOURIER_FEATURES = 2048  # the kernel's error is about 1 / sqrt(this)
_HIDDEN_UNITS = 100
_CHUNK_ROWS = 256


def linear(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A weighted sum."""
    return parents @ _signed_weights(rng, parents.shape[1])


def gaussian_process(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A draw of a GP with the kernel `exp(-|x - y|^2 / 2)`, by random Fourier features."""
    frequencies = rng.standard_normal((parents.shape[1], _FOURIER_FEATURES), dtype=np.float32)
    phases = 2 * np.pi * rng.random(_FOURIER_FEATURES, dtype=np.float32)
    weights = rng.standard_normal(_FOURIER_FEATURES, dtype=np.float32)
    # Single precision is far finer than the noise, and its cosine is many times faster.
    inputs = parents.astype(np.float32)
    total = _in_chunks(lambda rows: np.cos(rows @ frequencies + phases) @ weights, inputs)
    return np.sqrt(2 / _FOURIER_FEATURES) * total


def perceptron(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A net with one hidden layer of sigmoids, centred so that children do not saturate."""
    inner = _signed_weights(rng, parents.shape[1], _HIDDEN_UNITS)
    outer = _signed_weights(rng, _HIDDEN_UNITS)
    return _in_chunks(lambda rows: np.tanh(rows @ inner / 2) @ outer / 2, parents)


def _signed_weights(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)


def _in_chunks(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Apply a row-wise function without holding every row's features at once."""
    starts = range(0, len(rows), _CHUNK_ROWS)
    return np.concatenate([function(rows[start : start + _CHUNK_ROWS]) for start in starts])
