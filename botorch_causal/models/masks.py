"""Dropout masks by the hundred million."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

_SPARE = 1 << 20


def dropout_masks(like: Tensor, rate: float, rng: np.random.Generator) -> Tensor:
    """0/1 masks shaped as `like`, each entry 0 with probability `rate`. Do not write to them.

    Drawing that many coins would cost more than the nets do, so the masks are a window, at a
    random offset, into one long fixed row of independent coins.
    """
    size = like.numel()
    length = (size // _SPARE + 2) * _SPARE
    offset = rng.integers(_SPARE)
    return _coins(length, rate, like.dtype, like.device)[offset : offset + size].view(like.shape)


@lru_cache(maxsize=3)
def _coins(length: int, rate: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    kept = np.random.default_rng(0).random(length, dtype=np.float32) >= rate
    return torch.from_numpy(kept).to(device, dtype)
