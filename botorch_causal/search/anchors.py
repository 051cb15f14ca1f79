"""Predicting a family's value from a fitted relative, and from what a proxy says of the change."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from botorch_causal.compiled import jit
from botorch_causal.scores.families import Families, pack

_LEAST_PAIRS = 5
_GROWTHS, _POWERS = np.append(0, 3.0 ** np.arange(8)), (0.5, 0.75, 1.0)
_TAIL = 0.9


class AnchoredRegression:
    """A nearest-neighbour Gaussian process over parent sets, with a proxy as its prior mean.

    A family is predicted from one anchor: the fitted subset or superset of its parents that gives
    the least variance. With `h` parents added and the proxy risen by `g`, the value rises by
    `a g + b h`, with a deviation of `s (h + c g)^p`: the proxy errs more where it sees more. The
    five numbers are learnt from all nodes' fitted families, each against its own anchor.

    Args:
        families: `m` fitted families, with each node's smallest legal one among them.
        proxy: Their `m` values under the proxy.
        values: Their `m` true values.
        n_nodes: `d`.

    Attributes:
        weights: `a` and `b`.
        scale, growth, power: `s`, `c` and `p`.
        skill: The share of the changes' variance that the mean explains, from 0 to 1.

    Example:
        >>> sets = [(0, ()), (0, (1,)), (0, (2,)), (0, (3,)), (0, (1, 2)), (0, (1, 3))]
        >>> proxy = np.array([0.0, 5, 1, 3, 6, 9])
        >>> model = AnchoredRegression(Families.of(sets), proxy, 2 * proxy, n_nodes=4)
        >>> model.predict(Families.of([(0, (2, 3))]), np.array([4.0]))[0].round(6)
        array([8.])
    """

    def __init__(
        self, families: Families, proxy: np.ndarray, values: np.ndarray, n_nodes: int
    ) -> None:
        order = np.argsort(families.nodes, kind="stable")
        self._families, self._proxy, self._values = families[order], proxy[order], values[order]
        self._first = self._families.nodes.searchsorted(np.arange(n_nodes + 1))
        # Until there is evidence, any change is plausible.
        self.weights, self.scale = np.zeros(2), 1e3 * (float(np.ptp(values)) + 1)
        self.skill, self.growth = 0.0, 1 / (float(np.abs(np.diff(self._proxy)).sum()) + 1e-300)
        self.growth, self.power = self.growth * len(values), 0.5
        anchors, steps = self._anchors(self._families, self._proxy, below=True)
        if (paired := anchors >= 0).sum() >= _LEAST_PAIRS:
            gains = self._proxy[paired] - self._proxy[anchors[paired]]
            self._learn(gains, steps[paired], self._values[paired] - self._values[anchors[paired]])

    def _learn(self, gains: np.ndarray, steps: np.ndarray, changes: np.ndarray) -> None:
        """The mean by least absolute errors, and the deviation from the errors' upper tail.

        Only a family that is better than predicted can cost the answer, so one that is far worse
        must not widen the bounds.
        """
        inputs, unit = np.column_stack([gains, steps]), np.abs(gains).mean() + 1e-100
        errors = changes
        for _ in range(8):
            weights = (np.abs(errors) + 1e-3 * np.abs(errors).mean() + 1e-100) ** -0.5
            weights /= np.sqrt(_spread(gains, steps, 10 / unit, 0.5))
            self.weights = np.linalg.lstsq(inputs * weights[:, None], changes * weights)[0]
            errors = changes - inputs @ self.weights
        self.skill = max(0.0, 1 - float(np.var(errors) / (np.var(changes) + 1e-100)))

        growths, powers = (grid.reshape(-1, 1) for grid in np.meshgrid(_GROWTHS / unit, _POWERS))
        spreads = _spread(gains, steps, growths, powers)
        relative = errors / spreads
        tails = np.quantile(relative, _TAIL, axis=1, method="higher")
        beyond = relative - tails[:, None]
        # The likelihood of an asymmetric Laplace distribution, whose mode is that quantile.
        losses = np.mean(beyond * (_TAIL - (beyond < 0)), axis=1) + 1e-100
        best = np.argmin(np.log(losses) + np.log(spreads).mean(axis=1))
        self.growth, self.power = float(growths[best, 0]), float(powers[best, 0])
        # Few errors are likely to understate the tail.
        least = np.median(np.abs(relative[best]))
        self.scale = max(tails[best] / ndtri(_TAIL), least) * (1 + _LEAST_PAIRS / len(errors))

    def change(self, gains: np.ndarray, steps: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """The change's mean and deviation, for the proxy's `gains` and `steps` more parents."""
        mean = self.weights[0] * gains + self.weights[1] * steps
        return mean, self.scale * _spread(gains, steps, self.growth, self.power)

    def predict(self, families: Families, proxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and deviations of `m` families, given the proxy's values; NaN if no anchor."""
        anchors, steps = self._anchors(families, proxy, below=False)
        mean, deviation = self.change(proxy - self._proxy[anchors], steps)
        return np.where(anchors < 0, np.nan, self._values[anchors] + mean), deviation

    def _anchors(
        self, families: Families, proxy: np.ndarray, below: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        known = self._first, *pack(self._families)[1:], self._proxy
        return _nearest(*pack(families), proxy, *known, float(self.growth), below)


def _spread(gains: np.ndarray, steps: np.ndarray | int, growth: Any, power: Any) -> np.ndarray:
    return (np.abs(steps) + growth * np.maximum(gains * np.sign(steps), 0)) ** power


@jit
def _nearest(
    nodes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    proxy: np.ndarray,
    first: np.ndarray,
    known_starts: np.ndarray,
    known_parents: np.ndarray,
    known_proxy: np.ndarray,
    growth: float,
    below: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Each family's anchor or -1, and how many more parents it has. `below` allows only fewer."""
    anchors, steps = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    for family in range(len(nodes)):
        least, anchors[family], steps[family] = np.inf, -1, 0
        size = starts[family + 1] - starts[family]
        for known in range(first[nodes[family]], first[nodes[family] + 1]):
            other = known_starts[known + 1] - known_starts[known]
            gain = (proxy[family] - known_proxy[known]) * (1 if size > other else -1)
            distance = size - other if size > other else other - size
            variance = distance + (growth * gain if gain > 0 else 0.0)
            if variance >= least or (below and other >= size):
                continue
            shared = 0
            for i in range(starts[family], starts[family + 1]):
                for j in range(known_starts[known], known_starts[known + 1]):
                    shared += parents[i] == known_parents[j]
            if 2 * shared + distance == size + other:
                least, anchors[family], steps[family] = variance, known, size - other
    return anchors, steps
