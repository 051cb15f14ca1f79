"""What makes torch fast on a given machine."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that is looked for below)
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

_BLAS = ThreadpoolController().select(user_api="blas")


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


@contextmanager
def one_thread_each() -> Iterator[Callable]:
    """A `map` that gives each call one of torch's threads.

    That is faster than threading each factorisation, and rounding no longer depends on the
    number of cores, so every worker computes the same value.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _BLAS.limit(limits=1):
            yield _pool(threads, os.getpid()).map if threads > 1 else map
    finally:
        torch.set_num_threads(threads)


@lru_cache(maxsize=1)
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, because new threads start with cold memory. A forked process needs its own."""
    return ThreadPoolExecutor(threads)
