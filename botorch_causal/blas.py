"""Keeping BLAS to one thread, without torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import scipy.linalg  # noqa: F401  (loads the BLAS that is looked for below)
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
_LOCK, _LIMIT = Lock(), ExitStack()
_n_inside = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Many small products are faster so, since NumPy's and SciPy's threads fight for the cores.

    A process has one thread count, so the first block to begin sets it and the last restores it.
    """
    global _n_inside
    with _LOCK:
        if not _n_inside:
            _LIMIT.enter_context(_BLAS.limit(limits=1))
        _n_inside += 1
    try:
        yield
    finally:
        with _LOCK:
            _n_inside -= 1
            if not _n_inside:
                _LIMIT.close()
