"""torch's precision, threads and random state, handled so that fits can run side by side."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Barrier, RLock

import numpy as np
import torch
from torch import Tensor

from botorch_causal.blas import one_blas_thread

# A process has one global generator, so its threads take turns.
_TURN = RLock()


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
    This saves a quarter of the GP score's time on 1,000 rows, and a twelfth of the paper's
    iteration on 100 nodes.
    """
    np.empty(30 << 20, dtype=np.uint8)


@contextmanager
def seeded(seed: int, device: str | torch.device = "cpu") -> Iterator[None]:
    """Seed torch's global generator, which stock BoTorch parts use, and restore it after."""
    on_gpu = torch.device(device).type == "cuda"
    with _TURN, torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def one_thread_each(device: str | torch.device = "cpu") -> Iterator[Callable]:
    """A `map` that gives each call one of torch's threads, or on a GPU makes them in turn.

    That is faster than threading each factorisation, and rounding no longer depends on the
    number of cores, so every worker computes the same value.
    """
    # On a GPU the turn also covers torch's loading of linear algebra, which is not thread-safe.
    threads = torch.get_num_threads() if torch.device(device).type == "cpu" else 1
    with _TURN, one_blas_thread():
        yield _pool(threads, os.getpid()).map if threads > 1 else map


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, because new threads start with cold memory. A forked process needs its own."""
    pool, everyone = ThreadPoolExecutor(threads), Barrier(threads)

    def limit_this_thread(_: int) -> None:
        torch.get_num_threads()  # A thread takes on the process's count at its first call.
        torch.set_num_threads(1)
        everyone.wait()

    list(pool.map(limit_this_thread, range(threads)))
    torch.set_num_threads(threads)  # Those calls also set the count that new threads start with.
    return pool
