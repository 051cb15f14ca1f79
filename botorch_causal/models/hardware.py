"""What makes the nets fast on a given machine."""

import numpy as np
import torch
from torch import Tensor


def noisy_dtype(like: Tensor) -> torch.dtype:
    """The dtype for passes whose dropout noise is ten times bfloat16's rounding, or more.

    That is bfloat16 in place of float32 on CPUs that multiply it natively, four times as fast.
    """
    capabilities: dict = getattr(torch.cpu, "get_capabilities", dict)()  # Older torch cannot tell.
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if native and like.is_cpu and like.dtype == torch.float32 else like.dtype


def keep_freed_memory() -> None:
    """Have glibc reuse blocks of up to 30 MB, where it would fault their pages in afresh.

    Its threshold for returning memory to the system follows the largest block freed so far.
    """
    np.empty(30 << 20, dtype=np.uint8)
