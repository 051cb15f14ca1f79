import os
import signal
import time

import pytest
from numba.core import caching, event

from botorch_causal.compiled import NOTICE, announcing, clock, interruptible, jit


def fresh(module="botorch_causal.example"):
    """A function with no source file, which therefore is never found in the cache."""
    namespace = {"__name__": module}
    exec("def double(x): return 2 * x", namespace)
    return jit(namespace["double"])


def test_runs_without_any_folder_to_write_to(monkeypatch):
    def refuse(path, exist_ok):
        raise PermissionError(path)

    monkeypatch.setattr(caching.os, "makedirs", refuse)
    assert jit(lambda x: x + 1)(1) == 2


def test_the_clock_stands_still_while_the_package_compiles(monkeypatch):
    now, ticks = [0.0], []

    def slow(line):
        now[0] += 100
        ticks.append(clock())

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    before = clock()
    with announcing(slow):
        fresh()(1)
    now[0] += 1
    assert [*ticks, clock()] == pytest.approx([before, before + 1])


def test_announces_once_and_only_the_package():
    lines = []
    with announcing(lines.append):
        fresh("elsewhere")(1)
        assert lines == []
        fresh()(1), fresh()(1)
    assert lines == [NOTICE]


class PressInAFinaliser(event.Listener):
    """Presses Ctrl-C where Python would drop the exception."""

    pressed = False

    def __del__(self):
        if self.pressed is None:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.01)

    def on_start(self, _):
        if not self.pressed:
            self.pressed = True
            PressInAFinaliser().pressed = None

    def on_end(self, _):
        pass


def test_ctrl_c_while_compiling_is_raised_and_the_function_still_works():
    double, handler = fresh(), signal.getsignal(signal.SIGINT)
    with (
        pytest.raises(KeyboardInterrupt),
        event.install_listener("numba:run_pass", PressInAFinaliser()),
    ):
        double(1)
    assert signal.getsignal(signal.SIGINT) is handler
    assert double(1) == 2


@pytest.mark.parametrize("cause", [KeyboardInterrupt, ValueError])
def test_only_an_interrupt_is_taken_out_of_numbas_wrapping(cause):
    inner = SystemError()
    inner.__cause__ = cause()
    with pytest.raises(cause if cause is KeyboardInterrupt else SystemError), interruptible():
        raise SystemError from inner
