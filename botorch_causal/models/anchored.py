"""The surrogate of the guided search, as a BoTorch model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from botorch_causal.models.gaussian import GaussianSurrogate, Predictor
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.scores import Families, FamilyStore, Score
from botorch_causal.scores.families import from_masks
from botorch_causal.search.anchors import AnchoredRegression
from botorch_causal.spaces import Tau

_JITTER = 1e-4
_LEAST_DEVIATION = 1e-6


class AnchoredGPs(GaussianSurrogate):
    """Predicts each family from a fitted relative, and from what a proxy says of the difference.

    The means and deviations are those of `search.anchors.AnchoredRegression`, which learns how far
    to trust the proxy. A family with no fitted subset or superset is predicted in two steps,
    through its node's empty parent set. A node's errors are correlated as in `draw`.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.
        proxy: A fitted cheap score. Each family that is predicted costs a fit of it.

    Attributes:
        regression: What was learnt from the results, or None before the first.

    Example:
        >>> from botorch_causal.models import ContinualTrainer
        >>> from botorch_causal.scores import ProxyBIC
        >>> data = np.random.default_rng(0).normal(size=(100, 2)).cumsum(axis=1)
        >>> surrogate = AnchoredGPs(2, proxy=ProxyBIC().fit(data))
        >>> dags = torch.tensor([[[0, 0], [0, 0]], [[0, 1], [0, 0]]])
        >>> ContinualTrainer(surrogate).update(dags, [[-5.0, -9.0], [-5.0, -2.0]])
        >>> surrogate.posterior(dags.flatten(-2)).mean.tolist()
        [[-5.0, -9.0], [-5.0, -2.0]]
    """

    least_deviation: Tensor

    def __init__(self, n_nodes: int, tau: Tau | None = None, *, proxy: Score) -> None:
        super().__init__(n_nodes, tau)
        if proxy.costly or proxy.n_nodes != n_nodes:
            raise ValueError(f"a proxy must be a cheap score on {n_nodes} nodes")
        self.proxy, self._results = proxy, FamilyStore(n_nodes)
        self.regression: AnchoredRegression | None = None
        self.register_buffer("least_deviation", torch.ones((), dtype=torch.float64))

    def condition(self, batch: Batch, replay: Replay) -> None:
        """Learn the regression afresh from all results."""
        self.least_deviation.fill_(_LEAST_DEVIATION * (replay.store.values.std() or 1))
        self.set_extra_state(replay.store.state_dict())

    def get_extra_state(self) -> dict[str, Tensor]:
        """The results, for `state_dict`."""
        return {name: torch.tensor(part) for name, part in self._results.state_dict().items()}

    def set_extra_state(self, state: Any) -> None:
        """Learn the regression from what `get_extra_state` gave."""
        self._results.load_state_dict(state)
        families = self._results.families(np.arange(len(self._results)))
        self.regression = None
        if families:
            guesses, values = self.proxy.compute(families), self._results.values
            self.regression = AnchoredRegression(families, guesses, values, self.n_nodes)

    def predictor(self) -> Predictor:
        """The regression's moments. Before any result, the proxy's values with unit deviations."""
        regression, least, d = self.regression, self.least_deviation.clone(), self.n_nodes
        roots = Families.of([(node, ()) for node in range(d)])
        root_guesses = self.proxy.compute(roots)
        if regression is not None:
            root_means, root_deviations = regression.predict(roots, root_guesses)
            # A node without results may be like any other.
            unseen, values = np.isnan(root_means), self._results.values
            root_means[unseen], root_deviations[unseen] = values.mean(), np.ptp(values) + 1

        def moments(families: Families) -> tuple[np.ndarray, np.ndarray]:
            guesses, nodes = self.proxy.compute(families), families.nodes
            if regression is None:
                return guesses, np.ones(len(guesses))
            direct = regression.predict(families, guesses)
            rise, spread = regression.change(guesses - root_guesses[nodes], families.sizes)
            through_root = root_means[nodes] + rise, np.hypot(root_deviations[nodes], spread)
            return tuple(np.where(np.isnan(direct[0]), through_root, direct))

        def predict(features: Tensor, outputs: Tensor | slice) -> tuple[Tensor, Tensor]:
            (k, m, _), points = features.shape, features.detach().to(least)
            nodes = torch.arange(d, device=features.device)[outputs].repeat_interleave(m)
            families = from_masks(nodes.cpu().numpy(), points.bool().flatten(0, 1).cpu().numpy())
            mean, deviation = (least.new_tensor(part).view(k, m) for part in moments(families))
            deviation = deviation.clamp_min(least)
            correlation = torch.exp(-2 * torch.cdist(points, points).square() / d)
            correlation += _JITTER * torch.eye(m).to(least)
            return mean, deviation[..., None] * correlation * deviation[:, None]

        return predict
