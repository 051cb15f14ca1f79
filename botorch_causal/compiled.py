"""How the package's inner loops are compiled by numba, and what happens while they compile.

A loop is compiled when it is first called and then kept on disk: beside the package, in the
user's cache folder, or in `NUMBA_CACHE_DIR` if that is set. Where none of those can be written,
each process compiles for itself.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from numba import njit
from numba.core import event

NOTICE = "Compiling numerical code for this machine; later runs will not need to."

ANY_ORDER = {"reassoc", "contract"}
"""The `fastmath` flags that let a sum be added in any order, and so be vectorised."""


def jit(function: Callable | None = None, **options: Any) -> Any:
    """Compile a function on first use, release the GIL in it, and keep the code on disk.

    Args:
        function: The function, when this is used as a bare decorator.
        options: Further options of `numba.njit`.

    Returns:
        The compiled function, or a decorator if `function` is not given.

    Example:
        >>> @jit(fastmath=ANY_ORDER)
        ... def double(x):
        ...     return 2 * x
        >>> double(3)
        6
    """
    if function is None:
        return partial(jit, **options)
    compile_with = partial(njit, nogil=True, no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError):  # numba's word for having no folder to write to
        return compile_with(cache=True)(function)
    return compile_with()(function)


def clock() -> float:
    """Seconds on a monotonic clock that stands still while this package's code compiles."""
    spent, since = _WATCH.timing
    return (time.monotonic() if since is None else since) - spent


@contextmanager
def announcing(say: Callable[[str], object]) -> Iterator[None]:
    """Within this block, call `say(NOTICE)` once if anything has to be compiled.

    Args:
        say: Shows a line to the user. It may be called from any thread.

    Example:
        >>> with announcing(print):
        ...     pass
    """
    _WATCH.audience.append(say)
    try:
        yield
    finally:
        with suppress(ValueError):  # It was told, and so has left.
            _WATCH.audience.remove(say)


@contextmanager
def interruptible() -> Iterator[None]:
    """Within this block Ctrl-C is a `KeyboardInterrupt`, also as compiled code returns an array.

    numba runs a little Python there, and wraps whatever that raises in a `SystemError`.
    """
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


class _Watch(event.Listener):
    """Times and announces each compilation, and keeps Ctrl-C from getting lost in it.

    Python drops an exception that is raised in one of LLVM's callbacks or finalisers, which is
    where a signal is usually noticed. So Ctrl-C is held until the compiler's next pass.
    numba compiles under a lock, so only one thread is ever in here.
    """

    def __init__(self) -> None:
        self.timing: tuple[float, float | None] = (0.0, None)  # seconds so far; present start
        self.audience: list[Callable[[str], object]] = []
        self._outermost: object = None
        self._handler: Any = None
        self._held: tuple | None = None

    def on_start(self, event: event.Event) -> None:
        if event.kind == "numba:run_pass":
            self._pass_on_interrupt()
        elif self._outermost is None and _is_ours(event.data["dispatcher"].py_func):
            self._outermost, self.timing = event.data, (self.timing[0], time.monotonic())
            in_main_thread = threading.current_thread() is threading.main_thread()
            if in_main_thread and callable(signal.getsignal(signal.SIGINT)):
                self._handler = signal.signal(signal.SIGINT, self._hold_interrupt)
            while self.audience:
                self.audience.pop()(NOTICE)

    def on_end(self, event: event.Event) -> None:
        if event.data is not self._outermost:
            return
        self._outermost, self.timing = None, (time.monotonic() - clock(), None)
        if self._handler:
            signal.signal(signal.SIGINT, self._handler)
        try:
            self._pass_on_interrupt()
        finally:
            self._handler = None

    def _hold_interrupt(self, *arguments: Any) -> None:
        self._held = arguments

    def _pass_on_interrupt(self) -> None:
        held, self._held = self._held, None
        if held:
            self._handler(*held)


def _is_ours(function: Callable) -> bool:
    return (function.__module__ or "").startswith(__package__)


_WATCH = _Watch()
event.register("numba:compile", _WATCH)
event.register("numba:run_pass", _WATCH)
