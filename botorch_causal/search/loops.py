"""How the search's inner loops are compiled."""

from typing import Any

from numba import njit

from botorch_causal.compiled import jit

# These loops allocate nothing, so numba's reference counting is off: on calls that pass
# tuples of arrays it would cost more than the work itself.
_COMMON: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_UNWRAPPED: dict[str, Any] = _COMMON | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

entry_point = jit(**_COMMON)
inner = njit(**_UNWRAPPED)
inlined = njit(forceinline=True, **_UNWRAPPED)
