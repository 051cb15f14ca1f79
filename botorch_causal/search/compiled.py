"""How the search's inner loops are compiled."""

from numba import njit

# These loops allocate nothing, so numba's reference counting is off: on calls that pass
# tuples of arrays it would cost more than the work itself.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}

entry_point = njit(cache=True, nogil=True, **_OPTIONS)
inner = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
inlined = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)
