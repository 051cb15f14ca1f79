"""The paper's Table 5: distinct DAGs among 1,000 random ones on 30 nodes."""

from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.common import FIRST_SEED
from botorch_causal.generation import TrustRegion
from botorch_causal.generation.ledger import digests
from botorch_causal.spaces import SearchSpace

_PUBLISHED = {2: 927, 4: 779, 8: 494, 12: 332, 32: 91, None: 422}


def distinct_dags(n_seeds: int) -> Iterator[dict]:
    for rank, published in _PUBLISHED.items():
        space = SearchSpace(30, rank)
        row = {"rank": rank or "full", "published": published}
        row["uniform draws"] = _count(space, space.sample(1000, FIRST_SEED))
        for side in (1 / 8, 1 / 32, 1 / 64):
            counts = []
            for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
                region = TrustRegion(space, seed=seed)
                region.side = side
                counts.append(_count(space, region.perturb(space.sample(1, seed)[0], 1000)))
            row[f"steps, side 1/{1 / side:.0f}"] = round(np.mean(counts))
        yield row


def _count(space: SearchSpace, points: torch.Tensor) -> int:
    return len(set(digests(space.decode(points))))
