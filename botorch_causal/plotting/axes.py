"""The axes that a plot is drawn on when the caller gives none."""

from matplotlib.axes import Axes


def new_axes() -> Axes:
    """The axes of a new pyplot figure."""
    from matplotlib import pyplot  # here, so that drawing on given axes never starts pyplot

    return pyplot.figure(layout="constrained").add_subplot()
