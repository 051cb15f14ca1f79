"""What a run has proposed and learnt so far."""

from hashlib import blake2b
from typing import Any

import numpy as np
import torch
from torch import Tensor

from botorch_causal.models import Replay

_DIGEST_BYTES = 16


def digests(adjacency: Tensor) -> list[bytes]:
    """A short key for each of `b x d x d` DAGs."""
    bits = np.packbits(adjacency.bool().mT.flatten(-2).cpu().numpy(), axis=-1)
    return [blake2b(row, digest_size=_DIGEST_BYTES).digest() for row in bits]


class Ledger:
    """The DAGs already proposed or scored, and the best of them.

    Args:
        families: The known local values, such as a node-wise trainer's `replay`. `DrawSearch`
            needs them; `TrustRegion` does not.

    Attributes:
        seen: The `digests` of DAGs that must not be proposed again.
        best: The best DAG, or None.
        best_score: Its score.
        centre: The best point that has a z, or None.
        centre_score: Its score.

    Example:
        >>> ledger, dags = Ledger(), torch.tensor([[[0, 0], [0, 0]], [[0, 1], [0, 0]]])
        >>> ledger.record(dags, torch.tensor([-7.0, -4.0]))
        >>> len(ledger.seen), ledger.best_score
        (2, -4.0)
    """

    def __init__(self, families: Replay | None = None) -> None:
        self.families = families
        self.seen: set[bytes] = set()
        self.best: Tensor | None = None
        self.centre: Tensor | None = None
        self.best_score = self.centre_score = -np.inf

    def record(self, adjacency: Tensor, scores: Any, z: Tensor | None = None) -> None:
        """Note `b x d x d` DAGs, their `b` total scores and, if they have them, their points."""
        self.seen.update(digests(adjacency))
        top = int(scores.argmax())
        score = float(scores[top])
        if score > self.best_score:
            self.best, self.best_score = adjacency[top].bool().cpu().clone(), score
        if z is not None and score > self.centre_score:
            self.centre, self.centre_score = z[top].cpu().clone(), score

    def revise(self, best_score: float) -> None:
        """Change the best DAG's score, as when its families have been observed again."""
        if self.centre_score == self.best_score:
            self.centre_score = best_score
        self.best_score = best_score

    def state_dict(self) -> dict[str, Any]:
        """Everything but `families`, which has its own."""
        seen = np.frombuffer(b"".join(sorted(self.seen)), dtype=np.uint8)
        return {
            "seen": torch.tensor(seen).view(-1, _DIGEST_BYTES),
            "best": self.best,
            "best_score": self.best_score,
            "centre": self.centre,
            "centre_score": self.centre_score,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a snapshot from `state_dict`."""
        self.seen = {row.tobytes() for row in state["seen"].numpy()}
        self.best, self.best_score = state["best"], state["best_score"]
        self.centre, self.centre_score = state["centre"], state["centre_score"]
