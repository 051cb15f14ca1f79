"""How the search's inner loops are compiled, and how they share their state.

numba renews its cache of `walk.advance` only when walk.py changes. After editing a function that
it calls, edit that file too, or delete the `__pycache__` folder beside it.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.cpython.unsafe import numbers
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from botorch_causal.compiled import jit

# These loops allocate nothing, so numba's reference counting is off.
_COMMON: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_UNWRAPPED: dict[str, Any] = _COMMON | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

entry_point = jit(**_COMMON)
inner = njit(**_UNWRAPPED)
inlined = njit(forceinline=True, **_UNWRAPPED)
# numba optimises a function anew within each of its callers, so every level of calls costs
# compile time. A large function with one caller is better pasted into it.
pasted = njit(inline="always", **_UNWRAPPED)

Record = Any
"""An item of a structured array. Compiled code reads and writes its fields as attributes."""

variable: Any = np.int64
"""Hides that an integer is constant, for which numba would compile a callee once more."""

trailing_zeros: Any = numbers.trailing_zeros


def _by_reference(context: Any, fields: Any) -> Any:
    """A pointer to a named tuple that reads like the tuple, valid until the caller returns.

    numba passes a tuple by copying every word of every array's header. For the search's state
    that is hundreds of arguments a call, which are slow to pass and far slower to compile.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(fields)(fields), generate


by_reference: Any = intrinsic(_by_reference)


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple]:
        return f"reference_{self.target.instance_class.__name__}", ()

    def field(self, name: str) -> Any:
        field = self.target.types[self.target.fields.index(name)]
        return _Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        return reference.field(name)


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, reference.target.fields.index(name))
    return address if isinstance(reference.field(name), _Reference) else builder.load(address)
